"""An editor for the language server's tests: a real client, and text with a cursor in it."""

import asyncio
import os
from contextlib import asynccontextmanager

from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

from support import COMMAND

PATIENCE = 60


def utf16_offset(text, position):
    lines = text.split("\n")
    start = lines[position.line].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    return sum(len(line) + 1 for line in lines[: position.line]) + len(start)


def text_in(text, range):
    return text[utf16_offset(text, range.start) : utf16_offset(text, range.end)]


def with_edits(text, edits):
    for edit in sorted(edits, key=lambda each: each.range.start, reverse=True):
        text = text[: utf16_offset(text, edit.range.start)] + edit.new_text + text[utf16_offset(text, edit.range.end) :]
    return text


def position_after(text, start):
    *above, line = text[: text.index(start) + len(start)].split("\n")
    return types.Position(len(above), len(line.encode("utf-16-le")) // 2)


class Editor:
    def __init__(self, client):
        self.client, self.texts, self.versions, self.registered = client, {}, {}, []
        client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: self.registered.extend(params.registrations))

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                await asyncio.sleep(0.01)

    def codes(self, uri):
        return [each.code for each in self.client.diagnostics.get(uri, ())]

    def underlined(self, uri, text=None):
        return [(each.code, text_in(text or self.texts[uri], each.range)) for each in self.client.diagnostics[uri]]

    async def _checked(self, uri):
        self.client.diagnostics.pop(uri, None)
        await self.until(lambda: uri in self.client.diagnostics)
        return self.underlined(uri)

    def hold(self, uri, text):
        self.texts[uri], self.versions[uri] = text, 1
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(types.TextDocumentItem(uri, "", 1, text)))

    async def open(self, uri, text):
        self.hold(uri, text)
        return await self._checked(uri)

    def type(self, uri, text):
        self.texts[uri], self.versions[uri] = text, self.versions[uri] + 1
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    async def change(self, uri, text):
        self.type(uri, text)
        return await self._checked(uri)

    def close(self, uri):
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def _at(self, uri, after):
        return {"text_document": types.TextDocumentIdentifier(uri), "position": position_after(self.texts[uri], after)}

    async def hover(self, uri, after):
        return await self.client.text_document_hover_async(types.HoverParams(**self._at(uri, after)))

    async def definition(self, uri, after):
        return await self.client.text_document_definition_async(types.DefinitionParams(**self._at(uri, after)))

    async def completion(self, uri, after):
        found = await self.client.text_document_completion_async(types.CompletionParams(**self._at(uri, after)))
        return {item.label: item for item in found.items}

    async def actions(self, uri, after, **context):
        at = position_after(self.texts[uri], after)
        context = types.CodeActionContext([], **context)
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), types.Range(at, at), context)
        return list(await self.client.text_document_code_action_async(params))

    def after(self, action, uri):
        if action.edit.changes:
            return with_edits(self.texts[uri], action.edit.changes[uri])
        (change,) = action.edit.document_changes
        assert (change.text_document.uri, change.text_document.version) == (uri, self.versions[uri])
        return with_edits(self.texts[uri], change.edits)


@asynccontextmanager
async def editing(*folders, capabilities=None, command=COMMAND):
    environment = {name: value for name, value in os.environ.items() if name != "CONTENOX_RENDER_DEBUG"}
    client = await ClientServerConfig([*command, "lsp", "--stdio"], server_env=environment).start()
    editor = Editor(client)
    try:
        async with asyncio.timeout(PATIENCE):
            opened = [types.WorkspaceFolder(folder.as_uri(), folder.name) for folder in folders]
            capabilities = capabilities or client_capabilities("visual-studio-code")
            await client.initialize_session(types.InitializeParams(capabilities, workspace_folders=opened))
            yield editor
    finally:
        await client.shutdown_session()
        await client.stop()
