"""Answer requests for code actions, hover, completion and definition."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lsprotocol import types

from contenox_render.edit.saving import FileChange
from contenox_render.editor.complete import Completion, Sort, complete
from contenox_render.editor.describe import define, describe
from contenox_render.editor.hover import hover_markdown
from contenox_render.editor.lsp.diagnostics import Checked, shown
from contenox_render.editor.lsp.view import Ruler, View, plain_source
from contenox_render.editor.names import TypedFile
from contenox_render.editor.offers import Offer, Risk
from contenox_render.files.disk import Disk
from contenox_render.model.text import clip, mask_secrets
from contenox_render.project import Project

QUICK_FIX = types.CodeActionKind.QuickFix
FIX_ALL = types.CodeActionKind.SourceFixAll

# Each fix is proved on the whole workspace. A larger selection is what "fix all" is for.
_MOST_DIAGNOSTICS = 5
_MARKS: dict[Risk, str] = {
    "safe": "",
    "choice": "",
    "wider": " (widens what an agent may do)",
    "unknown": " (may widen what an agent may do)",
}


def _text_edits(view: View, change: FileChange) -> tuple[str, list[types.TextEdit]]:
    uri = view.uris(change.path)[0]
    return uri, view.ruler(uri, plain_source((change.before or b"").decode())).edits_to((change.after or b"").decode())


def _document_changes(view: View, change: FileChange) -> Iterator[types.TextDocumentEdit | types.CreateFile]:
    uri, edits = _text_edits(view, change)
    if change.before is None:
        yield types.CreateFile(uri=uri)
    version = view.buffers[uri].version if uri in view.buffers else None
    yield types.TextDocumentEdit(types.OptionalVersionedTextDocumentIdentifier(uri=uri, version=version), edits)


def _workspace_edit(
    view: View, changes: Sequence[FileChange], client: types.WorkspaceEditClientCapabilities
) -> types.WorkspaceEdit | None:
    """With versions where the client takes them, so that it refuses an edit of text that has changed since."""
    can_create = client.document_changes and types.ResourceOperationKind.Create in (client.resource_operations or ())
    if not can_create and any(change.before is None for change in changes):
        return None
    if client.document_changes:
        return types.WorkspaceEdit(document_changes=[each for c in changes for each in _document_changes(view, c)])
    return types.WorkspaceEdit(changes=dict(_text_edits(view, change) for change in changes))


def _is_asked_for(kind: types.CodeActionKind, context: types.CodeActionContext) -> bool:
    if context.only:
        return any(f"{kind.value}.".startswith(f"{getattr(each, 'value', each)}.") for each in context.only)
    # An editor asks by itself at each move of the cursor, which is not worth a proof of the whole workspace.
    return kind == QUICK_FIX or context.trigger_kind != types.CodeActionTriggerKind.Automatic


def _offers(checked: Checked, params: types.CodeActionParams) -> Iterator[tuple[Offer, types.Diagnostic | None]]:
    if checked.offers is None:
        return
    named = {(str(each.range), each.code) for each in params.context.diagnostics}
    selected = [
        (diagnostic, sent)
        for uri, diagnostic, sent in checked.placed
        if uri == params.text_document.uri
        and (
            (sent.range.start <= params.range.end and params.range.start <= sent.range.end)
            or (str(sent.range), sent.code) in named
        )
    ]
    for diagnostic, sent in selected[:_MOST_DIAGNOSTICS] if _is_asked_for(QUICK_FIX, params.context) else ():
        yield from ((offer, sent) for offer in checked.offers.of(diagnostic))
    if _is_asked_for(FIX_ALL, params.context) and (everything := checked.offers.every_safe_fix):
        yield everything, None


def code_actions(
    checked: Checked, params: types.CodeActionParams, client: types.WorkspaceEditClientCapabilities
) -> list[types.CodeAction]:
    """Return the fixes for the diagnostics in a range, and "fix all" if it is asked for."""
    actions = []
    for offer, mended in _offers(checked, params):
        if edit := _workspace_edit(checked.view, offer.changes, client):
            title = shown(offer.description[:1].upper() + offer.description[1:]) + _MARKS[offer.risk]
            kind, diagnostics = (QUICK_FIX, [mended]) if mended else (FIX_ALL, None)
            is_preferred = bool(mended) and offer.risk == "safe"
            actions.append(types.CodeAction(title, kind, diagnostics, is_preferred, edit=edit))
    return actions


_LONGEST_DETAIL = 200
_KINDS: dict[Sort, types.CompletionItemKind] = {
    "key": types.CompletionItemKind.Property,
    "choice": types.CompletionItemKind.EnumMember,
    "name": types.CompletionItemKind.Value,
}


class Cursor(NamedTuple):
    """A place in an open file, which answers hover, completion and definition."""

    view: View
    project: Project
    draft: TypedFile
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
    """Return the cursor at a position; None in a file that is not ours."""
    buffer = view.buffers.get(uri)
    if buffer is None or buffer.role is None:
        return None
    source = plain_source(buffer.text)
    ruler = view.ruler(uri, source)
    project = view.project(buffer.role.root, Disk())
    return Cursor(view, project, TypedFile(buffer.role, source.text), ruler, ruler.offset(position))
