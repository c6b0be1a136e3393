"""What `harden` must close under one policy."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from contenox_render.analysis.reach.questions import PERMISSION_FILES, Question, abilities, secret_globs
from contenox_render.analysis.reach.spellings import in_any_case
from contenox_render.model.policy import Policy, Tool
from contenox_render.model.policy_tests import Ability
from contenox_render.targets.contenox.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.glob_flaws import glob_flaw

ABILITIES: tuple[Ability, ...] = ("read-secrets", "change-permissions")

FileAxis = Literal["read", "write"]
AXIS_TOOLS: dict[FileAxis, tuple[Tool, ...]] = {"read": READ_TOOLS, "write": WRITE_TOOLS}


class Goal(NamedTuple):
    """No route may be looser than `approve`. `form` and `text` are as an invariant has them."""

    form: Literal["ability", "read", "write"]
    text: str
    question: Question


def _shipped_globs(build: Build) -> set[str]:
    """Restating one of these, as a replaced list asks for, does not make it the user's own."""
    globs = {*secret_globs(), *PERMISSION_FILES}
    for envelope in build.defaults.envelopes.values():
        grants = (envelope.files.read, envelope.files.write) if envelope.files else ()
        globs |= {entry.value for grant in grants if grant for entry in grant.deny_paths}
    standing = build.defaults.policy.always_deny if build.defaults.policy else None
    return globs | {rule.when_value or "" for rule in (standing.value if standing else ())}


def _denied(policy: Policy) -> Iterator[tuple[FileAxis, str]]:
    for rule in policy.rules:
        if rule.action == "deny" and rule.origin and rule.origin.by_user and len(rule.when) == 1:
            key, op, glob = rule.when[0]
            if (key, op) == ("path", "glob") and not glob_flaw(glob):
                yield from ((axis, glob) for axis, tools in AXIS_TOOLS.items() if rule.covers(*tools[0]))


class Goals:
    def __init__(self, build: Build, protected: Sequence[str], ignore_case: bool) -> None:
        self.build, self.protected, self.ignore_case = build, protected, ignore_case
        self._shipped = _shipped_globs(build)

    def _for_files(self, form: FileAxis, glob: str) -> Goal:
        return Goal(form, glob, Question(form, (glob,), ignore_case=self.ignore_case))

    def of(self, name: str) -> list[Goal]:
        denied = list(_denied(self.build.enforced_policy(name)))
        globs = {*self._shipped, *(glob for _, glob in denied)}
        respelt = {each for glob in globs for each in in_any_case(glob) if each != glob}
        own = [(form, glob) for form, glob in denied if glob not in self._shipped and glob not in respelt]
        # What may not be read must not be replaced unasked either.
        asked = [self._for_files(form, glob) for glob in self.protected for form in AXIS_TOOLS]
        general = [Goal("ability", each, abilities(self.ignore_case)[each]) for each in ABILITIES]
        return list(dict.fromkeys((*general, *(self._for_files(*each) for each in own), *asked)))
