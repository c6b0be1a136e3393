"""What the library's operations return: the headline as attributes, and the whole as JSON."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from attrs import field, frozen

from contenox_render.model import diagnostic as internal
from contenox_render.model.text import hide_credentials, hide_in_document
from contenox_render.operations import documents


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
