"""Work out what `harden` must close under one policy, and the invariants that keep it closed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from contenox_render.emit.build import Build
from contenox_render.engine.glob_syntax import parse_glob
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.braces import count_patterns
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.edit import AppendItems, Edit
from contenox_render.model.envelope import Envelope, PathGrant
from contenox_render.model.policy import Policy, Tool
from contenox_render.model.policy_tests import EVERY_POLICY, Ability
from contenox_render.model.text import quote
from contenox_render.reach.glob_mends import glob_fault, without_dead_patterns
from contenox_render.reach.questions import PERMISSION_FILES, Question, abilities, question_of, secret_globs
from contenox_render.reach.spellings import below_root, in_any_case, is_floating
from contenox_render.read.places import Places
from contenox_render.read.policy_tests import TESTS_NAME, read_tests_if_any

ABILITIES: tuple[Ability, ...] = ("read-secrets", "change-permissions")
# Each is proved closed by itself, and gets a substring of its own.
MAX_PATTERNS = 2000

FileAxis = Literal["read", "write"]
AXIS_TOOLS: dict[FileAxis, tuple[Tool, ...]] = {"read": READ_TOOLS, "write": WRITE_TOOLS}


def file_grant(envelope: Envelope, axis: FileAxis) -> PathGrant | None:
    files = envelope.files
    return (files.read if axis == "read" else files.write) if files else None


def in_every_spelling(glob: str, workspace: str, ignore_case: bool = False) -> list[str]:
    """A file has a relative and an absolute path, and where case is ignored, many of each."""
    patterns = [pattern.text for pattern in parse_glob(glob)]
    relative = [each for text in patterns for each in below_root(text, workspace, workspace) or [text]]
    floating = [text if is_floating(text) or text.startswith("/") else f"**/{text}" for text in relative]
    globs = [glob] if floating == patterns else floating
    return [each for text in globs for each in in_any_case(text)] if ignore_case else globs


class Goal(NamedTuple):
    """No route may be looser than `approve`. `form` and `text` are as an invariant has them."""

    form: Literal["ability", "read", "write"]
    text: str
    question: Question


def _shipped_globs(build: Build, axis: FileAxis) -> set[str]:
    """Restating one of these, as a replaced list asks for, does not make it the user's own."""
    globs = {*secret_globs(), *(PERMISSION_FILES if axis == "write" else ())}
    for envelope in build.defaults.envelopes.values():
        if grant := file_grant(envelope, axis):
            globs |= {entry.value for entry in grant.deny_paths}
    standing = build.defaults.policy.always_deny if build.defaults.policy else None
    return globs | {rule.when_value or "" for rule in (standing.value if standing else ())}


def _denied(policy: Policy) -> Iterator[tuple[FileAxis, str]]:
    for rule in policy.rules:
        if rule.action == "deny" and rule.origin and rule.origin.by_user and len(rule.when) == 1:
            key, op, glob = rule.when[0]
            if (key, op) == ("path", "glob"):
                yield from ((axis, glob) for axis, tools in AXIS_TOOLS.items() if rule.covers(*tools[0]))


def _check_size(name: str, globs: Iterable[str]) -> None:
    if sum(map(count_patterns, globs)) > MAX_PATTERNS:
        message = f"the deny globs of {quote(name)} stand for more than {MAX_PATTERNS:,} patterns, too many to harden"
        raise Invalid(error("limit", None, message, "use wildcards in place of long lists of names"))


class Goals:
    def __init__(self, build: Build, protected: Sequence[str], ignore_case: bool) -> None:
        self.build, self.protected, self.ignore_case = build, protected, ignore_case
        self._shipped = {axis: _shipped_globs(build, axis) for axis in AXIS_TOOLS}

    def _for_files(self, form: FileAxis, glob: str) -> Goal:
        return Goal(form, glob, Question(form, (glob,), ignore_case=self.ignore_case))

    def _own_denies(self, name: str) -> list[tuple[FileAxis, str]]:
        """Not those that only spell another out in every letter case."""
        denied = [each for each in _denied(self.build.enforced_policy(name)) if each[1] not in self._shipped[each[0]]]
        _check_size(name, {glob for _, glob in denied})
        # What matches no real file has no route to close; `lint` tells of it.
        live = ((axis, without_dead_patterns(glob)) for axis, glob in denied)
        own = [(axis, glob) for axis, glob in live if not glob_fault(glob)]
        globs = {*self._shipped["read"], *self._shipped["write"], *(glob for _, glob in own)} if own else ()
        respelt = {each for glob in globs for each in in_any_case(glob) if each != glob}
        return [(axis, glob) for axis, glob in own if glob not in respelt]

    def of(self, name: str) -> list[Goal]:
        own = self._own_denies(name)
        # What may not be read must not be replaced unasked either.
        asked = [self._for_files(form, glob) for glob in self.protected for form in AXIS_TOOLS]
        general = [Goal("ability", each, abilities(self.ignore_case)[each]) for each in ABILITIES]
        return list(dict.fromkeys((*general, *(self._for_files(*each) for each in own), *asked)))


def _invariant(goal: Goal, names: Sequence[str]) -> dict[str, object]:
    return {
        "policy": list(names) if len(names) > 1 else names[0],
        goal.form: goal.text,
        **({} if goal.form == "ability" else {"routes": "all"}),
        **({"ignore_case": True} if goal.question.ignore_case else {}),
        "at_most": "approve",
    }


def _policies_held(places: Places) -> dict[Question | None, set[str]]:
    held: dict[Question | None, set[str]] = {}
    for stored in read_tests_if_any(places).invariant:
        if stored.covers_all_routes and stored.at_most != "allow":
            held.setdefault(question_of(stored), set()).update(name.value for name in stored.policy)
    return held


def invariant_edits(places: Places, closed: Mapping[Goal, Sequence[str]]) -> Iterator[Edit]:
    """For what no stored invariant keeps so yet."""
    held, fresh = _policies_held(places), []
    for goal, names in closed.items():
        covered = held.get(goal.question, set())
        if EVERY_POLICY not in covered and (lacking := [name for name in names if name not in covered]):
            fresh.append(_invariant(goal, lacking))
    if fresh:
        comment = "These keep closed what `contenox-render harden` closed."
        yield AppendItems(places.state(TESTS_NAME), ("invariant",), tuple(fresh), comment)
