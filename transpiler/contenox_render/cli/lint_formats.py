"""Format findings as GitHub workflow commands and as SARIF 2.1.0."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import quote_from_bytes

from contenox_render import __version__
from contenox_render.cli.console import shown_path
from contenox_render.files.disk import digest
from contenox_render.files.paths import is_inside
from contenox_render.model.codes import CODES, FINDINGS, Code
from contenox_render.model.diagnostic import Diagnostic, Related, Severity
from contenox_render.model.origin import Origin, Range
from contenox_render.model.text import mask_secrets, visible
from contenox_render.report import Document

_LEVELS: dict[Severity, str] = {"error": "error", "warning": "warning", "note": "notice"}
# In SARIF's text, square brackets make a link, and braces a placeholder.
_SARIF_ESCAPES = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]", "{": "{{", "}": "}}"})


def _file(origin: Origin | None) -> str:
    """GitHub wants paths from the top of the repository, wherever a step runs."""
    if origin is None:
        return ""
    top, path = os.environ.get("GITHUB_WORKSPACE"), origin.source.path
    return os.path.relpath(path, top) if top and is_inside(path, top) else shown_path(path)


def _text(finding: Diagnostic) -> list[str]:
    return [visible(line) for line in (finding.message, *finding.help.split("\n")) if line]


def github_line(finding: Diagnostic) -> str:
    """Return the workflow command that annotates the finding's line."""

    def escaped(text: str, marks: str = "%") -> str:
        return "".join(f"%{ord(char):02X}" if char in marks else char for char in text)

    position = finding.position()
    place = f",line={position.line},col={position.column}" if position else ""
    related = (visible(f"{said} ({origin.place()})") for origin, said in finding.related)
    message = "%0A".join(map(escaped, (*_text(finding), *related)))
    file = escaped(visible(_file(finding.origin)), "%:,")
    return f"::{_LEVELS[finding.severity]} file={file}{place},title={finding.code}::{message}"


def _message(*lines: str) -> dict[str, str]:
    return {"text": "\n".join(lines).translate(_SARIF_ESCAPES)}


def _location(origin: Origin | None, extent: Range | None) -> Document:
    file = _file(origin) or "."
    uri = Path(file).as_uri() if os.path.isabs(file) else quote_from_bytes(os.fsencode(file.replace(os.sep, "/")))
    region = dict(zip(("startLine", "startColumn", "endLine", "endColumn"), extent or (1, 1, 1, 2), strict=True))
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _related(number: int, related: Related) -> Document:
    span = related.origin.span()
    place = _location(related.origin, related.origin.source.range(span) if span else None)
    return {"id": number, **place, "message": _message(visible(related.message))}


def _line_hash(finding: Diagnostic) -> str:
    """A fingerprint that survives edits of other lines. Secrets are left out, as a short one could be guessed."""
    origin, position = finding.origin, finding.position()
    may_quote = origin and position and finding.quote_line and not origin.source.private
    line = mask_secrets(origin.source.lines[position.line - 1]) if origin and position and may_quote else ""
    keys = [step for step in origin.path if isinstance(step, str)] if origin else []
    return digest(ascii((finding.code, keys, line.split())).encode()).hex()[:16]


def _results(findings: Sequence[Diagnostic], codes: Sequence[Code]) -> Iterator[Document]:
    seen: Counter[tuple[str, str]] = Counter()
    for finding in findings:
        line_hash = _line_hash(finding)
        seen[key := (_file(finding.origin), line_hash)] += 1
        related = [_related(*each) for each in enumerate(finding.related, 1)]
        yield {
            "ruleId": finding.code,
            "ruleIndex": codes.index(finding.code),
            "level": finding.severity,
            "message": _message(*_text(finding)),
            "locations": [_location(finding.origin, finding.range())],
            **({"relatedLocations": related} if related else {}),
            "partialFingerprints": {"primaryLocationLineHash": f"{line_hash}:{seen[key]}"},
        }


def _rule(code: Code) -> Document:
    summary, advice = CODES[code].summary, CODES[code].advice
    return {
        "id": code,
        "shortDescription": _message(summary),
        "fullDescription": _message(f"{summary} {advice}"),
        "help": _message(advice),
    }


def sarif_document(findings: Sequence[Diagnostic]) -> Document:
    """Return a SARIF log. Its rules are all of lint's, plus any other code among the findings."""
    codes = list(dict.fromkeys((*FINDINGS, *(finding.code for finding in findings))))
    driver = {"name": "contenox-render", "version": __version__, "rules": list(map(_rule, codes))}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": list(_results(findings, codes))}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
