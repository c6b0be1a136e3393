"""The `audit` operation: report what each policy lets an agent do, by any route."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from contenox_render.engine.calls import call_document
from contenox_render.model.braces import brace_fault
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import mask_secrets, quote
from contenox_render.project import Project, is_path
from contenox_render.reach.glob_mends import glob_fault
from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import Answer, Route
from contenox_render.reach.vouches import Vouch
from contenox_render.report import Document, origin_document
from contenox_render.runtimes.contenox.entry_points import FALLBACK_POLICY

_ASSUMPTIONS = (
    "this policy is the one enforced, from the top of the workspace",
    "programs and their settings are what they seem",
    "no link points at the files yet",
)
_CASE_ASSUMPTION = "letter case matters in file names"
_SANDBOX_ASSUMPTIONS = (
    "it is on, as under `exec`",
    "commands can still read files outside home and the workspace",
    "a new file is hidden only from the next command on",
    "only this workspace's own permission files are read-only",
)
# A file such as .env.example is meant to be committed.
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")
_NO_PLAIN_WORD_HAS = frozenset("*;|&<>`$'\"")


class AuditReport(NamedTuple):
    """Each policy's answer to each question."""

    questions: Mapping[str, Question]
    policies: dict[str, dict[str, Answer]]
    assumptions: tuple[str, ...]
    """What every proof takes for granted."""
    sandbox_assumptions: tuple[str, ...] = ()
    """What a proof adds to these for a policy with a sandbox, if there is one."""
    committed_secrets: Sequence[str] = ()
    """Files in git that look like secrets. `read-secrets` leaves out that git can show them."""
    fallback: str | None = None
    """A policy that nobody named or wrote, and that is listed only because contenox uses it when none is named."""

    @property
    def chosen(self) -> dict[str, dict[str, Answer]]:
        """The policies that the user named or wrote."""
        return {name: row for name, row in self.policies.items() if name != self.fallback}

    @property
    def vouches(self) -> list[Vouch]:
        answers = (answer for row in self.policies.values() for answer in row.values())
        return list(dict.fromkeys(vouch for answer in answers for vouch in answer.vouches))

    def to_json(self) -> Document:
        policies = [
            {"name": name, "abilities": {key: _answer_document(answer) for key, answer in row.items()}}
            for name, row in self.policies.items()
        ]
        assumptions = (*self.assumptions, *self.sandbox_assumptions)
        return {"policies": policies, "assumptions": assumptions, "committed_secrets": self.committed_secrets}


def vouch_document(vouch: Vouch) -> Document:
    """Return a vouch as JSON shows it."""
    subject, effects, origin = vouch
    return {"for": mask_secrets(subject), "effects": sorted(effects), "source": origin_document(origin)}


def route_document(route: Route) -> Document:
    """Return a route as JSON shows it. `call` is its last call, and `steps` has them all where there are several."""
    return {
        "action": route.action,
        "call": call_document(route.call) if route.call else None,
        "source": origin_document(route.origin),
        "through": mask_secrets(route.way),
        "in": route.runtime,
        **({"setup": route.setup.kind} if route.setup else {}),
        **({"steps": list(map(call_document, route.calls))} if len(route.calls) > 1 else {}),
        **({"confined": True} if route.confined else {}),
        **({"false_vouch": vouch_document(route.false_vouch)} if route.false_vouch else {}),
        **({"reason": route.doubt} if route.doubt else {}),
        **({"vouch": mask_secrets(route.vouch)} if route.vouch and route.action == "unknown" else {}),
        "runtime_only": route.runtime_only,
    }


def _answer_document(answer: Answer) -> Document:
    routes, vouches = list(map(route_document, answer.routes)), list(map(vouch_document, answer.vouches))
    confined = {"confined": True} if answer.confined else {}
    return {"action": answer.action, **confined, "runtimes": answer.runtimes, "routes": routes, "vouches": vouches}


def checked_glob(glob: str, option: str) -> str:
    """Return an option's glob, or refuse one that matches no file: it would be proved closed, and mean nothing."""
    if fault := brace_fault(glob):
        raise usage_error(f"{option}: {quote(glob)} {fault}")
    if flaw := glob_fault(glob):
        raise usage_error(f"{option}: {quote(glob)} would prove nothing: {flaw.reason}", flaw.fix)
    return glob


def questions_for(
    read: str | None = None,
    write: str | None = None,
    run: str | None = None,
    untracked: bool = False,
    ignore_case: bool = False,
) -> Mapping[str, Question]:
    """Return the questions that the options ask; with none, the five abilities."""
    asked = {}
    if read is not None:
        asked["read"] = Question("read", (checked_glob(read, "--read"),), untracked=untracked, ignore_case=ignore_case)
    elif untracked and (write is not None or run is not None):
        raise usage_error("--untracked goes only with --read")
    if write is not None:
        asked["write"] = Question("write", (checked_glob(write, "--write"),), ignore_case=ignore_case)
    if run is not None:
        if not run.split() or _NO_PLAIN_WORD_HAS & set(run):
            raise usage_error("--run takes a command's first words", "write plain words, such as --run 'git push'")
        asked["run"] = Question("run", words=tuple(run.split()))
    return asked or {str(name): question for name, question in abilities(ignore_case).items()}


def audited_names(project: Project, wanted: Sequence[str]) -> list[str]:
    """Return the policies to audit. With none wanted, they are the workspace's own and `default`."""
    if wanted:
        found = (name if is_path(name) else project.build().find(name, hand_written=True) for name in wanted)
        return list(dict.fromkeys(found))
    build = project.build()
    return [name for name in dict.fromkeys((*build.own_names, FALLBACK_POLICY)) if name in build.enforced_names]


def audit(
    project: Project,
    wanted: Sequence[str],
    questions: Mapping[str, Question],
    session: bool = False,
    runtimes: Sequence[str] = (),
) -> AuditReport:
    """Ask each of these policies each question."""
    names, reach, policies = audited_names(project, wanted), Reach(project, session, runtimes=runtimes), {}
    has_sandbox = False
    for number, name in enumerate(names, 1):
        project.progress(f"auditing {number} of {len(names)} policies")
        subjects = reach.subjects.of(name)
        has_sandbox |= any(each.sandbox for each in subjects)
        policies[name] = {key: reach.answer_for(subjects, question) for key, question in questions.items()}
    ignores_case = any(reach.asked(question).ignore_case for question in questions.values())
    secrets = (reach.asked(question) for question in questions.values() if question.secrets)
    committed = [path for question in secrets for path in reach.repository.held(question, history=False)]
    own = () if wanted else project.build().own_names
    return AuditReport(
        questions,
        policies,
        _ASSUMPTIONS if ignores_case else (*_ASSUMPTIONS, _CASE_ASSUMPTION),
        _SANDBOX_ASSUMPTIONS if has_sandbox else (),
        [path for path in committed if not path.endswith(_TEMPLATE_SUFFIXES)],
        FALLBACK_POLICY if own and FALLBACK_POLICY not in own and FALLBACK_POLICY in names else None,
    )
