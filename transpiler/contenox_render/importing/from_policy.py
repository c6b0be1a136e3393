"""Import a contenox policy as the closest envelope that is no wider: arrange, compare, concede, and repeat."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.bounds import compare_bounds
from contenox_render.diff.change import Change
from contenox_render.diff.rules import compare_rules
from contenox_render.emit.build import Build
from contenox_render.emit.rules import Emitter
from contenox_render.engine.evaluator import Evaluator, rule_tool
from contenox_render.importing.arrangement import Concessions, arrange, standing_deny
from contenox_render.importing.by_tool import ByTool, policy_of, without_dead_entries
from contenox_render.importing.draft import DraftEnvelope, DraftGrant, Importer, Request, Standing, Translation
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.file_names import policy_name
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Condition, Policy, Rule, Tool, is_wider, tool_name
from contenox_render.model.text import count, listing
from contenox_render.read.policy_file import read_policy
from contenox_render.resolve.envelopes import MAX_CHAIN, Resolved, stated_rules
from contenox_render.solver.solver import Solver
from contenox_render.solver.tool_classes import tool_classes
from contenox_render.syntax.nodes import Node, lookup

MOST_ROUNDS = 100
MOST_RULES_RECONSIDERED = 8
RECONSIDERING_BUDGET = 2400
"""In rules compared: each one that is reconsidered costs a comparison of the whole policy."""


class _Gap(NamedTuple):
    """Calls of a tool that the envelope treats more loosely, or may."""

    tool: Tool
    old: Rule
    new: Rule | None
    """None for the default action."""


class _Attempt(NamedTuple):
    concessions: Concessions
    draft: DraftEnvelope
    policy: Policy
    changes: list[Change]

    @property
    def widenings(self) -> list[Change]:
        return [e for e in self.changes if e.direction == "wider" or (e.direction == "unknown" and e.may_be_wider)]

    @property
    def narrowings(self) -> list[Change]:
        return [each for each in self.changes if each.direction != "same"]


def _attempt(original: ByTool, concessions: Concessions, solver: Solver) -> _Attempt:
    draft = arrange(original, concessions)
    policy = policy_of(draft)
    return _Attempt(concessions, draft, policy, compare_rules(original.policy, policy, solver))


def _gaps(original: ByTool, attempt: _Attempt) -> Iterator[_Gap]:
    evaluator = Evaluator(attempt.policy)
    names = {tool_name(tool): tool for tool in tool_classes(Evaluator(original.policy), evaluator)}
    for change in attempt.widenings:
        tool = original.class_of(change.call[:2] if change.call else names.get(change.setting, SHELL_TOOL))
        olds = (rule for _, rule in original.outcomes.get(tool, ()) if rule.origin == change.old_origin)
        news = (rule for _, rule in evaluator.reachable(*tool) if rule.origin == change.new_origin)
        if change.before and (old := next(olds, None)):
            yield _Gap(tool, old, next(news, None))


def _remedies(gap: _Gap, original: ByTool) -> Iterator[Concessions]:
    """The least costly first."""
    tool, old, new = gap
    if old.action == "deny" and old.when:
        yield Concessions(denies=(standing_deny(rule_tool(old), old.when),))
    if new and new.axis == "always_allow" and (not old.when or rule_tool(new) != tool):
        yield Concessions(pinned=frozenset([tool]))
    if new and new.when and new.axis in ("files.read", "files.write"):
        # A path that asks does so for the whole axis, so a tool that was denied needs a rule ahead of it.
        is_ever_let_through = any(rule.action != "deny" for rule in original.conditional(tool))
        yield Concessions(denies=(standing_deny(tool, new.when if is_ever_let_through else ()),))
    if new and new.when:
        sources = (rule for rule in original.conditional(tool) if rule.action == new.action)
        alike = frozenset((new.action, each) for rule in sources for each in rule.when if each.op == new.when[0].op)
        yield Concessions(dropped=alike & {(new.action, new.when[0])})
        yield Concessions(dropped=alike)
    if old.action == "approve":
        yield Concessions(asking=frozenset([tool]))
    yield Concessions(pinned=frozenset([tool]))
    yield Concessions(denies=(standing_deny(tool, old.when),))
    yield Concessions(denies=(standing_deny(tool, ()),))


def _without_widenings(original: ByTool, solver: Solver) -> _Attempt:
    """It is still wider only where no remedy is left."""
    attempt = _attempt(original, Concessions(), solver)
    for _ in range(MOST_ROUNDS):
        made = wanted = attempt.concessions
        for gap in _gaps(original, attempt):
            wanted |= next((remedy for remedy in _remedies(gap, original) if made | remedy != made), made)
        if wanted == made:
            break
        attempt = _attempt(original, wanted, solver)
    return attempt


def _suspects(original: ByTool, attempt: _Attempt) -> list[tuple[Action, Condition]]:
    """The denies and asks that take calls which the policy treated more loosely, and that it may not need."""
    needed = {
        (rule.action, condition)
        for tool in original.outcomes
        for rule in original.conditional(tool)
        if is_wider(original.base(tool).action, rule.action)
        for condition in rule.when
    }
    blamed = {change.new_origin for change in attempt.narrowings}
    rules = (rule for rule in attempt.policy.rules if rule.when and rule.action != "allow" and rule.origin in blamed)
    return [each for each in dict.fromkeys((rule.action, rule.when[0]) for rule in rules) if each not in needed]


def fit(original: ByTool, solver: Solver) -> DraftEnvelope:
    """Return the envelope that is closest to a policy without being wider, if one is found."""
    best = _without_widenings(original, solver)
    affordable = min(MOST_RULES_RECONSIDERED, RECONSIDERING_BUDGET // (len(original.policy.rules) + 1))
    # A deny that only repeats what follows it is better left out than moved ahead of an exception to it.
    for suspect in _suspects(original, best)[:affordable]:
        other = _attempt(original, best.concessions | Concessions(dropped=frozenset([suspect])), solver)
        if not other.widenings and len(other.narrowings) < len(best.narrowings):
            best = other
    return best.draft


MOST_CONDITIONS = 1000

_KEYS = ("rules", "default_action", "compute", "attention", "trusted_binaries")


def _parents(build: Build) -> Iterator[Resolved]:
    """The shipped envelopes as the workspace has them. One that home changes differs from machine to machine."""
    homes = [file for file in build.inputs.files if file.origin.source.layer == "home"]
    for name in build.defaults.envelopes:
        lineage = build.envelopes[name].lineage
        if len(lineage) < MAX_CHAIN and not any(lookup(file, ("envelopes", e)) for file in homes for e in lineage):
            yield build.envelopes[name]


def _beyond(inherited: list[Standing], denies: list[Standing], solver: Solver) -> list[Standing]:
    """The denies that refuse something more."""
    rules = list(dict.fromkeys((*inherited, *denies)))
    live = ByTool(policy_of(DraftEnvelope(always_deny=rules)), solver).live
    return [rule for number, rule in enumerate(rules) if number in live and rule not in inherited]


def _as_child(whole: DraftEnvelope, name: str, parent: DraftEnvelope, solver: Solver) -> DraftEnvelope:
    """Only what differs. What the parent states and `whole` does not is stated again, as it is when unset."""
    child = DraftEnvelope(
        extends=name, always_allow=[rule for rule in whole.always_allow if rule not in parent.always_allow]
    )
    child.default_action = whole.default_action if whole.default_action != parent.default_action else None
    child.always_deny = _beyond(parent.always_deny, whole.always_deny, solver)
    unset = {axis: DraftGrant(whole.default_action or "approve") for axis in parent.axes}
    child.axes = {axis: grant for axis, grant in (unset | whole.axes).items() if grant != parent.axes.get(axis)}
    child.tools = {pattern: grant for pattern, grant in whole.tools.items() if grant != parent.tools.get(pattern)}
    for block in {**parent.blocks, **whole.blocks}:
        inherited = parent.blocks.get(block, {})
        wanted = {key: type(value)() for key, value in inherited.items()} | whole.blocks.get(block, {})
        child.blocks[block] = {key: value for key, value in wanted.items() if value != inherited.get(key)}
    return child


def _shortest(whole: DraftEnvelope, build: Build, solver: Solver) -> DraftEnvelope:
    """A child of a shipped envelope, if one is shorter and decides every call alike."""
    policy = policy_of(whole)
    # A rendered file starts with the rules of [policy], which a parent may meet in some other way.
    root = stated_rules(build.config.policy.always_deny if build.config.policy else None, "default")
    floor = [Standing(rule.tools, rule.tool, *rule.when) for rule in root]
    children = []
    for parent in _parents(build):
        inherited = arrange(ByTool(Emitter().policy(parent), solver), Concessions())
        child = _as_child(whole, parent.lineage[0], inherited, solver)
        own = [rule for rule in child.always_deny if rule not in floor]
        children += [(child, parent), (evolve(child, always_deny=own), parent)]
    unique = {child.toml(""): (child, parent) for child, parent in children}
    for child, parent in (unique[text] for text in sorted(unique, key=len)):
        if len(child.toml("")) >= len(whole.toml("")):
            break
        extended = policy_of(child, parent)
        if not any(compare_bounds(policy, extended)) and not compare_rules(policy, extended, solver):
            return child
    return whole


def _dead_rules(policy: Policy, live: set[int]) -> Iterator[str]:
    dead = [rule for number, rule in enumerate(policy.rules) if number not in live and rule.when]
    kept = {(policy.rules[number].action, policy.rules[number].when) for number in live}
    places = [rule.origin.place() for rule in dead if rule.origin and (rule.action, rule.when) not in kept]
    if places:
        yield f"Left out, as they never apply: {count(len(places), 'rule')} ({listing(places, most=3)})."


def _translate(request: Request) -> Translation:
    policy, solver = read_policy(request.source, request.read), Solver()
    if (conditions := len({each for rule in policy.rules for each in rule.when})) > MOST_CONDITIONS:
        message = f"the rules have {conditions} different conditions, and import takes at most {MOST_CONDITIONS}"
        raise Invalid(error("limit", Origin(request.source), message, "join globs with braces, as in **/{a,b}/**"))
    original = ByTool(policy, solver)
    draft = _shortest(without_dead_entries(fit(original, solver), solver), request.build, solver)
    return Translation(draft, policy, notes=[] if draft.extends else list(_dead_rules(policy, original.live)))


def _knows_content(root: Node) -> bool:
    return isinstance(root.value, dict) and any(key in root.value for key in _KEYS)


CONTENOX_POLICY = Importer(
    reads="a contenox policy",
    knows_content=_knows_content,
    knows_file_name=lambda name: policy_name(name) is not None,
    envelope_name=lambda name: policy_name(name) or os.path.splitext(name)[0],
    translate=_translate,
)
