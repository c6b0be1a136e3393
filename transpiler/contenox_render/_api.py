"""The public API. It never prints, exits or writes."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from attrs import frozen

from contenox_render.model import diagnostic as internal
from contenox_render.model.origin import Source
from contenox_render.model.policy import Call
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.read.places import home_folder
from contenox_render.syntax.disk import Disk
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.policy_file import read_policy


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


class InvalidInput(Exception):
    """The input cannot be used. `diagnostics` holds every error that was found."""

    def __init__(self, diagnostics: tuple[Diagnostic, ...]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def _published(diagnostics: Iterable[internal.Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(
        Diagnostic(
            severity=each.severity,
            code=each.code,
            message=each.message,
            help=each.help,
            file=each.origin.source.path if each.origin else None,
            line=position.line if (position := each.position()) else None,
            column=position.column if position else None,
        )
        for each in diagnostics
    )


@contextmanager
def _public_errors() -> Iterator[None]:
    try:
        yield
    except internal.Invalid as invalid:
        raise InvalidInput(_published(internal.in_reading_order(invalid.diagnostics))) from None
    except OSError as fault:
        found = internal.error("unreadable", None, f"cannot read {quote(str(fault.filename))}: {fault.strerror}")
        raise InvalidInput(_published([found])) from None


@frozen(kw_only=True)
class Decision:
    """`rule` is the deciding rule's index, or None for the default action. Unless `certain`, it is a best guess."""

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
        """Nothing is executed."""
        decision = self._evaluator.decide(Call(tools, tool, args or {}))
        depends = self._evaluator.depends_on_trusted_binaries(decision)
        return Decision(**decision._asdict(), depends_on_trusted_binaries=depends)


class Workspace:
    """A valid configuration, compiled. Get one from `load`."""

    def __init__(self, _project: Project) -> None:
        self._project, self._build = _project, _project.build()

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Warnings and notes, and an error for each declaration in `.contenox/agents/` that was refused."""
        return _published(self._build.diagnostics)

    def files(self) -> dict[str, bytes]:
        """What a render writes, by file name, sorted."""
        return {name: self._build.content(name) for name in self._build.file_names}

    def policy(self, name: str) -> Policy:
        """What the runtime would load under this name: a hand-written file wins. Raises `InvalidInput`."""
        with _public_errors():
            return Policy(Evaluator(self._build.enforced_policy(self._build.find(name, hand_written=True))))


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
