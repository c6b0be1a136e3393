"""Record what each rule of a Claude Code settings file means, and what became of it."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple, get_args

from contenox_render.importing.draft import ImportedRule, ImportResult
from contenox_render.model.credentials import command_credential_spans
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PERMISSIVENESS, Action
from contenox_render.model.text import clip, listing, mask_secrets, without_spans
from contenox_render.runtimes.claude_code.settings_file import Settings, SettingsRule, parse_rule

SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
READING_TOOLS = ("Read", "Grep", "Glob", "LS", "NotebookRead")
WRITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
DELEGATING_TOOLS = ("Agent", "Task", "Skill")
"""contenox has such tools, but never asks the policy about them."""
TOOLS = (*SHELL_TOOLS, *READING_TOOLS, *WRITING_TOOLS, *DELEGATING_TOOLS, "WebFetch", "WebSearch")
IMAGINED_WRITING_TOOLS = ("Delete", "Remove", "Create", "Update", "Move", "Rename")
"""People write path rules on these, though there is no such tool."""

GUARDED_FOLDERS = (
    ".git", ".config/git", ".claude", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer", ".yarn", ".mvn",
)  # fmt: skip
GUARDED_FILES = (
    (".mcp.json", ".claude.json", ".gitconfig", ".gitmodules", ".devcontainer.json", ".ripgreprc"),
    (".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout", ".profile", ".envrc"),
    (".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".bazelrc", ".bazelversion", ".bazeliskrc"),
    (".npmrc", ".yarnrc", ".yarnrc.yml", ".pnp.cjs", ".pnp.loader.mjs", ".pnpmfile.cjs", ".bunfig.toml"),
    (".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml"),
    ("bunfig.toml", "pyrightconfig.json", "gradle-wrapper.properties", "maven-wrapper.properties"),
)
"""Claude Code asks before a write to these, at any depth, whatever the rules allow."""

UNASKED_COMMANDS = ("git status", "ls", "pwd", "echo", "which")
"""Claude Code runs many more unasked, but checks their options or their files first, which an allowlist cannot."""

LOOKED_PAST = frozenset(("timeout", "time", "nice", "nohup", "stdbuf", "command", "xargs"))
"""Claude Code tries its allows on the command that these run, so allowing them does not allow everything."""
SEEN_THROUGH = ("sudo", "env", "exec", "watch", "timeout", "time", "nice", "nohup", "stdbuf", "command")
"""Claude Code's denies and asks also apply to the command that these run. contenox's do not."""
ASKS_DESPITE_A_PREFIX = frozenset(("exec", "eval", "watch", "find"))

# Their operands are checked against the path denies, as are those of the programs that print a file.
CHECKED_WRITERS = frozenset(("mkdir", "touch", "rm", "rmdir", "mv", "cp", "sed", "tee"))
CHECKED_LISTERS = frozenset(("ls", "cd", "stat", "sha256sum", "sha1sum", "md5sum"))


MCP = "mcp__"

_FATES: tuple[ImportResult, ...] = get_args(ImportResult)
_PATH_TOOLS = {
    **dict.fromkeys(READING_TOOLS, "Read"),
    **dict.fromkeys((*WRITING_TOOLS, *IMAGINED_WRITING_TOOLS), "Edit"),
}
_SPELLINGS = {name.lower(): name for name in TOOLS}


class Meant(NamedTuple):
    """A rule on one tool. A deny or ask that does nothing as written is read as its writer meant it."""

    written: SettingsRule
    action: Action
    tool: str
    spec: str | None

    @property
    def restricts(self) -> bool:
        return self.action != "allow"


def has_credential(rule: SettingsRule) -> bool:
    """Return whether a rule holds what looks like a credential."""
    return bool(command_credential_spans(rule.text))


def shown(rule: SettingsRule) -> str:
    """Return a rule as written, with any credential hidden."""
    spans = command_credential_spans(rule.text)
    return mask_secrets(without_spans(rule.text, spans)) if spans else rule.text


def in_words(rules: Iterable[Meant]) -> str:
    """Name the first few rules in a sentence."""
    written = list({rule.written.text: rule.written for rule in rules}.values())
    return listing([clip(shown(rule), 60) if at < 4 else "" for at, rule in enumerate(written)], most=3)


def strictest(actions: Iterable[Action]) -> Action:
    return min(actions, key=PERMISSIVENESS.__getitem__)


def matches_name(pattern: str, name: str) -> bool:
    """Return whether a tool's name matches a pattern in which only * is special."""
    return fnmatchcase(name, re.sub(r"[?\[]", r"[\g<0>]", pattern))


def _mended(rule: SettingsRule) -> SettingsRule:
    """Correct the typos for which Claude Code skips a rule, if that gives a valid one."""
    name, bracket, rest = (part.strip() for part in rule.text.partition("("))
    if name.lower() not in _SPELLINGS and not name.startswith(MCP):
        return rule
    spec = f"({rest.removesuffix(')')})" if bracket else ""
    return parse_rule(rule.list, _SPELLINGS.get(name.lower(), name) + spec, rule.origin)


class Ledger:
    """The rules of one settings file, and the fate of each."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.asking: Action = "deny" if settings.mode == "dontAsk" else "approve"
        """The action for a call that Claude Code would ask about."""
        self._fates: dict[Origin, tuple[ImportResult, str]] = {}
        self._dead: dict[Origin, str] = {}
        self.rules = [meant for rule in settings.rules for meant in self._meanings(rule)]

    def on(self, *tools: str) -> list[Meant]:
        return [rule for rule in self.rules if rule.tool in tools]

    def settle(self, rule: Meant, fate: ImportResult, why: str) -> None:
        """Record what became of a rule. One on several tools keeps the worst of their fates."""
        known = self._fates.get(rule.written.origin)
        if known is None or _FATES.index(fate) < _FATES.index(known[0]):
            self._fates[rule.written.origin] = fate, why

    def is_dropped(self, rule: Meant) -> bool:
        return self._fates[rule.written.origin][0] == "dropped"

    def mark_dead(self, rule: SettingsRule, why: str) -> None:
        """Record that a rule does nothing in Claude Code. A deny or an ask is still imported."""
        self._dead.setdefault(rule.origin, why)

    def _meanings(self, rule: SettingsRule) -> Iterator[Meant]:
        action: Action = self.asking if rule.list == "ask" else rule.list
        if action == "allow" and has_credential(rule):
            self._fates[rule.origin] = "dropped", "it holds a credential; remove it from the file, and revoke it"
            return
        if not rule.tool:
            self.mark_dead(rule, "Claude Code skips it as malformed")
        tool, spec = self._as_meant(rule if rule.tool else _mended(rule))
        if not tool or (action == "allow" and rule.origin in self._dead):
            return
        if "*" not in tool or tool.startswith(MCP):
            yield Meant(rule, action, tool, spec)
        elif action == "allow":
            self.mark_dead(rule, "a wildcard in a tool's name allows nothing")
        else:
            names = [name for name in TOOLS if matches_name(tool, name)]
            if MCP.startswith(head := tool.partition("*")[0]):
                names.append(MCP + tool[len(head) :])
            yield from (Meant(rule, action, name, None) for name in names or [tool])

    def _as_meant(self, rule: SettingsRule) -> tuple[str, str | None]:
        tool, spec = rule.tool, rule.spec
        if spec is None:
            return tool, None
        if named := re.match(r"(?:command|file_path|path|url)=", spec):
            self.mark_dead(rule, f"a rule cannot name an argument, as {named[0]} does")
            spec = spec[named.end() :] or "*"
        if tool in _PATH_TOOLS and tool != _PATH_TOOLS[tool]:
            self.mark_dead(rule, "only Read and Edit take a path")
        return _PATH_TOOLS.get(tool, tool), spec

    def _fate(self, rule: SettingsRule) -> tuple[ImportResult, str]:
        settled = self._fates.get(rule.origin)
        if rule.origin not in self._dead:
            return self._fates[rule.origin]
        is_honoured = rule.list != "allow" and settled is not None and settled[0] != "lost"
        honour = f". It is imported as it seems to be meant: {settled[1]}" if settled and is_honoured else ""
        return "dead", self._dead[rule.origin] + honour

    def fates(self) -> list[ImportedRule]:
        return [ImportedRule(shown(rule), rule.list, *self._fate(rule), rule.origin) for rule in self.settings.rules]
