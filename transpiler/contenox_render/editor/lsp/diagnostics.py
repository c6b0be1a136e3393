"""Check one workspace, and convert its diagnostics to the protocol's."""

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lsprotocol import types

from contenox_render.editor.lsp.view import View
from contenox_render.editor.offers import Offers, diagnose
from contenox_render.files.disk import Disk
from contenox_render.model.diagnostic import Diagnostic, Related, Severity
from contenox_render.model.origin import Source, Span
from contenox_render.model.text import hide_credentials, visible
from contenox_render.read.places import CONFIG_NAME

NAME = "contenox-render"

_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}


def shown(text: str) -> str:
    return "\n".join(visible(hide_credentials(line)) for line in text.split("\n"))


class Placed(NamedTuple):
    uri: str
    diagnostic: Diagnostic
    sent: types.Diagnostic


class Checked(NamedTuple):
    view: View
    placed: list[Placed]
    offers: Offers | None
    """None when the check itself failed."""
    looks: dict[tuple[str | int, ...], object]
    """Each look at the disk, with what it saw."""

    def has_read(self, real_path: str) -> bool:
        return any(look[0] == "real" and seen == real_path for look, seen in self.looks.items())

    def is_as_on_disk(self) -> bool:
        try:
            return Disk().still_sees(self.looks)
        except OSError:
            return False


def _span(diagnostic: Diagnostic, source: Source) -> Span:
    """A point is widened to a character, and a finding about a whole file takes its first line."""
    span = diagnostic.span or (diagnostic.origin and diagnostic.origin.span(diagnostic.at_key))
    if not span:
        return 0, len(source.lines[0])
    is_point = span[0] == span[1] and source.text[span[0] : span[0] + 1] not in ("", "\n")
    return span[0], span[1] + is_point


def _placed(view: View, diagnostic: Diagnostic, config: Source) -> Iterator[Placed]:
    """What lies in none of the user's files is shown at the top of `config`."""
    origin, related = diagnostic.origin, list(diagnostic.related)
    if origin and origin.source.layer != "shipped":
        source, span = origin.source, _span(diagnostic, origin.source)
    else:
        source, span = config, (0, 0)
        related += [Related(origin, "in the defaults")] if origin else []
    others = [
        types.DiagnosticRelatedInformation(view.location(place.source, place.span()), shown(said))
        for place, said in related
    ]
    for uri in view.uris(source.path):
        sent = types.Diagnostic(
            range=view.ruler(uri, source).range(span),
            message=shown(f"{diagnostic.message}\n{diagnostic.help}".rstrip()),
            severity=_SEVERITIES[diagnostic.severity],
            code=diagnostic.code,
            source=NAME,
            related_information=others or None,
        )
        yield Placed(uri, diagnostic, sent)


def check(view: View, root: str, progress: Callable[[str], None]) -> Checked:
    disk = Disk()
    project = view.project(root, disk, progress)
    disk.seen.clear()  # Laying the buffers over the disk is no reading of them.
    diagnosis = diagnose(project)
    config = Source(project.places.state(CONFIG_NAME), CONFIG_NAME, "workspace")
    placed = [each for diagnostic in diagnosis.diagnostics for each in _placed(view, diagnostic, config)]
    return Checked(view, placed, Offers(project, diagnosis), dict(disk.seen))


def failed_check(view: View, root: str, message: str) -> Checked:
    """Return one diagnostic that says the check failed. Keeping the old ones, or sending none, would mislead."""
    top = types.Range(types.Position(0, 0), types.Position(0, 0))
    said = f"this file was not checked: {message}"
    sent = types.Diagnostic(top, said, types.DiagnosticSeverity.Error, source=NAME)
    own = (each for each in view.buffers.values() if each.role and os.path.realpath(each.role.root) == root)
    return Checked(view, [Placed(each.uri, Diagnostic("error", "usage", said), sent) for each in own], None, {})
