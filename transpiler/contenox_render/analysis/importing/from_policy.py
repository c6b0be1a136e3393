"""The importer of a contenox policy."""

import os
from collections.abc import Iterator

from attrs import evolve

from contenox_render.analysis.diff.bounds import compare_bounds
from contenox_render.analysis.diff.rules import compare_rules
from contenox_render.analysis.importing.arrangement import Concessions, arrange
from contenox_render.analysis.importing.by_tool import ByTool
from contenox_render.analysis.importing.drafts import policy_of, without_dead_entries
from contenox_render.analysis.importing.fitting import fit
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Policy
from contenox_render.model.text import count, listing
from contenox_render.resolve.envelopes import MAX_CHAIN, Resolved
from contenox_render.resolve.overlay import stated_rules
from contenox_render.syntax.nodes import Node, lookup
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.draft import Draft, DraftGrant, Standing
from contenox_render.targets.contenox.file_names import policy_name
from contenox_render.targets.contenox.policy_file import read_policy
from contenox_render.targets.contenox.rules import Emitter
from contenox_render.targets.importing import Importer, Request, Translation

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
    live = ByTool(policy_of(Draft(always_deny=rules)), solver).live
    return [rule for number, rule in enumerate(rules) if number in live and rule not in inherited]


def _as_child(whole: Draft, name: str, parent: Draft, solver: Solver) -> Draft:
    """Only what differs. What the parent states and `whole` does not is stated again, as it is when unset."""
    child = Draft(extends=name, always_allow=[rule for rule in whole.always_allow if rule not in parent.always_allow])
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


def _shortest(whole: Draft, build: Build, solver: Solver) -> Draft:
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
        yield f"Left out, as earlier rules take their calls: {count(len(places), 'rule')} ({listing(places, most=3)})."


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
