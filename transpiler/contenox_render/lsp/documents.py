"""Following what the client opens, changes, saves and closes."""

import os

from lsprotocol import types
from pygls.uris import to_fs_path

from contenox_render.lsp.checker import Checker
from contenox_render.lsp.view import Buffer
from contenox_render.read.file_roles import Role, role_of
from contenox_render.syntax.paths import is_inside
from contenox_render.syntax.text_file import BOM


class Documents:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.folders: list[str] = []
        """The client's. A link in one of them may be what makes a file ours."""

    def _role(self, path: str) -> Role | None:
        view = self.checker.view
        return role_of(path, view.template.fs, (*view.roots.values(), *self.folders, view.template.home))

    def _hold(self, uri: str, buffer: Buffer | None) -> None:
        view = self.checker.view
        buffers = {name: each for name, each in view.buffers.items() if name != uri} | ({uri: buffer} if buffer else {})
        roots = {os.path.realpath(buffer.role.root): buffer.role.root} if buffer and buffer.role else {}
        self.checker.view = view._replace(buffers=buffers, roots={**view.roots, **roots})

    def _came_or_went(self, buffer: Buffer) -> None:
        """A file that was never saved comes into being for every workspace, though none has read it."""
        self.checker.refresh([*self.checker.readers_of(buffer), *(self.checker.view.roots if buffer.role else ())])

    def opened(self, params: types.DidOpenTextDocumentParams) -> None:
        document = params.text_document
        if path := to_fs_path(document.uri):  # Without a path, a text belongs to no workspace.
            role, has_bom = self._role(os.path.abspath(path)), document.text.startswith(BOM)
            buffer = Buffer(document.uri, os.path.realpath(path), role, document.text, document.version, has_bom)
            self._hold(buffer.uri, buffer)
            self._came_or_went(buffer)

    def changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if (buffer := self.checker.view.buffers.get(params.text_document.uri)) and params.content_changes:
            text, version = params.content_changes[-1].text, params.text_document.version
            self._hold(buffer.uri, buffer._replace(text=text, version=version))
            self.checker.refresh(self.checker.readers_of(buffer))

    def saved(self, params: types.DidSaveTextDocumentParams) -> None:
        if buffer := self.checker.view.buffers.get(params.text_document.uri):
            self.checker.refresh(self.checker.readers_of(buffer))

    def closed(self, params: types.DidCloseTextDocumentParams) -> None:
        if buffer := self.checker.view.buffers.get(params.text_document.uri):
            self._hold(buffer.uri, None)
            self._came_or_went(buffer)

    def changed_on_disk(self, params: types.DidChangeWatchedFilesParams) -> None:
        self.checker.refresh(self.checker.view.roots)

    def folders_changed(self, params: types.DidChangeWorkspaceFoldersParams) -> None:
        """A workspace is forgotten with its folder, unless one of its files is still open."""
        event, view = params.event, self.checker.view
        added, removed = (
            list(filter(None, (to_fs_path(f.uri) for f in each))) for each in (event.added, event.removed)
        )
        self.folders = [folder for folder in self.folders if folder not in removed] + added
        in_use = {os.path.realpath(each.role.root) for each in view.buffers.values() if each.role}
        real = [os.path.realpath(folder) for folder in removed]
        gone = {root for root in view.roots for folder in real if root == folder or is_inside(root, folder)} - in_use
        self.checker.view = view._replace(roots={root: spelt for root, spelt in view.roots.items() if root not in gone})
        self.checker.refresh(gone)
