"""The public library. It never prints, exits or writes, and imports an operation when it is first used."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from attrs import field, frozen

from contenox_render import report as documents
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.disk import Disk
from contenox_render.model import diagnostic as internal
from contenox_render.model.origin import Source
from contenox_render.model.policy import Call
from contenox_render.model.text import hide_credentials, hide_in_document, listing, quote
from contenox_render.project import Project
from contenox_render.read.places import home_folder
from contenox_render.read.policy_file import read_policy


@frozen(kw_only=True)
class Diagnostic:
    """An error, a warning or a note. `file` is absolute; `line` and `column` count from 1."""

    severity: Literal["error", "warning", "note"]
    code: str
    message: str
    help: str
    file: str | None
    line: int | None
    column: int | None

    def __str__(self) -> str:
        place = "".join(f"{part}:" for part in (self.file, self.line, self.column) if part)
        return f"{place} {self.severity}: {self.message}".lstrip()


def published(diagnostics: Iterable[internal.Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            severity=each.severity,
            code=each.code,
            message=hide_credentials(each.message),
            help=hide_credentials(each.help),
            file=each.origin.source.path if each.origin else None,
            line=position.line if (position := each.position()) else None,
            column=position.column if position else None,
        )
        for each in diagnostics
    )


@frozen(kw_only=True, eq=False)
class Report:
    """The result of an operation."""

    ok: bool
    """The command would exit 0."""
    _whole: documents.Report = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        """The object that the command prints under `--format json`."""
        document: dict[str, Any] = hide_in_document(documents.as_plain_json(self._whole.to_json()))
        return document


@frozen(kw_only=True, eq=False)
class ListReport(Report):
    envelopes: tuple[str, ...]
    agents: tuple[str, ...]


@frozen(kw_only=True, eq=False)
class ExplainReport(Report):
    action: Literal["allow", "approve", "deny"]
    """The policy's answer."""
    rule: int | None
    certain: bool
    gated: bool
    """False when the runtime never puts the call to the policy."""
    refused_by: str | None
    """The setting by which the tool itself refuses the call."""


@frozen(kw_only=True, eq=False)
class TestReport(Report):
    __test__ = False  # Or pytest takes it for a test wherever it is imported.

    passed: int
    failed: int


@frozen(kw_only=True, eq=False)
class LintReport(Report):
    findings: tuple[Diagnostic, ...]


@frozen(kw_only=True, eq=False)
class DiffReport(Report):
    verdict: Literal["wider", "narrower", "equivalent", "unknown"]


@frozen(kw_only=True, eq=False)
class AuditReport(Report):
    actions: Mapping[str, Mapping[str, Literal["allow", "approve", "deny", "unknown"]]]
    """By policy, then by ability or question."""


NameOrPath = str | os.PathLike[str]


def _name_or_path(given: NameOrPath) -> str:
    """A string is a path only if it holds a /, as on the command line. A path object always is one."""
    return given if isinstance(given, str) else os.path.join(os.curdir, given)


def _runtimes(given: str | Iterable[str]) -> list[str]:
    """Check the names that `--in` would take. A misspelt one must not leave a proof that covers nothing."""
    from contenox_render.runtimes.by_name import RUNTIME_NAMES

    names = [given] if isinstance(given, str) else list(given)
    for name in names:
        if name not in RUNTIME_NAMES:
            raise internal.usage_error(f"{quote(name)} is not a runtime", f"write {listing(RUNTIME_NAMES, 'or')}")
    return names


class InvalidInput(Exception):
    """The input cannot be used. `diagnostics` holds every error that was found."""

    def __init__(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


@contextmanager
def _public_errors() -> Iterator[None]:
    try:
        yield
    except internal.Invalid as invalid:
        raise InvalidInput(published(internal.in_reading_order(invalid.diagnostics))) from None
    except OSError as fault:
        found = internal.error("unreadable", None, f"cannot read {quote(str(fault.filename))}: {fault.strerror}")
        raise InvalidInput(published([found])) from None


@frozen(kw_only=True)
class Decision:
    """What a policy does with a call. `rule` is the deciding rule's index, or None for the default action."""

    action: Literal["allow", "approve", "deny"]
    rule: int | None
    certain: bool
    depends_on_trusted_binaries: bool = False
    """The runtime allows the call only if the program passes that check on its own host."""


class Policy:
    """Decides calls as the runtime does. Get one from `Workspace.policy` or `load_policy`."""

    def __init__(self, _evaluator: Evaluator) -> None:
        self._evaluator = _evaluator

    def decide(self, tools: str, tool: str, args: Mapping[str, object] | None = None) -> Decision:
        """Decide one call, as contenox would. Nothing is executed."""
        decision = self._evaluator.decide(Call(tools, tool, args or {}))
        depends = self._evaluator.depends_on_trusted_binaries(decision)
        return Decision(**decision._asdict(), depends_on_trusted_binaries=depends)


class Workspace:
    """A valid configuration, compiled. Get one from `load`. Each operation may raise `InvalidInput`."""

    def __init__(self, _project: Project) -> None:
        self._project, self._build = _project, _project.build()

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Warnings and notes, and an error for each declaration in `.contenox/agents/` that was refused."""
        return published(self._build.diagnostics)

    def files(self) -> dict[str, bytes]:
        """Return what a render writes, by file name, sorted."""
        return {name: self._build.content(name) for name in self._build.file_names}

    def policy(self, name: str) -> Policy:
        """Return what contenox would load under this name: a hand-written file wins. Raises `InvalidInput`."""
        with _public_errors():
            return Policy(Evaluator(self._build.enforced_policy(self._build.find(name, hand_written=True))))

    @_public_errors()
    def list(self) -> ListReport:
        """List the envelopes and agents."""
        from contenox_render.queries.list import list_policies

        whole = list_policies(self._project)
        envelopes, agents = tuple(each.name for each in whole.envelopes), tuple(each.name for each in whole.agents)
        return ListReport(ok=True, whole=whole, envelopes=envelopes, agents=agents)

    @_public_errors()
    def show(self, name: NameOrPath) -> Report:
        """Describe a policy's rules, each with the line that it came from."""
        from contenox_render.queries.show import show

        return Report(ok=True, whole=show(self._project, _name_or_path(name)))

    @_public_errors()
    def explain(
        self, policy: NameOrPath, tools: str, tool: str, args: Mapping[str, object] | None = None
    ) -> ExplainReport:
        """Say what happens to one call, and why. Nothing is executed."""
        from contenox_render.queries.explain import explain

        whole = explain(self._project, _name_or_path(policy), [Call(tools, tool, args or {})])
        (answer,) = whole.answers
        refused_by = answer.refusal.key if answer.refusal else None
        return ExplainReport(
            ok=True, whole=whole, **answer.decision._asdict(), gated=answer.gated, refused_by=refused_by
        )

    @_public_errors()
    def test(self, *, runtimes: str | Iterable[str] = (), baseline: NameOrPath | None = None) -> TestReport:
        """Run the tests and invariants in `policy-tests.toml`, and those of the workspace in `baseline`."""
        from contenox_render.testing.test import run_tests

        folder = None if baseline is None else os.fspath(baseline)
        whole = run_tests(self._project, runtimes=_runtimes(runtimes), baseline=folder)
        return TestReport(
            ok=not whole.failed, whole=whole, passed=len(whole.results) - whole.failed, failed=whole.failed
        )

    @_public_errors()
    def lint(self) -> LintReport:
        """Find what does not do what it seems to."""
        from contenox_render.lint.lint import lint

        whole = lint(self._project)
        if whole.errors:
            raise internal.Invalid(*whole.errors)
        return LintReport(ok=whole.is_clean, whole=whole, findings=published(whole.findings))

    @_public_errors()
    def diff(self, old: NameOrPath, new: NameOrPath, *, runtimes: str | Iterable[str] = ()) -> DiffReport:
        """Compare two names, two policy files or two rendered folders by their effect."""
        from contenox_render.diff.diff import diff

        whole = diff(self._project, _name_or_path(old), _name_or_path(new), _runtimes(runtimes))
        return DiffReport(ok=whole.passes, whole=whole, verdict=whole.verdict)

    @_public_errors()
    def audit(
        self,
        *policies: NameOrPath,
        read: str | None = None,
        write: str | None = None,
        run: str | None = None,
        untracked: bool = False,
        ignore_case: bool = False,
        session: bool = False,
        runtimes: str | Iterable[str] = (),
    ) -> AuditReport:
        """Find what an agent can do by any route: the five abilities, or the questions that are asked."""
        from contenox_render.reach.audit import audit, questions_for

        questions = questions_for(read, write, run, untracked, ignore_case)
        whole = audit(
            self._project, [_name_or_path(each) for each in policies], questions, session, _runtimes(runtimes)
        )
        actions = {name: {key: answer.action for key, answer in row.items()} for name, row in whole.policies.items()}
        return AuditReport(ok=True, whole=whole, actions=actions)

    @_public_errors()
    def status(self, *names: str) -> Report:
        """Say whether the installed copies and the exports are up to date."""
        from contenox_render.enforce.status import status

        whole = status(self._project, names)
        return Report(ok=not whole.stale, whole=whole)

    @_public_errors()
    def replay(
        self,
        policy: NameOrPath,
        *,
        db: NameOrPath | None = None,
        calls: NameOrPath | None = None,
        everywhere: bool = False,
    ) -> Report:
        """Judge past calls by a policy."""
        from contenox_render.replay.replay import replay

        db, calls = (None if each is None else os.fspath(each) for each in (db, calls))
        whole = replay(self._project, _name_or_path(policy), db=db, calls=calls, everywhere=everywhere)
        return Report(ok=not whole.refused_now_allowed.total, whole=whole)


def load(
    start: str | os.PathLike[str] = ".",
    *,
    home: bool = True,
    defaults: str | os.PathLike[str] | None = None,
    as_runtime: bool = False,
) -> Workspace:
    """Read the workspace that `start` lies in. Raises `InvalidInput`."""
    with _public_errors():
        if not os.path.isdir(start):
            raise internal.Invalid(internal.error("usage", None, f"{quote(os.fspath(start))} is not a folder"))
        project = Project(
            start=os.path.abspath(start),
            fs=Disk(),
            home=home_folder(),
            environment=dict(os.environ),
            working_folder=os.getcwd(),
            use_home=home,
            defaults=None if defaults is None else os.path.abspath(defaults),
            reading="runtime" if as_runtime else "default",
        )
        return Workspace(project)


def load_policy(path: str | os.PathLike[str]) -> Policy:
    """Read a policy file, generated or hand-written. Raises `InvalidInput` if the runtime would not load it."""
    with _public_errors():
        source = Source(os.path.abspath(path), os.fspath(path), "workspace")
        return Policy(Evaluator(read_policy(source, Disk().read_named)))
