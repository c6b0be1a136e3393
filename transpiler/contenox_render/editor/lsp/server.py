"""The language server: follow the client's documents, and hand each message to its handler."""

import asyncio
import gc
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout
from typing import Any

from lsprotocol import types
from pygls.exceptions import FeatureRequestError
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path
from pygls.workspace import PositionCodec

from contenox_render import __version__
from contenox_render.editor.file_roles import Role, role_of
from contenox_render.editor.lsp.checker import Checker, fault_in_words, guarded, silence_logs
from contenox_render.editor.lsp.diagnostics import NAME
from contenox_render.editor.lsp.requests import FIX_ALL, QUICK_FIX, code_actions, cursor_at
from contenox_render.editor.lsp.view import Buffer, View
from contenox_render.files.paths import is_inside
from contenox_render.files.text_file import BOM
from contenox_render.project import Project


class Documents:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self.folders: list[str] = []
        """The client's workspace folders. A link in one of them may be what makes a file ours."""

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
        """Follow the client's folders. A removed one is forgotten, unless one of its files is still open."""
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


_WATCHED = "**/{.contenox,.claude,.agents}/**/*.{toml,md,json,id}"
_OPENS_A_WORD = ['"', "'", ".", "["]


class Server(LanguageServer):
    def __init__(self, template: Project) -> None:
        # Whole texts: pygls misplaces a partial change that follows a U+2028 or a form feed.
        super().__init__(NAME, __version__, types.TextDocumentSyncKind.Full)
        self.checker = Checker(View(template, PositionCodec(), {}, {}), self.text_document_publish_diagnostics)
        self.documents = documents = Documents(self.checker)
        self.was_shut_down = False
        self._watching: asyncio.Task[None] | None = None
        self._on(types.INITIALIZE, self._initialize)
        self._on(types.INITIALIZED, self._watch)
        self._on(types.SHUTDOWN, self._shut_down)
        self._on(types.TEXT_DOCUMENT_DID_OPEN, documents.opened)
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, documents.changed)
        self._on(types.TEXT_DOCUMENT_DID_SAVE, documents.saved)
        self._on(types.TEXT_DOCUMENT_DID_CLOSE, documents.closed)
        self._on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, documents.changed_on_disk)
        self._on(types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS, documents.folders_changed)
        self._answer(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._answer(types.TEXT_DOCUMENT_DEFINITION, self._definition)
        self._answer(types.TEXT_DOCUMENT_COMPLETION, self._completion, types.CompletionOptions(_OPENS_A_WORD))
        self._answer(types.TEXT_DOCUMENT_CODE_ACTION, self._code_action, types.CodeActionOptions([QUICK_FIX, FIX_ALL]))

    def _on(self, method: str, handler: Callable[[Any], None]) -> None:
        # pygls marks a handler with attributes, which a bound method cannot take.
        self.feature(method)(lambda params: handler(params))

    def _answer(self, method: str, handler: Callable[[Any], Awaitable[object]], options: object = None) -> None:
        self.feature(method, options)(guarded(handler))

    def report_server_error(self, error: Exception, source: Any) -> None:
        if source is not FeatureRequestError:  # The answer to a request says so already.
            self.window_show_message(types.ShowMessageParams(types.MessageType.Error, fault_in_words(error)))

    def _initialize(self, params: types.InitializeParams) -> None:
        self.checker.view = self.checker.view._replace(codec=self.workspace.position_codec)
        uris = [folder.uri for folder in params.workspace_folders or ()] or [params.root_uri or ""]
        self.documents.folders = list(filter(None, map(to_fs_path, uris)))

    def _watch(self, params: types.InitializedParams) -> None:
        self._watching = asyncio.create_task(self.checker.watch_the_disk())
        workspace = self.client_capabilities.workspace
        if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
            options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(_WATCHED)])
            wanted = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
            self.client_register_capability(types.RegistrationParams([wanted]))

    def _shut_down(self, params: None) -> None:
        self.was_shut_down = True
        if self._watching:
            self._watching.cancel()

    async def _hover(self, params: types.HoverParams) -> types.Hover | None:
        cursor = cursor_at(self.checker.view, params.text_document.uri, params.position)
        return await self.checker.work(cursor.hover) if cursor else None

    async def _completion(self, params: types.CompletionParams) -> types.CompletionList:
        cursor = cursor_at(self.checker.view, params.text_document.uri, params.position)
        return types.CompletionList(is_incomplete=False, items=cursor.completion() if cursor else [])

    async def _definition(self, params: types.DefinitionParams) -> list[types.Location] | None:
        cursor = cursor_at(self.checker.view, params.text_document.uri, params.position)
        return (cursor.definition() if cursor else None) or None

    async def _code_action(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        asked_of = self.checker.view.buffers.get(params.text_document.uri)
        await self.checker.settled()
        # After another edit, the range would point at other text.
        if not (asked_of and asked_of.role) or asked_of is not self.checker.view.buffers.get(asked_of.uri):
            return []
        checked, workspace = (
            self.checker.checked[os.path.realpath(asked_of.role.root)],
            self.client_capabilities.workspace,
        )
        client = (workspace and workspace.workspace_edit) or types.WorkspaceEditClientCapabilities()
        return await self.checker.work(lambda: code_actions(checked, params, client)) or []


def serve(template: Project) -> bool:
    """Serve on stdin and stdout until the client leaves. Return whether it asked for a shutdown first."""
    silence_logs()
    server = Server(template)
    # A command collects no garbage, as it soon ends. What is loaded by now stays, and need not be looked at again.
    gc.freeze()
    gc.enable()
    # pygls closes its stream at the end, and a stray print must not get into it.
    with open(os.dup(sys.stdout.fileno()), "wb") as protocol, redirect_stdout(sys.stderr):
        server.start_io(sys.stdin.buffer, protocol)
    return server.was_shut_down
