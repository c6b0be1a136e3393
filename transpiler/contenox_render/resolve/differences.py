"""Warn of each setting that contenox, when it renders the files itself, applies less strictly than we do."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from contenox_render.model.codes import Code
from contenox_render.model.config import Config
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.envelope import StandingRule, StandingRules
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.model.policy import tool_name
from contenox_render.model.text import count, dotted, listing, quote
from contenox_render.resolve.agent_envelope import overrides_default_action, posture_envelope
from contenox_render.resolve.agents import Agent
from contenox_render.resolve.envelopes import Resolved, resolve_envelopes, stated_rules, without_duplicates
from contenox_render.syntax.nodes import Node, lookup

CODE: Code = "runtime-differs"
_THROUGH_EXEC = "or start the runtime through `contenox-render exec`"


def _missing(rules: Sequence[StandingRule], *kept: Sequence[StandingRule]) -> list[StandingRule]:
    present = {rule.identity for each in kept for rule in each}
    return [rule for rule in without_duplicates(rules) if rule.identity not in present]


def _replaced(lost: Sequence[StandingRule]) -> str:
    files = listing(dict.fromkeys(rule.origin.source.label for rule in lost))
    example = quote(lost[0].when_value or tool_name((lost[0].tools, lost[0].tool)))
    return f"replaces the list in {files} with this one, dropping {count(len(lost), 'rule')} such as {example}"


def _leaf_keys(node: Node | None) -> set[KeyPath]:
    if node is None or not isinstance(node.value, dict):
        return set()
    return {(name, *rest) for name, child in node.value.items() for rest in _leaf_keys(child) or [()]}


def _tables_below(node: Node | None) -> Iterator[Node]:
    for child in node.value.values() if node and isinstance(node.value, dict) else ():
        if isinstance(child.value, dict):
            yield child
            yield from _tables_below(child)


class Differences:
    def __init__(self, files: Sequence[Node], config: Config, agents: Mapping[str, Agent]) -> None:
        self.files, self.config, self.agents = files, config, agents
        self.with_own_policy = [agent for stem, agent in agents.items() if stem not in config.envelopes]

    @cached_property
    def envelopes(self) -> dict[str, Resolved]:
        return resolve_envelopes(self.config, "runtime")

    def all(self) -> list[Diagnostic]:
        causes = (self.root_denies(), self.replaced_lists(), self.default_actions(), self.exclusions(), self.inline())
        return [each for found in causes for each in found]

    def lost_by_agents(self, rules: StandingRules, agents: Sequence[Agent]) -> list[StandingRule]:
        lost = _missing(rules.value, stated_rules(rules, "runtime"))
        if not lost:
            return []
        postures = {agent.posture.value: agent for agent in agents}.values()
        kept = [posture_envelope(agent, self.envelopes).always_deny for agent in postures]
        return [rule for rule in lost if any(_missing([rule], each) for each in kept)]

    def root_denies(self) -> Iterator[Diagnostic]:
        rules = self.config.policy.always_deny if self.config.policy else None
        if rules is None or not rules.origin.by_user:
            return
        shipped = [rule for rule in rules.value if not rule.origin.by_user]
        written = _missing([rule for rule in rules.value if rule.origin.by_user], shipped)
        lost = self.lost_by_agents(rules, self.with_own_policy)
        for source in dict.fromkeys([*(rule.origin.source for rule in written), rules.origin.source]):
            own = [rule for rule in written if rule.origin.source is source]
            lacking = {name: gap for name, each in self.envelopes.items() if (gap := _missing(own, each.always_deny))}
            facts, fixes = [], []
            if lacking:
                tops = [name for name in lacking if not lacking.keys() & set(self.envelopes[name].lineage[1:])]
                facts.append(f"applies [policy] always_deny to agents only, not to {count(len(lacking), 'envelope')}")
                fixes.append(f"restate these rules in the always_deny of {listing(tops, most=6)}, beside their own")
            if lost and source is rules.origin.source:
                facts.append(_replaced(lost))
                fixes.append("restate the dropped rules here")
            if facts:
                origin = next(iter(lacking.values()))[0].origin if lacking else rules.origin
                yield warning(
                    CODE, origin, f"the runtime {', and '.join(facts)}", f"{'; '.join(fixes)}; {_THROUGH_EXEC}"
                )

    def replaced_lists(self) -> Iterator[Diagnostic]:
        losses: list[tuple[StandingRules, list[StandingRule]]] = []
        for name, envelope in self.config.envelopes.items():
            rules = envelope.always_deny
            if rules and len(stated_rules(rules, "runtime")) < len(rules.value):
                losses.append((rules, _missing(rules.value, self.envelopes[name].always_deny)))
        for agent in self.with_own_policy:
            section = self.config.agents.get(agent.declared.section)
            if section and section.policy and (rules := section.policy.always_deny):
                root = stated_rules(self.config.policy.always_deny, "runtime") if self.config.policy else ()
                losses.append((rules, _missing(self.lost_by_agents(rules, [agent]), root)))
        for rules, lost in losses:
            if lost:
                help = f"restate those rules here, {_THROUGH_EXEC}"
                yield warning(CODE, rules.origin, f"the runtime {_replaced(lost)}", help, at_key=True)

    def default_actions(self) -> Iterator[Diagnostic]:
        postures: dict[Origin, set[str]] = {}
        for agent in self.with_own_policy:
            policy = agent.settings.policy
            if not (policy and policy.default_action and policy.default_action.origin.by_user):
                continue
            if overrides_default_action(policy, posture_envelope(agent, self.envelopes).envelope):
                postures.setdefault(policy.default_action.origin, set()).add(agent.posture.value)
        for origin, names in postures.items():
            tables = listing(f"[envelopes.{name}]" for name in sorted(names))
            message = "the runtime ignores this default_action, and keeps the looser one of the agent's envelope"
            yield warning(CODE, origin, message, f"restate it under {tables}, {_THROUGH_EXEC}")

    def exclusions(self) -> Iterator[Diagnostic]:
        for agent in self.agents.values():
            for declaration in agent.toolboxes:
                for names in filter(None, (declaration.tools, declaration.disallowed_tools)):
                    if excluded := [name for name in names.value if name[0] == "!" and "." not in name]:
                        message = f"the runtime drops {listing(map(quote, excluded))}, so nothing is excluded there"
                        help = "list the tools that the agent needs instead, or name the others in disallowedTools"
                        yield warning(CODE, names.origin, message, help)

    def inline(self) -> Iterator[Diagnostic]:
        for index, file in enumerate(self.files[1:], 1):
            # Only what a weaker file also has can lose keys.
            shared = [
                key for key in ("tools_policies", "agents") if any(key in each.value for each in self.files[:index])
            ]
            for table in (table for key in shared for table in _tables_below(lookup(file, (key,)))):
                path = table.origin.path
                # An agent's section is merged over the root's in any form, so only weaker files can lose keys.
                merged_with = [lookup(weaker, path) for weaker in self.files[:index]]
                lost = sorted(map(dotted, set().union(*map(_leaf_keys, merged_with)) - _leaf_keys(table)))
                if lost and table.origin.is_inline_table:
                    message = f"the runtime replaces a table that is written inline, dropping {listing(lost, most=4)}"
                    help = f"write it under the header [{dotted(path)}], which the runtime merges"
                    yield warning(CODE, table.origin, message, help)
