"""The protocol that every command's report follows, and the pieces of JSON that reports share."""

from typing import Any, Protocol

from contenox_render.files.paths import shown_from
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import Origin

Document = dict[str, Any]


class Report(Protocol):
    def to_json(self) -> Document:
        """Return what the command prints under `--format json`."""


def origin_document(origin: Origin | None) -> Document | None:
    if origin is None:
        return None
    position = origin.position()
    return {"file": origin.source.label, "line": position.line if position else None, "envelope": origin.envelope}


def _place_document(origin: Origin, working_folder: str) -> Document:
    position = origin.position()
    line, column = position[:2] if position else (None, None)
    return {"file": shown_from(working_folder, origin.source.path), "line": line, "column": column}


def diagnostic_document(diagnostic: Diagnostic, working_folder: str) -> Document:
    line, column, end_line, end_column = diagnostic.range() or (None,) * 4
    related = [_place_document(origin, working_folder) | {"message": said} for origin, said in diagnostic.related]
    return {
        "code": diagnostic.code,
        "severity": diagnostic.severity,
        "file": shown_from(working_folder, diagnostic.origin.source.path) if diagnostic.origin else None,
        "line": line,
        "column": column,
        "end_line": end_line,
        "end_column": end_column,
        "message": diagnostic.message,
        "help": diagnostic.help,
        "related": related,
        "fix": next(({"description": fix.description, "safe": fix.safe} for fix in diagnostic.fixes), None),
    }


def as_plain_json(value: Any) -> Any:
    """Make data fit for JSON: lists for tuples, and an escape for each byte of a file name that is not UTF-8."""
    if isinstance(value, str):
        return value.encode(errors="backslashreplace").decode()
    if isinstance(value, dict):
        return {as_plain_json(name): as_plain_json(item) for name, item in value.items()}
    return [as_plain_json(item) for item in value] if isinstance(value, list | tuple) else value
