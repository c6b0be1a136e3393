"""`dropped-protection`: a grant that replaces an inherited or shipped one, and allows what that one stopped."""

from collections.abc import Iterator

from attrs import evolve

from contenox_render.edit.grants import change_grant, is_shared
from contenox_render.emit.build import Build
from contenox_render.engine.calls import call_in_words, short_form_calls
from contenox_render.engine.evaluator import Evaluator
from contenox_render.engine.glob_syntax import sample_patterns
from contenox_render.lint.finding import Finding, Remedy, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.codes import Code
from contenox_render.model.config import Config
from contenox_render.model.envelope import Envelope, Files, Grant, PathGrant, ShellGrant
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import PARTICIPLES, Action, Call, Policy, is_wider
from contenox_render.model.text import count, listing
from contenox_render.read.config import read_config
from contenox_render.resolve.envelopes import overlay, with_root_denies
from contenox_render.solver.examples import example_of

CODE: Code = "dropped-protection"

Loss = tuple[Call, Action, Action, Origin]


def _protections(grant: Grant | None) -> tuple[Stated[str], ...]:
    if isinstance(grant, PathGrant):
        return (*grant.deny_paths, *grant.approve_paths)
    return (*grant.blacklist, *grant.ask_always) if isinstance(grant, ShellGrant) else ()


def _replaced(build: Build, weaker: list[Config], name: str, axis: str, grant: Grant) -> Iterator[Grant]:
    """The same envelope's grant in weaker files; where none states it, the parent's."""
    stated = [dict(config.envelopes[name].grants()).get(axis) for config in weaker if name in config.envelopes]
    found = [each for each in stated if each and each.origin.source is not grant.origin.source]
    yield from found
    lineage = build.envelopes[name].lineage
    from_defaults = any(not each.origin.by_user for each in found)
    if (
        not from_defaults
        and len(lineage) > 1
        and (inherited := dict(build.envelopes[lineage[1]].envelope.grants()).get(axis))
    ):
        yield inherited


def _with_grant(build: Build, name: str, axis: str, grant: Grant) -> Policy:
    """The policy as it would be had the grant not been replaced."""
    origin, resolved = grant.origin, with_root_denies(build.envelopes[name], build.config, build.reading)
    if isinstance(grant, PathGrant):
        files = Files(origin=origin, read=grant) if axis == "files.read" else Files(origin=origin, write=grant)
        restored = overlay(resolved.envelope, Envelope(origin=origin, files=files))
    else:
        assert isinstance(grant, ShellGrant)
        restored = evolve(resolved.envelope, shell=grant)
    return build.emitter.policy(resolved._replace(envelope=restored))


def _not_restated(replaced: Grant, grant: Grant) -> list[Stated[str]]:
    kept = {(origin.path[-2], text) for text, origin in _protections(grant)}
    return [each for each in _protections(replaced) if (each.origin.path[-2], each.value) not in kept]


def _ever_decides(subject: Subject, policy: Policy, entry: Origin) -> bool:
    """Return whether some call gets past the earlier rules to this entry's. If none does, dropping it loses nothing."""
    for number, rule in enumerate(policy.rules):
        if rule.origin == entry:
            earlier = (each.when for each in policy.rules[:number] if each.covers(rule.tools, rule.tool))
            if subject.example((rule.tools, rule.tool), rule.when, earlier):
                return True
    return False


def _lost_paths(subject: Subject, before: Evaluator, after: Evaluator, globs: list[Stated[str]]) -> Iterator[Loss]:
    """A plain example nearly always shows the loss. Only a glob without one needs the rules compared."""

    def loss(call: Call) -> Loss | None:
        was, now = before.decide(call), after.decide(call).action
        origin = before.origin(was)
        return (call, was.action, now, origin) if origin and is_wider(now, was.action) else None

    unshown = set()
    for glob, origin in globs:
        tool = (READ_TOOLS if origin.path[-3] == "read" else WRITE_TOOLS)[0]
        examples = (loss(Call(*tool, {"path": example_of(pattern)})) for pattern in sample_patterns(glob))
        if found := next((each for each in examples if each and each[-1] == origin), None):
            yield found
        else:
            unshown.add(origin)
    if not any(_ever_decides(subject, before.policy, each) for each in unshown):
        return
    for call in subject.loosened_calls(before.policy, after.policy):
        if (found := loss(call)) and found[-1] in unshown:
            yield found


def _lost_programs(before: Evaluator, after: Evaluator, protections: list[Stated[str]]) -> Iterator[Loss]:
    allowlisted = [entry.value for rule in after.policy.rules if rule.action == "allow" for entry in rule.entries]
    for program, origin in protections:
        for line in (program, *(entry for entry in allowlisted if entry.split()[:1] == [program])):
            (call,) = short_form_calls("run", line)
            decision, now = before.decide(call), after.decide(call).action
            rule = before.rule(decision)
            if rule and any(entry.origin == origin for entry in rule.entries) and is_wider(now, decision.action):
                yield call, decision.action, now, origin
                break


def _losses(subject: Subject, build: Build, name: str, axis: str, grant: Grant, replaced: Grant) -> Iterator[Loss]:
    if entries := _not_restated(replaced, grant):
        before, after = Evaluator(_with_grant(build, name, axis, replaced)), Evaluator(build.policy(name))
        is_shell = isinstance(replaced, ShellGrant)
        yield from _lost_programs(before, after, entries) if is_shell else _lost_paths(subject, before, after, entries)


def _restating(build: Build, grant: Grant, replaced: list[Grant], losses: list[Loss]) -> Remedy | None:
    lost = {origin for *_, origin in losses}
    entries = [each for old in replaced for each in _protections(old) if each.origin in lost]
    lists: dict[str, list[str]] = {}
    for entry in (each for each in entries if is_shared(build, each)):
        lists.setdefault(str(entry.origin.path[-2]), []).append(entry.value)
    why = "Restated, as this replaces the lists that it would have inherited."
    edits = tuple(change_grant(build, grant.origin.path, add=lists, comment=why))
    return Remedy("restate the dropped entries", edits, is_what_was_meant=True) if edits else None


def _finding(name: str, axis: str, grant: Grant, losses: list[Loss], remedy: Remedy | None) -> Finding:
    call, was, now, origin = losses[0]
    lists = listing(dict.fromkeys(str(each.path[-2]) for *_, each in losses))
    message = (
        f"this {axis} drops {count(len(losses), 'entry', 'entries')} of the {lists} that it replaces: "
        f"under {name}, {call_in_words(call)} was {PARTICIPLES[was]}, now {PARTICIPLES[now]}"
    )
    help = f"lists are replaced, not added to: restate the entries here (see {origin.place()})"
    # Where a weaker file still supplies the action, the list that was written is the cause.
    written = grant.grant.origin.source is grant.origin.source
    at = grant.origin if written else grant.origin.child(str(origin.path[-2]))
    return finding(CODE, at, message, help, cause=(name, axis), remedy=remedy)


def check(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    if build is None:
        return
    files = build.inputs.files
    weaker = [build.defaults, *(read_config(files[:length])[0] for length in range(2, len(files)))]
    for name, envelope in build.config.envelopes.items():
        for axis, grant in envelope.grants():
            if not subject.concerns(grant.origin):
                continue
            replaced = [each for each in _replaced(build, weaker, name, axis, grant) if _protections(each)]
            losses: dict[tuple[str, str], Loss] = {}
            for old in replaced:
                texts = {origin: text for text, origin in _protections(old)}
                for loss in _losses(subject, build, name, axis, grant, old):
                    losses.setdefault((str(loss[-1].path[-2]), texts[loss[-1]]), loss)
            if found := list(losses.values()):
                yield _finding(name, axis, grant, found, _restating(build, grant, replaced, found))
