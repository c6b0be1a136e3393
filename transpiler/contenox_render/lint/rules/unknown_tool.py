"""`unknown-tool`: a rule or a setting for a toolset, a tool or an argument that contenox does not have.

A connected toolset could have any name, so removing even a dead deny cannot be proved harmless. The fix therefore
adds the rule that was meant, and a dead rule beside such a rule is not reported.
"""

import re
from collections.abc import Iterator, Sequence

from contenox_render.emit.build import Build
from contenox_render.engine.evaluator import ANY, Evaluator, rule_tool
from contenox_render.lint.finding import Finding, Remedy, finding, rewriting
from contenox_render.lint.subject import Subject
from contenox_render.lint.tool_names import Unknown, meant_argument, misspelt, pattern_of, unknown_tool
from contenox_render.model.codes import Code
from contenox_render.model.declaration import Words
from contenox_render.model.edit import AppendItems, Edit, RenameKey, SetValue
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import PERMISSIVENESS, Condition, Rule, Tool
from contenox_render.model.text import asking_if, listing, nearest, quote
from contenox_render.resolve.tools import ToolNames
from contenox_render.runtimes.contenox.tools import MISSING_TOOLSETS, built_in_tools, built_in_toolsets
from contenox_render.syntax.nodes import lookup, plain

CODE: Code = "unknown-tool"

_WITH_WRITTEN_NAMES = ("tools", "always_deny", "always_allow", None)

Conditions = tuple[Condition, ...]


class _Policy:
    def __init__(self, subject: Subject, evaluator: Evaluator) -> None:
        self.subject = subject
        self.rules = [rule for rule in evaluator.policy.rules if rule.axis in _WITH_WRITTEN_NAMES]
        self._present = {(rule_tool(rule), rule.when, rule.action) for rule in self.rules}

    def lacking(self, rule: Rule, tools: Sequence[Tool], when: Conditions) -> list[Tool]:
        """The tools for which no rule says, at least as strictly, what this one meant to."""
        actions = [action for action, rank in PERMISSIVENESS.items() if rank <= PERMISSIVENESS[rule.action]]

        def has_twin(tool: Tool) -> bool:
            return any((each, when, action) in self._present for each in (tool, (tool[0], ANY)) for action in actions)

        return [tool for tool in tools if rule.action == "allow" or not has_twin(tool)]

    def adding(self, rule: Rule, origin: Origin, tools: Sequence[Tool], when: Conditions) -> tuple[Edit, ...]:
        file, path, build = origin.source.path, origin.path, self.subject.build
        if rule.axis == "tools":
            written = lookup(build.inputs.files[-1], path) if build else None
            grant = plain(written) if written else rule.action
            return tuple(SetValue(file, (*path[:-1], pattern_of(tool)), grant) for tool in tools)
        condition = {f"when_{key}": value for each in when for key, value in each._asdict().items() if value}
        return (AppendItems(file, path[:-1], tuple({"tools": s, "tool": t} | condition for s, t in tools)),)

    def _for_names(self, rule: Rule, origin: Origin, unknown: Unknown, lacking: list[Tool]) -> Remedy | None:
        file, path = origin.source.path, origin.path
        if not lacking:
            return None
        if rule.action != "allow" and unknown.is_clear:
            description = f"add the same for {listing(quote(pattern_of(tool)) for tool in lacking)}"
            return Remedy(description, self.adding(rule, origin, lacking, rule.when), is_what_was_meant=True)
        (toolset, tool), others = lacking[0], self.adding(rule, origin, lacking[1:], rule.when)
        if rule.axis == "tools":
            return Remedy(unknown.advice, (RenameKey(file, path, pattern_of(lacking[0])), *others))
        names = SetValue(file, (*path, "tools"), toolset), SetValue(file, (*path, "tool"), tool)
        return Remedy(unknown.advice, (*names, *others))

    def names(self, rule: Rule, origin: Origin, unknown: Unknown) -> Iterator[Finding]:
        lacking = self.lacking(rule, unknown.meant, rule.when)
        if unknown.is_clear and unknown.meant and not lacking:
            return
        if is_pattern := rule.axis == "tools":
            at = origin = origin._replace(path=origin.path[:4])
        else:
            at = origin.child("tool" if rule_tool(rule)[0] in (ANY, *built_in_toolsets()) else "tools")
        message, remedy = f"this matches no call: {unknown.why}", self._for_names(rule, origin, unknown, lacking)
        yield finding(CODE, at, message, unknown.advice, at_key=is_pattern, opens=rule.action != "allow", remedy=remedy)

    def arguments(self, rule: Rule, origin: Origin) -> Iterator[Finding]:
        known = sorted({arg for tool, facts in built_in_tools().items() if rule.covers(*tool) for arg in facts.args})
        for number, (key, _, _) in enumerate(rule.when):
            meant = None if key in known else meant_argument(key, known)
            when = tuple(each._replace(key=meant) if meant and each.key == key else each for each in rule.when)
            if key in known or (meant and not self.lacking(rule, [rule_tool(rule)], when)):
                continue
            at = origin.child("when_key") if rule.axis else origin.child("when", number, "key")
            remedy = rewriting(at, meant) if meant else None
            if meant and rule.action != "allow":
                edits = self.adding(rule, origin, [rule_tool(rule)], when)
                remedy = Remedy(f"add the same for the argument {quote(meant)}", edits, is_what_was_meant=True)
            message = f"this matches no call: {pattern_of(rule_tool(rule))} has no argument {quote(key)}"
            help = f"{asking_if(meant)}the arguments are {listing(known, most=12) or 'none'}"
            yield finding(CODE, at, message, help, opens=rule.action != "allow", remedy=remedy)


def _in_rules(subject: Subject, connected: set[str]) -> Iterator[Finding]:
    for evaluator in subject.policies.values():
        policy = _Policy(subject, evaluator)
        for rule in policy.rules:
            if rule.origin is None or not subject.concerns(rule.origin) or rule.tools in connected:
                continue
            if unknown := unknown_tool(*rule_tool(rule)):
                yield from policy.names(rule, rule.origin, unknown)
            elif rule.when and rule.tools in built_in_toolsets():
                yield from policy.arguments(rule, rule.origin)


# The runtime may well have more limits than we know of.
_A_LIMIT = r"^_max_|timeout|backoff|retr|redirect"


def _connected(build: Build | None) -> set[str]:
    """The toolsets that a declaration connects. They exist, whatever built-in name they resemble."""
    declarations = (each for agent in build.agents.values() for each in agent.toolboxes) if build else ()
    return {name for each in declarations for name in each.granted_servers} - {*built_in_toolsets(), *MISSING_TOOLSETS}


def _key_remedy(origin: Origin, name: str | None) -> Remedy | None:
    return Remedy(f"write {quote(name)}", (RenameKey(origin.source.path, origin.path, name),)) if name else None


def _settings_of(toolset: str, keys: dict[str, Stated[str]]) -> Iterator[Finding]:
    if unknown := unknown_tool(toolset, "*"):
        origin = next(iter(keys.values())).origin
        table, meant = origin._replace(path=origin.path[:-1]), unknown.meant[0][0] if unknown.meant else None
        help = f"write {quote(meant)}" if meant else unknown.advice
        message = f"nothing reads these settings: {unknown.why}"
        yield finding(CODE, table, message, help, at_key=True, remedy=_key_remedy(table, meant))
    elif toolset in built_in_toolsets():
        known = built_in_toolsets()[toolset].settings
        for key, (_, origin) in keys.items():
            if key not in known and ((slip := misspelt(key, known)) or not re.search(_A_LIMIT, key)):
                guess = slip or nearest(key, known)
                help = f"{asking_if(guess)}its settings are {listing(known)}" if known else "it has no settings"
                message = f"nothing reads this: {toolset} has no setting {quote(key)}"
                yield finding(CODE, origin, message, help, at_key=True, remedy=_key_remedy(origin, guess))


def _settings(subject: Subject, build: Build, connected: set[str]) -> Iterator[Finding]:
    for section in (build.config, *build.config.agents.values()):
        for toolset, keys in section.tools_policies.items():
            own = {key: stated for key, stated in keys.items() if subject.concerns(stated.origin)}
            if own and toolset not in connected:
                yield from _settings_of(toolset, own)


def hides_nothing(name: str, resolved: str | None) -> tuple[str, str] | None:
    """Return why a `disallowedTools` entry hides no tool, and what to write instead; None if it hides one."""
    # The runtime compares each entry with `toolset.tool` and with the bare name of the tool.
    toolset, _, tool = (resolved or name).lstrip("!").partition(".")
    if resolved is None and toolset not in (*built_in_toolsets(), *MISSING_TOOLSETS):
        return None
    unknown = unknown_tool(toolset, tool or "*")
    if not unknown and tool not in ("", "*") and toolset != "*":
        return None
    meant = unknown.meant if unknown else ((toolset, tool or "*"),)
    each = [".".join(t) for t in built_in_tools() if any(Rule(*pattern, "deny").covers(*t) for pattern in meant)]
    why = unknown.why if unknown else "only a whole toolset.tool is compared, with no wildcard"
    return why, f"write {', '.join(each)}" if each and toolset != "*" else "name each tool, as toolset.tool"


def _disallowed(names: ToolNames, disallowed: Words) -> Iterator[Finding]:
    for name in disallowed.value:
        if found := hides_nothing(name, names.resolve(name)):
            message = f"{quote(name)} hides nothing: {found[0]}"
            yield finding(CODE, disallowed.origin, message, found[1], at_key=True, cause=("disallowed", name))


def check(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    connected = _connected(build)
    yield from _in_rules(subject, connected)
    if build:
        yield from _settings(subject, build, connected)
        names = ToolNames(build.config.tools, build.reading)
        for declaration in (each for agent in build.agents.values() for each in agent.toolboxes):
            if declaration.disallowed_tools:
                yield from _disallowed(names, declaration.disallowed_tools)
