"""Answer Claude Code's hook: each of its tools is judged as the contenox call that does the same."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from contenox_render.engine.conditions import Arguments, all_hold
from contenox_render.engine.evaluator import Decision
from contenox_render.engine.host import host_entries, url_is_at
from contenox_render.engine.shell_call import NO, YES
from contenox_render.files.paths import is_inside
from contenox_render.model.axes import SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.policy import NAME_OPERATORS, WILDCARDS, Call, Condition, Rule, Tool, list_entries
from contenox_render.runtimes.by_name import BadEventError
from contenox_render.runtimes.claude_code.hook_reply import EVENT_NAME, reply
from contenox_render.runtimes.portable_policy import PortablePolicy, Ruling, strictest
from contenox_render.shell.plain import plain_words


class Event(NamedTuple):
    tool: str
    arguments: Mapping[str, object]
    cwd: str
    project: str
    project_is_guessed: bool
    """Claude Code did not say, so it is the event's folder."""

    def text(self, key: str, default: str | None = None) -> str:
        value = self.arguments.get(key)
        if value in (None, "") and default is not None:
            return default
        if not isinstance(value, str) or not value.strip() or "\0" in value:
            raise BadEventError(f"tool_input.{key} is missing, blank or not plain text")
        return value


def _folder(value: object, name: str) -> str:
    if not isinstance(value, str) or not os.path.isabs(value) or "\0" in value:
        raise BadEventError(f"{name} is not an absolute path")
    return os.path.normpath(value)


def read_event(data: bytes, environment: Mapping[str, str]) -> Event:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        raise BadEventError("it is not JSON") from None
    if not isinstance(event, dict) or event.get("hook_event_name") != EVENT_NAME:
        raise BadEventError(f"it is not a {EVENT_NAME} event")
    tool, arguments = event.get("tool_name"), event.get("tool_input")
    if not tool or not isinstance(tool, str) or not isinstance(arguments, dict):
        raise BadEventError("it needs a tool_name, and an object as tool_input")
    cwd, named = _folder(event.get("cwd"), "cwd"), environment.get("CLAUDE_PROJECT_DIR")
    return Event(tool, arguments, cwd, _folder(named, "CLAUDE_PROJECT_DIR") if named else cwd, not named)


FILE_TOOLS: dict[str, tuple[Tool, str]] = {
    "Read": (("local_fs", "read_file"), "file_path"),
    "Grep": (("native-fs-browse", "grep"), "path"),
    "Glob": (("native-fs-browse", "find_files"), "path"),
    "Write": (("local_fs", "write_file"), "file_path"),
    "Edit": (("local_fs", "edit_file"), "file_path"),
    "MultiEdit": (("local_fs", "edit_file"), "file_path"),
    "NotebookEdit": (("local_fs", "edit_file"), "notebook_path"),
}
"""Each with the tool that it is judged as, and the argument that holds its path."""

_SEARCHES = ("Grep", "Glob")
# Matched in lower case, as a disk may ignore it. Worktrees under .claude hold ordinary source.
_SETS_PERMISSIONS = (
    r"(?:^|/)(?:\.contenox|\.claude(?!/worktrees/.)|\.agents|\.mcp\.json|\.claude\.json|hitl-policy[^/]*\.json)(?:/|$)"
)
_SETTINGS_PATHS = (".claude/settings.json", ".claude/settings.local.json", ".claude/agents", ".mcp.json")


def _is_within(path: str, folder: str) -> bool:
    return path == folder or is_inside(path, folder)


def _written_paths(event: Event) -> list[str]:
    """As the call spells them. Blanks round a path may or may not be cut off, so both count."""
    path = event.text(FILE_TOOLS[event.tool][1], event.cwd if event.tool in _SEARCHES else None)
    paths = [path, path.strip()]
    # A pattern can lead the search elsewhere, as ../x/* and /x/* do.
    if event.tool == "Glob" and (folder := os.path.dirname(re.split(r"[*?\[{]", event.text("pattern", ""))[0])):
        paths.append(folder if folder.startswith("~/") else os.path.join(path, folder))
    return list(dict.fromkeys(paths))


class FileJudge:
    def __init__(self, event: Event, policy: PortablePolicy) -> None:
        self._event, self._policy, self._tool = event, policy, FILE_TOOLS[event.tool][0]
        # From a subfolder, the marker shows where the project is; but all of home is never one.
        is_marked = event.project_is_guessed and policy.workspace != policy.home
        self._project = policy.workspace if is_marked else event.project
        self._real_project = os.path.realpath(self._project)

    def _call(self, path: str) -> Call:
        return Call(*self._tool, {**self._event.arguments, "path": path})

    def _relative(self, path: str) -> str | None:
        roots = (root for root in (self._project, self._real_project) if _is_within(path, root))
        return next((os.path.relpath(path, root) for root in roots), None)

    def _by_path_rule(self, spelling: str) -> Iterator[Ruling]:
        """Another spelling counts only where a rule on the path takes it, or no relative allow could ever hold."""
        decision = self._policy.evaluator.decide(self._call(spelling))
        rule = self._policy.evaluator.rule(decision)
        if rule and any(condition.key == "path" for condition in rule.when):
            yield self._policy.ruling(decision)

    def _sets_permissions(self, path: str, relative: str) -> bool:
        roots = (self._real_project, self._policy.home)
        linked = (os.path.realpath(os.path.join(root, name)) for root in roots for name in _SETTINGS_PATHS)
        is_named_so = re.search(_SETS_PERMISSIONS, relative.lower()) is not None
        return is_named_so or any(
            _is_within(path.lower(), each.lower()) for each in (*self._policy.source_paths, *linked)
        )

    def _rulings(self, path: str) -> Iterator[Ruling]:
        relative, writes = self._relative(path), self._tool in WRITE_TOOLS
        yield self._policy.judge(self._call(relative or path))
        for spelling in sorted({path, os.path.relpath(path, self._policy.workspace)} - {relative or path}):
            yield from self._by_path_rule(spelling)
        if writes and _is_within(path.lower(), self._policy.cache_folder.lower()):
            yield Ruling("deny", "only contenox-render writes its cache")
        if relative is None:
            yield Ruling("approve", "the path is outside the project")
        elif writes and self._sets_permissions(path, relative):
            yield Ruling("approve", "this file sets permissions")

    def judge(self) -> Ruling:
        forms = []
        for written in _written_paths(self._event):
            in_home = written == "~" or written.startswith("~/")
            path = self._policy.home + written[1:] if in_home else os.path.join(self._event.cwd, written)
            # Behind a link, `..` leads to one place as text and to another on the disk.
            tidy = os.path.normpath(re.sub("^/+", "/", path))
            forms += [tidy, os.path.realpath(tidy), os.path.realpath(path)]
        return strictest(*(ruling for path in dict.fromkeys(forms) for ruling in self._rulings(path)))


# The runtime calls no word with a backslash, a tilde or a brace literal. In these places, no shell expands one.
_ONLY_LITERAL_WORDS = (
    r"""(?>(?:[^\\'"*?\[{}~$`#]|\\.|'[^']*+'|"(?>(?:[^"\\$`]|\\.)*)"|(?<=[\w^}])~|(?<=@)\{[\w-]++\})*)"""
)
_CONTROL_CHARACTER = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class _Line(NamedTuple):
    words: list[str] | None
    """Only of one simple command whose words are all literal."""
    is_parsed: bool = True


def _read(line: str) -> _Line:
    if words := plain_words(line):
        return _Line(words)
    from contenox_render.shell.line import parse  # A plain command does without the parser.

    script = parse(line)
    if script.doubt or script.obstacle or len(script.commands) != 1:
        return _Line(None, script.parsed)
    found = script.commands[0].words
    words = [word.text or "" for word in found]
    is_literal = all(word.literal for word in found) or (found[0].literal and re.fullmatch(_ONLY_LITERAL_WORDS, line))
    # The evaluator would split a program's name at its blanks, where the shell does not.
    return _Line(words if is_literal and words[0].split() == words[:1] else None)


def _shell_rules(policy: PortablePolicy) -> Iterator[tuple[int, Rule]]:
    return ((number, rule) for number, rule in enumerate(policy.evaluator.policy.rules) if rule.covers(*SHELL_TOOL))


def _words_miss_a_name(policy: PortablePolicy, whole: Call, split: Call) -> bool:
    """Whether the line runs a listed program that its words do not show, as `sh -c 'shred x'` does."""
    in_line, in_words = Arguments(whole.args), Arguments(split.args)
    lists = (each for _, rule in _shell_rules(policy) for each in rule.when if each.op in NAME_OPERATORS)
    met = (each for each in lists if all_hold([each._replace(key="command")], in_line) != NO)
    entries = ([Condition("command", each.op, name)] for each in met for name in list_entries(each.value))
    return any(all_hold(entry, in_line) != NO and all_hold(entry, in_words) != YES for entry in entries)


def _substitution_rulings(policy: PortablePolicy, line: str) -> Iterator[Ruling]:
    """That rule is keyed on `args`, so a whole line would never meet it by itself."""
    arguments = Arguments({"command": line, "args": [""], "shell": True})
    for number, rule in _shell_rules(policy):
        if any(each.op == "no_command_substitution" for each in rule.when):
            truth = all_hold(rule.when, arguments)
            if truth != NO:
                yield policy.ruling(Decision(rule.action, number, truth.certain))


def _call_rulings(policy: PortablePolicy, call: Call) -> Iterator[Ruling]:
    decision = policy.evaluator.decide(call)
    yield policy.ruling(decision)
    rule = policy.evaluator.rule(decision)
    if policy.has_trusted_binaries and rule and any(each.op == "command_prefix_allowlist" for each in rule.when):
        yield Ruling("approve", "only contenox can check the program against trusted_binaries")


def judge_line(policy: PortablePolicy, line: str) -> Ruling:
    words, is_parsed = _read(line)
    whole = Call(*SHELL_TOOL, {"command": line, "shell": True})
    calls = [whole]
    if words:
        split = Call(*SHELL_TOOL, {"command": words[0], "args": words[1:]})
        calls = [whole, split] if _words_miss_a_name(policy, whole, split) else [split]
    rulings = [ruling for call in calls for ruling in _call_rulings(policy, call)]
    # A shell runs what comes before a syntax error, and the evaluator sees no command in such a line.
    unread = [] if is_parsed else [Ruling("approve", "the line cannot be parsed")]
    # contenox's parser takes a carriage return for a blank, so a `#` after it hides what bash would run.
    if re.search(_CONTROL_CHARACTER, line):
        unread.append(Ruling("approve", "the line holds a control character"))
    return strictest(*rulings, *_substitution_rulings(policy, line), *unread)


WEB_TOOL = ("native-web", "web_get")

# A browser's parser finds a host in much else: without //, behind a backslash, in other scripts, as one number.
_NAME = r"(?:[a-z0-9_-]+\.)*(?!0x)[a-z0-9_-]*[a-z_-][a-z0-9_-]*"
_ADDRESS = r"(?:(?:0|[1-9][0-9]{0,2})\.){3}(?:0|[1-9][0-9]{0,2})"
_PLAIN_URL = rf"(?ais)(https?://(?:[\w.~:-]*@)?(?:{_NAME}|{_ADDRESS}))\.?((?::[0-9]*)?(?:[/?#].*)?)"


def _url_rulings(policy: PortablePolicy, url: str) -> Iterator[Ruling]:
    yield policy.judge(Call(*WEB_TOOL, {"url": url}))
    for host, place in policy.deny_hosts:
        if url_is_at(url, host_entries(host)).holds:
            yield Ruling("deny", f"deny_hosts at {place}")


def judge_fetch(policy: PortablePolicy, url: str) -> Ruling:
    plain = re.fullmatch(_PLAIN_URL, url)
    # A final dot names the same host.
    spellings = dict.fromkeys((url, plain[1] + plain[2] if plain else url))
    rulings = [ruling for each in spellings for ruling in _url_rulings(policy, each)]
    if policy.network_read:
        rulings.append(Ruling(policy.network_read[0], f"network.read at {policy.network_read[1]}"))
    if plain is None:
        rulings.append(Ruling("approve", "the URL's host cannot be read reliably"))
    return strictest(*rulings)


__all__ = ["answer", "read_event"]

OWN_TOOLSET = "claude-code"

_ALIASES = {"Task": "Agent"}
# These only steer the conversation. What a subagent or a skill then does comes to the hook call by call.
_STEERING_TOOLS = (
    *("Agent", "Skill", "AskUserQuestion", "ToolSearch", "EnterPlanMode", "ExitPlanMode"),
    *("TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
)
_MCP_PREFIX, _MCP_JOINT = "mcp__", "__"


def _mcp_calls(event: Event, policy: PortablePolicy) -> list[Call]:
    """A server's name may hold the joint too, so each longer one that a rule knows is tried as well."""
    parts = event.tool.removeprefix(_MCP_PREFIX).split(_MCP_JOINT, 16)
    tools = [(_MCP_JOINT.join(parts[:at]), _MCP_JOINT.join(parts[at:])) for at in range(1, len(parts))]
    known = {rule.tools for rule in policy.evaluator.policy.rules}
    return [Call(*tool, event.arguments) for tool in [each for each in tools if each[0] in known] or tools[:1]]


def _is_named(tool: str, policy: PortablePolicy) -> bool:
    return any(rule.tools == OWN_TOOLSET and rule.tool in (tool, *WILDCARDS) for rule in policy.evaluator.policy.rules)


def _judge(event: Event, policy: PortablePolicy) -> Ruling | None:
    tool = event.tool
    if tool in FILE_TOOLS:
        return FileJudge(event, policy).judge()
    if tool in ("Bash", "Monitor", "PowerShell"):
        ruling = judge_line(policy, event.text("command"))
        return strictest(ruling, Ruling("approve", "PowerShell cannot be read")) if tool == "PowerShell" else ruling
    if tool == "WebFetch":
        return judge_fetch(policy, event.text("url"))
    if tool.startswith(_MCP_PREFIX) and (calls := _mcp_calls(event, policy)):
        return strictest(*map(policy.judge, calls))
    tool = _ALIASES.get(tool, tool)
    if tool in _STEERING_TOOLS and not _is_named(tool, policy):
        return None
    return policy.judge(Call(OWN_TOOLSET, tool, event.arguments))


def answer(event: Event, policy: PortablePolicy) -> str:
    ruling = _judge(event, policy)
    return reply(ruling.action, f"policy {policy.name}: {ruling.why}") if ruling else ""
