"""Work out what `harden` must close under one policy, and the invariants that keep it closed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from contenox_render.emit.sandbox import Profile
from contenox_render.engine.calls import AXIS_TOOLS
from contenox_render.engine.glob_syntax import parse_glob
from contenox_render.model.braces import count_patterns
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.edit import AppendItems, Edit
from contenox_render.model.envelope import Envelope, PathGrant
from contenox_render.model.policy import Policy
from contenox_render.model.policy_tests import EVERY_POLICY, Ability
from contenox_render.model.text import quote
from contenox_render.reach.glob_mends import glob_fault, without_dead_patterns
from contenox_render.reach.questions import Question, abilities, question_of, run_by_others
from contenox_render.reach.reach import Reach
from contenox_render.reach.setups import REPOSITORY_FILES
from contenox_render.reach.spellings import below_root, in_any_case, is_floating
from contenox_render.reach.targets import example_files
from contenox_render.read.policy_tests import TESTS_NAME, read_tests_if_any
from contenox_render.read.shipped import shipped_globs
from contenox_render.runtimes.permission_paths import autorun_paths, extra_globs
from contenox_render.runtimes.sandbox.profile import profile_of

ABILITIES: tuple[Ability, ...] = ("read-secrets", "change-permissions")
RUN_BY_OTHERS = "files that other programs run"
# Each is proved closed by itself, and gets a substring of its own.
MAX_PATTERNS = 2000

FileAxis = Literal["read", "write"]
FILE_AXES: tuple[FileAxis, ...] = ("read", "write")


def file_grant(envelope: Envelope, axis: FileAxis) -> PathGrant | None:
    """Return an envelope's `files.read` or `files.write`."""
    files = envelope.files
    return (files.read if axis == "read" else files.write) if files else None


def in_every_spelling(glob: str, workspace: str, ignore_case: bool = False) -> list[str]:
    """Return globs that match a glob's files by their relative and absolute paths, in any letter case if asked."""
    patterns = [pattern.text for pattern in parse_glob(glob)]
    relative = [each for text in patterns for each in below_root(text, workspace, workspace) or [text]]
    floating = [text if is_floating(text) or text.startswith("/") else f"**/{text}" for text in relative]
    globs = [glob] if floating == patterns else floating
    return [each for text in globs for each in in_any_case(text)] if ignore_case else globs


def is_hidden(profile: Profile, glob: str) -> bool:
    """Whether a sandbox hides a glob's files. It goes by examples, so no proof may rest on it."""
    return all(map(profile.hides, example_files(Question("read", (glob,)))))


class Goal(NamedTuple):
    """Something that no route may do unasked. `form` and `text` are the key and the value of its invariant."""

    form: Literal["ability", "read", "write"]
    text: str
    question: Question
    """As it stands in this workspace: with its linked files, and in any letter case if the disk ignores case."""

    @property
    def is_denied(self) -> bool:
        """Whether the user wants these files denied. The others only have to ask."""
        return self.form != "ability" and self.text != RUN_BY_OTHERS


def _denied(policy: Policy) -> Iterator[tuple[FileAxis, str]]:
    """Not home's globs, as closing their routes would copy them into the shared file."""
    for rule in policy.rules:
        if rule.action == "deny" and rule.origin and rule.origin.source.layer == "workspace" and len(rule.when) == 1:
            key, op, glob = rule.when[0]
            if (key, op) == ("path", "glob") and rule.origin.by_user:
                yield from ((axis, glob) for axis in FILE_AXES if rule.covers(*AXIS_TOOLS[axis][0]))


def _check_size(name: str, globs: Iterable[str]) -> None:
    if sum(map(count_patterns, globs)) > MAX_PATTERNS:
        message = f"the deny globs of {quote(name)} stand for more than {MAX_PATTERNS:,} patterns, too many to harden"
        raise Invalid(error("limit", None, message, "use wildcards in place of long lists of names"))


class Goals:
    """The goals of each policy of one workspace."""

    def __init__(self, reach: Reach, protected: Sequence[str], ignore_case: bool) -> None:
        self.reach, self.protected, self.ignore_case = reach, protected, ignore_case
        self.project, self.build = reach.project, reach.project.build("default")

    def _for_files(self, form: FileAxis, glob: str, axis_only: bool) -> Goal:
        question = Question(form, (glob,), ignore_case=self.ignore_case, axis_only=axis_only)
        return Goal(form, glob, self.reach.asked(question))

    @cached_property
    def _of_every_policy(self) -> list[Goal]:
        goals = [Goal("ability", each, self.reach.asked(abilities(self.ignore_case)[each])) for each in ABILITIES]
        # A command that can write these files can write the policy too, so the file tools are all that is left.
        autorun = self.reach.asked(run_by_others(self.ignore_case))._replace(axis_only=True)
        linked = extra_globs(self.project, autorun_paths(self.project))
        return [*goals, Goal("write", RUN_BY_OTHERS, autorun._replace(globs=(*autorun.globs, *linked)))]

    @cached_property
    def _not_the_users(self) -> dict[FileAxis, frozenset[str]]:
        """The globs that ship with contenox, or that `harden` itself denies where a policy never asks."""
        workspace = self.project.places.workspace
        ours = (
            glob for goal in self._of_every_policy if goal.question.operation == "write" for glob in goal.question.globs
        )
        written = {each for glob in (*ours, *REPOSITORY_FILES) for each in in_every_spelling(glob, workspace)}
        return {
            "read": shipped_globs(self.build.defaults, "read"),
            "write": shipped_globs(self.build.defaults, "write") | written,
        }

    def _own_denies(self, name: str) -> list[tuple[FileAxis, str]]:
        """Leaves out the globs that only spell another out in every letter case."""
        known = self._not_the_users
        denied = [each for each in _denied(self.build.enforced_policy(name)) if each[1] not in known[each[0]]]
        _check_size(name, {glob for _, glob in denied})
        # What matches no real file has no route to close; `lint` reports it.
        live = ((axis, without_dead_patterns(glob)) for axis, glob in denied)
        own = [(axis, glob) for axis, glob in live if not glob_fault(glob)]
        globs = {*known["read"], *known["write"], *(glob for _, glob in own)} if own else ()
        respelt = {each for glob in globs for each in in_any_case(glob) if each != glob}
        return [(axis, glob) for axis, glob in own if glob not in respelt]

    def of(self, name: str) -> list[Goal]:
        """Return the two abilities, the files that other programs run, the user's own denies and `--protect`."""
        # What may not be read must not be replaced unasked either.
        files = dict.fromkeys((*self._own_denies(name), *((form, g) for g in self.protected for form in FILE_AXES)))
        profile = profile_of(self.project, name) if files else None
        # A confined command cannot change a hidden file. That it can make a new one is not worth every command.
        return self._of_every_policy + [
            self._for_files(form, glob, axis_only=form == "write" and bool(profile and is_hidden(profile, glob)))
            for form, glob in files
        ]


def _invariant(goal: Goal, names: Sequence[str], ignore_case: bool) -> dict[str, object]:
    return {
        "policy": list(names) if len(names) > 1 else names[0],
        goal.form: goal.text,
        **({} if goal.form == "ability" else {"routes": "axis" if goal.question.axis_only else "all"}),
        **({"ignore_case": True} if ignore_case else {}),
        "at_most": "approve",
    }


def invariant_edits(goals: Goals, closed: Mapping[Goal, Sequence[str]]) -> Iterator[Edit]:
    """Yield the edit that adds an invariant for each closed goal that has none yet."""
    places, held, fresh = goals.project.places, dict[Question, set[str]](), []
    for stored in read_tests_if_any(places).invariant:
        if stored.at_most != "allow" and (question := question_of(stored)):
            question = goals.reach.asked(question)._replace(axis_only=not stored.covers_all_routes)
            held.setdefault(question, set()).update(name.value for name in stored.policy)
    for goal, names in closed.items():
        covered = held.get(goal.question, set())
        lacking = [name for name in names if name not in covered]
        if lacking and EVERY_POLICY not in covered and goal.text != RUN_BY_OTHERS:
            fresh.append(_invariant(goal, lacking, goals.ignore_case))
    if fresh:
        comment = "These keep closed what `contenox-render harden` closed."
        yield AppendItems(places.state(TESTS_NAME), ("invariant",), tuple(fresh), comment)
