"""Findings as GitHub workflow commands and as SARIF 2.1.0."""

import os
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote_from_bytes

from contenox_render import __version__
from contenox_render.model.codes import FINDINGS
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.origin import Position
from contenox_render.model.text import visible
from contenox_render.report.console import location
from contenox_render.syntax.paths import is_inside


def _location(finding: Diagnostic) -> tuple[str, Position | None]:
    """GitHub wants paths from the top of the repository, wherever a step runs."""
    file, position = location(finding)
    top, path = os.environ.get("GITHUB_WORKSPACE"), os.path.abspath(file or "")
    return os.path.relpath(path, top) if top and is_inside(path, top) else file or "", position


def _text(finding: Diagnostic) -> list[str]:
    return [visible(line) for line in (finding.message, *finding.help.split("\n")) if line]


def github_line(finding: Diagnostic) -> str:
    def escaped(text: str, marks: str = "%") -> str:
        return "".join(f"%{ord(char):02X}" if char in marks else char for char in text)

    file, position = _location(finding)
    place = f",line={position.line},col={position.column}" if position else ""
    message = "%0A".join(map(escaped, _text(finding)))
    return f"::warning file={escaped(visible(file), '%:,')}{place},title={finding.code}::{message}"


def _result(finding: Diagnostic) -> dict[str, object]:
    file, position = _location(finding)
    uri = Path(file).as_uri() if os.path.isabs(file) else quote_from_bytes(os.fsencode(file.replace(os.sep, "/")))
    line, column, width = position or (1, 1, 1)
    region = {"startLine": line, "startColumn": column, "endColumn": column + width}
    # In SARIF's text, square brackets make a link.
    text = "\n".join(_text(finding)).translate({ord(mark): f"\\{mark}" for mark in "[]"})
    return {
        "ruleId": finding.code,
        "level": "warning",
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}],
    }


def sarif_document(findings: Sequence[Diagnostic]) -> dict[str, object]:
    rules = [{"id": code, "shortDescription": {"text": meaning.summary}} for code, meaning in FINDINGS.items()]
    driver = {"name": "contenox-render", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": list(map(_result, findings))}
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
