"""Place each rule of a contenox policy under the key of an envelope that can express it.

An envelope tries its rules in a fixed order, so the result may be wider than the policy. `from_policy.py` checks
that, and tries again with concessions.
"""

import re
from collections.abc import Sequence
from statistics import mode
from typing import Any

from attrs import frozen

from contenox_render.engine.evaluator import ANY, rule_tool
from contenox_render.importing.by_tool import ByTool, patterns_over
from contenox_render.importing.draft import PATTERN_HALF, DraftEnvelope, DraftGrant, Standing, Wait
from contenox_render.model.axes import MISSION_START, READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.credentials import holds_credential, is_credential
from contenox_render.model.policy import NAME_OPERATORS, Action, Axis, Block, Condition, Rule, Tool, list_entries
from contenox_render.read.envelope_hooks import WHITE_SPACE
from contenox_render.runtimes.contenox.tools import built_in_toolsets

AXIS_TOOLS: dict[Axis, Sequence[Tool]] = {
    "files.read": READ_TOOLS,
    "files.write": WRITE_TOOLS,
    "shell": (SHELL_TOOL,),
    "missions.fire": (MISSION_START,),
}
_AXIS_OF = {tool: axis for axis, tools in AXIS_TOOLS.items() for tool in tools}
_OVER_AN_AXIS = patterns_over(_AXIS_OF)
_PATH_AXES: tuple[Axis, ...] = ("files.read", "files.write")
_SURROGATE = re.compile("[\ud800-\udfff]")

Effect = tuple[Action, Wait]


@frozen
class Concessions:
    """Ways in which the envelope is made stricter than the policy, so that it is nowhere wider."""

    denies: tuple[Standing, ...] = ()
    """Standing rules to add."""
    dropped: frozenset[tuple[Action, Condition]] = frozenset()
    """Rules to leave out."""
    pinned: frozenset[Tool] = frozenset()
    """Tools that get a pattern of their own, which keeps standing allows from them."""
    asking: frozenset[Tool] = frozenset()
    """Tools that ask where the policy allows them when no condition holds."""

    def __or__(self, more: "Concessions") -> "Concessions":
        denies = tuple(dict.fromkeys(self.denies + more.denies))
        return Concessions(denies, self.dropped | more.dropped, self.pinned | more.pinned, self.asking | more.asking)


def _is_plain(text: str) -> bool:
    """An envelope trims its strings, and TOML has no lone surrogate."""
    return text == text.strip(WHITE_SPACE) and not _SURROGATE.search(text)


def _can_write(condition: Condition) -> bool:
    key, op, value = condition
    is_secret = is_credential(key, value) if op == "eq" else holds_credential(value)
    return bool(key) and _is_plain(key) and _is_plain(value) and not is_secret


def standing_deny(tool: Tool, when: Sequence[Condition]) -> Standing:
    """Return a standing deny for at least these calls. It can have only one condition, and plain names."""
    toolset, name = (half if _is_plain(half) else ANY for half in tool)
    writable = sorted(filter(_can_write, when), key=lambda condition: condition.op != "eq")
    return Standing(toolset, name, next(iter(writable), None))


def _wait(rule: Rule) -> Wait:
    return Wait(rule.timeout_s, rule.on_timeout == "deny")


def _path_glob(rule: Rule) -> str | None:
    globs = (each for each in rule.when if each[:2] == ("path", "glob") and _can_write(each))
    return next((each.value for each in globs if each.value), None)


def _snake_case(block: Block) -> dict[str, Any]:
    named = {re.sub("[A-Z]", r"_\g<0>", key).lower(): stated.value for key, stated in block.items() if stated.value}
    return {key: list(value) if isinstance(value, tuple) else value for key, value in named.items()}


class _Arrangement:
    def __init__(self, original: ByTool, concessions: Concessions) -> None:
        self.original, self.concessions = original, concessions
        self.draft = DraftEnvelope(default_action=self._wanted((ANY, ANY))[0])
        rules = original.policy.rules
        self.rules = [rule for number, rule in enumerate(rules) if number in original.live and rule.when]
        self._written = {(rule_tool(rule), rule.action, rule.when) for rule in rules}
        self._named = {rule_tool(rule) for rule in rules if not rule.when}
        self._hiding = patterns_over(filter(self._comes_late, original.outcomes))

    def _wanted(self, tool: Tool) -> Effect:
        base = self.original.base(tool)
        return "approve" if base.action == "allow" and tool in self.concessions.asking else base.action, _wait(base)

    def _given(self, tool: Tool) -> Effect:
        """By the draft so far, when no condition holds."""
        tools = self.draft.tools
        for keys in ([tool], [(tool[0], ANY), (ANY, tool[1])], [(ANY, ANY)]):
            if grants := [tools[key] for key in map(_pattern, keys) if key in tools]:
                strictest = min(grants, key=lambda grant: ("deny", "approve", "allow").index(grant.action))
                return strictest.action, strictest.wait
        grant = self.draft.axes.get(_AXIS_OF[tool]) if tool in _AXIS_OF else None
        if grant is None:
            return self.draft.default_action or "approve", Wait()
        return grant.action, grant.wait if grant.action == "approve" else Wait()

    def _comes_late(self, tool: Tool) -> bool:
        """Whether the tool has rules that an envelope tries after its patterns, so that a pattern would hide them."""
        rules, base = self.original.conditional(tool), self._wanted(tool)[0]
        return any(rule.action != base and (rule.action == "allow" or tool == SHELL_TOOL) for rule in rules)

    def _common_effect(self, axis: Axis) -> Effect:
        tools = [tool for tool in AXIS_TOOLS[axis] if self._comes_late(tool)] or AXIS_TOOLS[axis]
        return mode(map(self._wanted, tools))

    def _grant(self, axis: Axis) -> DraftGrant:
        if axis not in self.draft.axes:
            self.draft.axes[axis] = DraftGrant(*self._common_effect(axis))
        return self.draft.axes[axis]

    def _asking_grant(self, axis: Axis, rule: Rule) -> DraftGrant:
        """A grant has one wait, which its first ask sets."""
        grant = self._grant(axis)
        if not grant.asks:
            grant.wait = _wait(rule)
        return grant

    def _is_dropped(self, rule: Rule) -> bool:
        return any((rule.action, condition) in self.concessions.dropped for condition in rule.when)

    def _shell_condition(self, rule: Rule) -> Condition | None:
        """If it is of a kind that the shell's grant has a key for."""
        for condition in filter(_can_write, rule.when if rule.covers(*SHELL_TOOL) else ()):
            key, op, value = condition
            is_list = key == "command" and op.startswith("command_") and all(map(_is_plain, list_entries(value)))
            if is_list or (key, op) == ("args", "no_command_substitution"):
                return condition
        return None

    def _deny(self, rule: Rule) -> None:
        tool, glob, shell = rule_tool(rule), _path_glob(rule), self._shell_condition(rule)
        axis = _AXIS_OF.get(tool)
        standing = standing_deny(tool, rule.when)
        is_whole = axis and all((each, "deny", rule.when) in self._written for each in AXIS_TOOLS[axis])
        if axis in _PATH_AXES and axis and glob and is_whole:
            self._grant(axis).extend("deny_paths", [glob])
        elif tool != SHELL_TOOL or shell is None or standing in self.concessions.denies:
            self.draft.always_deny.append(standing)
        elif shell.op in NAME_OPERATORS:
            self._grant("shell").extend("blacklist", list_entries(shell.value))
        elif shell.op == "no_command_substitution":
            self._grant("shell").substitution = "deny"
        else:
            self.draft.always_deny.append(standing)

    def _ask(self, rule: Rule) -> None:
        """Only paths and the shell can be asked about on a condition."""
        for axis in _PATH_AXES if (glob := _path_glob(rule)) else ():
            if glob and any(rule in self.original.conditional(tool) for tool in AXIS_TOOLS[axis]):
                self._asking_grant(axis, rule).extend("approve_paths", [glob])
        shell = self._shell_condition(rule) if rule in self.original.conditional(SHELL_TOOL) else None
        if shell and shell.op in NAME_OPERATORS:
            self._asking_grant("shell", rule).extend("ask_always", list_entries(shell.value))
        elif shell and shell.op == "no_command_substitution" and not self._grant("shell").substitution:
            self._asking_grant("shell", rule).substitution = "approve"

    def _allow(self, rule: Rule, later: Sequence[Rule]) -> None:
        tool, (condition, *others) = rule_tool(rule), rule.when
        if others or not _can_write(condition) or not all(map(_is_plain, tool)):
            return
        if tool == SHELL_TOOL and condition.op == "command_prefix_allowlist" and self._shell_condition(rule):
            # The list is tried after the blacklist and the substitution. Two lists as one would allow more chains.
            stricter = (each for each in later if each.covers(*SHELL_TOOL) and each.action != "allow")
            overtaken = any(each.action == "deny" or each.when[0].op == "no_command_substitution" for each in stricter)
            if not overtaken and "prefix_allowlist" not in self._grant("shell").lists:
                self._grant("shell").extend("prefix_allowlist", list_entries(condition.value))
                return
        self.draft.always_allow.append(Standing(*tool, condition))

    def _needs_pattern(self, tool: Tool) -> bool:
        if tool in self.concessions.pinned:
            return True
        wanted, given = self._wanted(tool), self._given(tool)
        hides_rules = tool in self._hiding
        if hides_rules and wanted[0] == given[0]:
            return False
        if hides_rules and tool[1] == ANY and tool[0] in built_in_toolsets() and wanted[0] != "deny":
            # Its tools are all known, and each gets what it needs.
            return given[0] == "allow"
        is_plain_rule = tool != (ANY, ANY) and tool not in _OVER_AN_AXIS
        return wanted != given or (
            is_plain_rule and tool in self._named and rule_tool(self.original.base(tool)) == tool
        )

    def _unconditional(self, tool: Tool) -> None:
        action, wait = self._wanted(tool)
        if all(map(PATTERN_HALF.fullmatch, tool)):
            self.draft.tools[_pattern(tool)] = DraftGrant(action, wait)
        elif action == "allow" and all(map(_is_plain, tool)):
            self.draft.always_allow.append(Standing(*tool))
        elif action == "deny" or self._given(tool)[0] == "allow":
            self.draft.always_deny.append(standing_deny(tool, ()))

    def _needs_grant(self, axis: Axis) -> bool:
        """If the policy names all of its tools; or if they differ from the rest, and no pattern is to take them."""
        tools = AXIS_TOOLS[axis]
        named = {rule_tool(self.original.base(tool)) for tool in tools} & set(tools)
        differs = self._common_effect(axis)[0] != self.draft.default_action
        return len(named) == len(tools) or (differs and (bool(named) or any(map(self._comes_late, tools))))

    def arranged(self) -> DraftEnvelope:
        for axis in filter(self._needs_grant, AXIS_TOOLS):
            self._grant(axis)
        for position, rule in enumerate(self.rules):
            if self._is_dropped(rule):
                continue
            if rule.action == "deny":
                self._deny(rule)
            elif rule.action == "approve":
                self._ask(rule)
            else:
                self._allow(rule, self.rules[position + 1 :])
        for tool in self.original.outcomes:
            if self._needs_pattern(tool):
                self._unconditional(tool)
        self.draft.always_deny += self.concessions.denies
        for name in ("compute", "attention", "trusted_binaries"):
            if block := _snake_case(getattr(self.original.policy, name) or {}):
                self.draft.blocks[name] = block
        return self.draft


def _pattern(tool: Tool) -> str:
    return ANY if tool == (ANY, ANY) else ".".join(tool)


def arrange(original: ByTool, concessions: Concessions) -> DraftEnvelope:
    """Return the closest envelope to a policy, given these concessions."""
    return _Arrangement(original, concessions).arranged()
