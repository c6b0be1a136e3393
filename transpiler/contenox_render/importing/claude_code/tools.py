"""Translate Claude Code's rules on the web, on MCP servers, and on the tools that only it has."""

import re
from collections.abc import Sequence
from functools import cache

from contenox_render.importing.claude_code import ledger as built_ins
from contenox_render.importing.claude_code.ledger import MCP, Ledger, Meant, in_words, matches_name, strictest
from contenox_render.importing.draft import PATTERN_HALF, DraftEnvelope, DraftGrant, Standing
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import PARTICIPLES, PERMISSIVENESS, Action, Condition, Tool
from contenox_render.runtimes.contenox.tools import built_in_toolsets

_WEB, _HOOK_TOOLSET = "native-web", "claude-code"
_AXIS_TOOL_NAMES = {tool for _, tool in (*READ_TOOLS, *WRITE_TOOLS, SHELL_TOOL)}
_DOMAIN = re.compile(r"domain:[\w*.-]+")
_HOST = re.compile(r"(?:domain:)?\s*(?:\w+://)?(?:[^/@]*@)?([\w*.-]*)", re.ASCII)


def _set_pattern(draft: DraftEnvelope, pattern: str, action: Action) -> None:
    known = draft.tools.get(pattern)
    draft.tools[pattern] = DraftGrant(strictest([action, known.action]) if known else action)


def _denied_host(spec: str) -> str:
    """The labels after the last wildcard; contenox takes in their subdomains. Empty for every host."""
    found = _HOST.match(spec.lower())
    return re.sub(r".*\*[^.]*\.?", "", found[1] if found else "").strip(".")


def _restrict_web(ledger: Ledger, draft: DraftEnvelope, rule: Meant, cost: str) -> None:
    host = _denied_host(rule.spec or "")
    if rule.action == "approve":
        ledger.settle(rule, "stricter" if cost and host else "carried", f"every fetch is asked about{cost}")
    elif host:
        # Claude Code ignores a final dot, and contenox does not.
        draft.always_deny.append(Standing(_WEB, "*", Condition("url", "host", f"{host},{host}.")))
        ledger.settle(rule, "stricter", "its subdomains are denied too, and to every web tool")
    else:
        _set_pattern(draft, _WEB, "deny")
        ledger.settle(rule, "carried" if rule.spec in (None, "domain:*") else "stricter", f"{_WEB} is denied{cost}")


def import_web(ledger: Ledger, draft: DraftEnvelope) -> None:
    """Add the `WebFetch` rules to the draft."""
    rules = ledger.on("WebFetch")
    for rule in rules:
        if rule.spec and not _DOMAIN.fullmatch(rule.spec):
            ledger.mark_dead(rule.written, "only domain:HOST matches, with no port or URL")
    stops = [rule for rule in rules if rule.restricts]
    obstacles = [rule for rule in stops if rule.action == "approve" or not _denied_host(rule.spec or "")]
    everywhere = [rule for rule in rules if not rule.restricts and rule.spec in (None, "domain:*")]
    for rule in rules:
        if rule.restricts:
            _restrict_web(ledger, draft, rule, f"; it costs {in_words(everywhere)}" if everywhere else "")
        elif everywhere and not obstacles:
            _set_pattern(draft, f"{_WEB}.web_get", "allow")
            ledger.settle(rule, "carried", "fetching is allowed")
        elif rule in everywhere:
            ledger.settle(rule, "dropped", f"it would bypass {in_words(obstacles)}")
        else:
            ledger.settle(rule, "dropped", "a rule on a host would allow its subdomains too, and any redirect")
    asks = [rule for rule in stops if rule.action == "approve"]
    if asks and draft.default_action == "deny" and _WEB not in draft.tools:
        _set_pattern(draft, f"{_WEB}.web_get", "approve")


def _halves(rule: Meant) -> Tool:
    server, _, tool = rule.tool.removeprefix(MCP).partition("__")
    return server, tool or "*"


@cache
def _can_name(half: str) -> bool:
    return PATTERN_HALF.fullmatch(half) is not None and not holds_credential(half)


def _pattern_for(rule: Meant) -> Tool:
    """The narrowest that covers the rule."""
    server, tool = (half if _can_name(half) else "*" for half in _halves(rule))
    return server, tool


def _meets(stop: Meant, rule: Meant) -> bool:
    """Whether a stop takes calls of a rule that, as patterns, it would not come before."""
    mine, theirs = _pattern_for(rule), _halves(stop)
    if "*" not in mine:
        return all(map(matches_name, theirs, mine)) or matches_name(stop.tool, rule.tool)
    may_meet = all(name == "*" or matches_name(half, name) for half, name in zip(theirs, mine, strict=True))
    comes_first = _pattern_for(stop) != mine and _pattern_for(stop).count("*") <= mine.count("*")
    spans_halves = theirs[1] == "*" and "*" in theirs[0] and mine[0].startswith(theirs[0].partition("*")[0])
    return spans_halves or (may_meet and not comes_first)


def _obstacles(rule: Meant, rules: Sequence[Meant]) -> list[Meant]:
    return [each for each in rules if PERMISSIVENESS[each.action] < PERMISSIVENESS[rule.action] and _meets(each, rule)]


def _is_built_in(pattern: Tool) -> bool:
    """A pattern comes before the grants, so it must not loosen contenox's own tools."""
    return pattern[0] in (*built_in_toolsets(), _HOOK_TOOLSET) or (pattern[0] == "*" and pattern[1] in _AXIS_TOOL_NAMES)


def _allow_server(ledger: Ledger, draft: DraftEnvelope, rule: Meant, rules: Sequence[Meant]) -> None:
    server, tool = _halves(rule)
    if (server, tool) != _pattern_for(rule) or rule.tool.endswith("__"):
        ledger.settle(rule, "dropped", "a tools pattern takes whole names; list the tools one by one")
    elif _is_built_in((server, tool)):
        ledger.settle(rule, "dropped", "in contenox, a built-in toolset has this name")
    elif obstacles := _obstacles(rule, rules):
        ledger.settle(rule, "dropped", f"it would bypass {in_words(obstacles)}")
    else:
        _set_pattern(draft, f"{server}.{tool}", "allow")
        ledger.settle(rule, "carried", "it is under tools")


def _restrict_server(ledger: Ledger, draft: DraftEnvelope, rule: Meant, rules: Sequence[Meant]) -> None:
    pattern = _pattern_for(rule)
    if rule.action == "deny" and pattern == ("*", "*"):
        draft.default_action = "deny"
    elif rule.action == "deny" and _is_built_in(pattern):
        draft.always_deny.append(Standing(*pattern))
    elif pattern != ("*", "*") and not _is_built_in(pattern) and not _obstacles(rule, rules):
        _set_pattern(draft, ".".join(pattern), rule.action)
    elif pattern[0] == "*" and pattern[1] != "*":  # With no pattern of its own, it would not come before a server's.
        draft.always_deny.append(Standing(*pattern))
    costs = [each for each in rules if not each.restricts and "*" in _pattern_for(each) and _meets(rule, each)]
    is_exact = pattern == _halves(rule) and pattern != ("*", "*") and rule.spec is None
    covered = "every tool that no rule names" if pattern == ("*", "*") else ".".join(pattern)
    cost = f"; it costs {in_words(costs)}" if costs and not is_exact else ""
    ledger.settle(rule, "carried" if is_exact else "stricter", f"{covered} is {PARTICIPLES[rule.action]}{cost}")


def import_servers(ledger: Ledger, draft: DraftEnvelope) -> None:
    """Add the rules on MCP servers to the draft."""
    rules = []
    for rule in (each for each in ledger.rules if each.tool.startswith(MCP)):
        if not rule.restricts and (rule.spec is not None or "*" in _halves(rule)[0]):
            ledger.mark_dead(rule.written, "an allow must name its server, and takes no argument")
        else:
            rules.append(rule)
    by_server: dict[str, dict[str, list[Meant]]] = {"*": {}}
    for rule in rules:
        server, tool = _pattern_for(rule)
        by_server.setdefault(server, {}).setdefault(tool, []).append(rule)
    for rule in rules:
        # Only rules on the same server and tool, or with a wildcard there, can meet this one.
        server, tool = _pattern_for(rule)
        tools = by_server[server]
        lists = [*(tools.values() if tool == "*" else (tools[tool], tools.get("*", []))), *by_server["*"].values()]
        near = rules if server == "*" else [each for found in lists for each in found]
        (_restrict_server if rule.restricts else _allow_server)(ledger, draft, rule, near)


def import_other_tools(ledger: Ledger, draft: DraftEnvelope) -> None:
    """Add the rules on tools that contenox lacks, which only the hook can enforce."""
    known = (*built_ins.SHELL_TOOLS, *built_ins.READING_TOOLS, *built_ins.WRITING_TOOLS, "WebFetch")
    for rule in (each for each in ledger.rules if each.tool not in known and not each.tool.startswith(MCP)):
        if not rule.restricts:
            ledger.settle(rule, "dropped", "contenox has no such tool")
            continue
        name = "Agent" if rule.tool == "Task" else rule.tool
        if _can_name(name) and (rule.spec is None or name not in built_ins.DELEGATING_TOOLS):
            _set_pattern(draft, f"{_HOOK_TOOLSET}.{name}", rule.action)
        if name in built_ins.DELEGATING_TOOLS:
            what = "a skill's use" if name == "Skill" else "the start of another agent"
            ledger.settle(rule, "lost", f"contenox never checks {what} against a policy")
        elif _can_name(name):
            why = "contenox has no such tool; the rule is kept for `hook claude-code`"
            ledger.settle(rule, "carried" if rule.spec is None else "stricter", why)
        else:
            ledger.settle(rule, "lost", "it names no tool that is known")
