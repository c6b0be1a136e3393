import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from lsprotocol import types
from pygls.exceptions import JsonRpcInternalError
from pygls.workspace import PositionCodec

from contenox_render.editor.lsp.view import Ruler, plain_source
from editor_support import editing, text_in, with_edits
from support import COMMAND, CONFIG

DEAD_ENTRIES = """\ufeff# \U0001f600\r
[envelopes.ci]\r
description = "\U0001f600"\r
files.write = { grant = "approve", deny_paths = ["\U0001f600/**", "**/build/"] }  # kept\r
shell = { grant = "deny", prefix_allowlist = ["pwd:*"] }\r
"""
FAULTY = """
import os
from contenox_render.cli.main import command
from contenox_render.editor.lsp import diagnostics, requests

def faulty(project, *more):
    print("stray")
    raise KeyError("hunter2")

def faulty_on_request(project, sound=diagnostics.diagnose):
    return faulty(project) if b"crash" in project.fs.read(project.places.state("agents.toml"), 99) else sound(project)

requests.describe, diagnostics.diagnose = faulty, faulty_on_request
command()
"""


@pytest.mark.asyncio
async def test_code_actions_mend_silence_and_say_what_widens(ws):
    config = (ws.root / CONFIG).as_uri()
    async with editing(ws.root) as editor:
        await editor.open(config, DEAD_ENTRIES)
        fix, silence = await editor.actions(config, '"**/bu', only=["quickfix"])
        assert (fix.is_preferred, silence.is_preferred) == (True, False)
        assert editor.after(fix, config) == DEAD_ENTRIES.replace("build/", "build/**")
        assert [edit.new_text for edit in fix.edit.document_changes[0].edits] == ["**"]
        assert editor.after(silence, config) == DEAD_ENTRIES.replace("files.", "# lint: allow never-matches\r\nfiles.")

        widening, _, everything = await editor.actions(config, '"pw')
        assert widening.title.endswith("(widens what an agent may do)")
        assert not widening.is_preferred
        assert '["pwd"]' in editor.after(widening, config)
        assert everything.kind == "source.fixAll"
        assert await editor.actions(config, "# ", only=["source"]) == [everything]
        assert await editor.actions(config, "# ", trigger_kind=types.CodeActionTriggerKind.Automatic) == []

        ws.write(CONFIG, DEAD_ENTRIES)
        ws.run("lint", "--fix")
        assert editor.after(everything, config).encode() == (ws.root / CONFIG).read_bytes()
        left = await editor.change(config, editor.after(everything, config))
        assert ("never-matches", '"pwd:*"') in left
        assert await editor.actions(config, "# ", only=["source.fixAll"]) == []


@pytest.mark.asyncio
async def test_a_fix_in_a_file_that_does_not_exist_creates_it(ws):
    agent = ws.agent(fields="tools: Read, WebFetch")
    async with editing(ws.root) as editor:
        await editor.open(agent.as_uri(), agent.read_text())
        fix, _ = await editor.actions(agent.as_uri(), "too", only=["quickfix"])
        creation, change = fix.edit.document_changes
        assert creation.uri == change.text_document.uri == (ws.root / CONFIG).as_uri()
        assert 'WebFetch = "native-web.' in with_edits("", change.edits)
        assert "widen" in fix.title


@pytest.mark.asyncio
async def test_a_plain_client_gets_every_answer_and_none_for_other_files(ws):
    config, agent = (ws.root / CONFIG).as_uri(), ws.agent()
    text = '[envelopes.ci]\nextends = "read_only"\n[agents.helper]\n'
    async with editing(capabilities=types.ClientCapabilities()) as editor:
        await editor.open(config, text.replace("extends", "extneds"))
        (respelling,) = await editor.actions(config, "extn")
        assert await editor.change(config, editor.after(respelling, config)) == []
        assert editor.texts[config] == text

        assert "- write-files: asks" in (await editor.hover(config, "envelopes.c")).contents.value
        (parent,) = await editor.definition(config, '"read')
        assert text_in(Path(parent.uri.removeprefix("file://")).read_text(), parent.range) == "read_only"
        (declared,) = await editor.definition(config, "agents.he")
        assert (declared.uri, text_in(agent.read_text(), declared.range)) == (agent.as_uri(), "helper")
        offered = (await editor.completion(config, '"read'))["strict"]
        assert with_edits(text, [offered.text_edit]) == text.replace("read_only", "strict")

        for other in ("untitled:Untitled-1", (ws.root / "agents.toml").as_uri()):
            editor.hold(other, text)
            editor.type(other, text + "\n")
            asks = (editor.hover, editor.definition, editor.completion, editor.actions)
            assert not any([await ask(other, '"read') for ask in asks])
        assert (list(editor.client.diagnostics), editor.client.messages, editor.registered) == ([config], [], [])


@pytest.mark.asyncio
async def test_a_crash_ends_one_request_and_tells_only_its_kind(ws, capfd):
    config = (ws.root / CONFIG).as_uri()
    async with editing(ws.root, command=[sys.executable, "-c", FAULTY]) as editor:
        await editor.open(config, "version = 1 # crash")
        (failure,) = editor.client.diagnostics[config]
        assert failure.message.startswith("this file was not checked: internal error (KeyError)")
        with pytest.raises(JsonRpcInternalError, match="KeyError") as raised:
            await editor.hover(config, "ver")
        assert await editor.actions(config, "ver") == []
        assert await editor.change(config, "versoin = 1") == [("unknown-key", "versoin")]
    assert editor.client._server.returncode == 0
    assert "hunter2" not in repr((failure, vars(raised.value), capfd.readouterr()))


def test_it_ends_with_its_client_and_says_nothing(ws):
    done = subprocess.run([*COMMAND, "lsp"], input=b"", capture_output=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (1, b"", b"")


def test_without_pygls_it_says_how_to_install_the_extra(ws, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygls", None)
    result = ws.run("lsp", "--stdio")
    assert (result.code, result.out) == (2, "")
    assert "pip install '/path/to/checkout[lsp]'" in result.err


def test_the_overview_of_all_commands_does_not_load_pygls(ws):
    probe = "import sys; from contenox_render.cli.main import main; main(['--help']); sys.exit('pygls' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode == 0


@given(*[st.text("ab\n\u2028\U0001f600", max_size=12)] * 2, st.sampled_from(["", "\ufeff"]), st.booleans())
def test_text_edits_give_the_new_text(before, after, mark, crlf):
    before, after = (f"{mark}x{text}\n".replace("\n", "\r\n" if crlf else "\n") for text in (before, after))
    edits = Ruler(plain_source(before), PositionCodec(), bool(mark)).edits_to(after)
    assert with_edits(before, edits) == after
