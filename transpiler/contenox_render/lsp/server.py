"""The server: which handler takes which message."""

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
from contenox_render.lsp.actions import FIX_ALL, QUICK_FIX, code_actions
from contenox_render.lsp.checker import Checker
from contenox_render.lsp.diagnostics import NAME
from contenox_render.lsp.documents import Documents
from contenox_render.lsp.faults import fault_in_words, guarded, silence_logs
from contenox_render.lsp.lookups import cursor_at
from contenox_render.lsp.view import View
from contenox_render.project import Project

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
    """On stdin and stdout, until the client leaves. Says whether it asked for a shutdown first."""
    silence_logs()
    server = Server(template)
    # A command collects no garbage, as it soon ends. What is loaded by now stays, and need not be looked at again.
    gc.freeze()
    gc.enable()
    # pygls closes its stream at the end, and a stray print must not get into it.
    with open(os.dup(sys.stdout.fileno()), "wb") as protocol, redirect_stdout(sys.stderr):
        server.start_io(sys.stdin.buffer, protocol)
    return server.was_shut_down
