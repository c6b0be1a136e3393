"""Hover, completion and definition, in the protocol's terms."""

from typing import NamedTuple

from lsprotocol import types

from contenox_render.analysis.editor.draft import Draft
from contenox_render.lsp.diagnostics import shown
from contenox_render.lsp.positions import Ruler, plain_source
from contenox_render.lsp.view import View
from contenox_render.model.text import clip, mask_secrets
from contenox_render.operations.editor.complete import Completion, Sort, complete
from contenox_render.operations.editor.define import define
from contenox_render.operations.editor.describe import describe
from contenox_render.project import Project
from contenox_render.report.hover import hover_markdown
from contenox_render.syntax.disk import Disk

_LONGEST_DETAIL = 200
_KINDS: dict[Sort, types.CompletionItemKind] = {
    "key": types.CompletionItemKind.Property,
    "choice": types.CompletionItemKind.EnumMember,
    "name": types.CompletionItemKind.Value,
}


class Cursor(NamedTuple):
    view: View
    project: Project
    draft: Draft
    ruler: Ruler
    offset: int

    def hover(self) -> types.Hover | None:
        found = describe(self.project, self.draft, self.offset)
        if found is None:
            return None
        about, span = found
        contents = types.MarkupContent(types.MarkupKind.Markdown, hover_markdown(about))
        return types.Hover(contents, self.ruler.range(span))

    def _item(self, found: Completion) -> types.CompletionItem:
        about = " ".join(found.about.split())
        return types.CompletionItem(
            label=shown(found.label),
            kind=_KINDS[found.sort],
            detail=shown(clip(mask_secrets(about) if found.sort == "name" else about, _LONGEST_DETAIL)) or None,
            text_edit=types.TextEdit(self.ruler.range(found.span), found.text),
        )

    def completion(self) -> list[types.CompletionItem]:
        return list(map(self._item, complete(self.project, self.draft, self.offset)))

    def definition(self) -> list[types.Location]:
        return [self.view.location(*place) for place in define(self.project, self.draft, self.offset)]


def cursor_at(view: View, uri: str, position: types.Position) -> Cursor | None:
    """None in a file that is not ours."""
    buffer = view.buffers.get(uri)
    if buffer is None or buffer.role is None:
        return None
    source = plain_source(buffer.text)
    ruler = view.ruler(uri, source)
    project = view.project(buffer.role.root, Disk())
    return Cursor(view, project, Draft(buffer.role, source.text), ruler, ruler.offset(position))
