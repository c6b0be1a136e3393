import pytest
from lsprotocol import types

from editor_support import editing, text_in
from support import CONFIG

pytestmark = pytest.mark.asyncio

TESTS = ".contenox/policy-tests.toml"
CLOSED = '[envelopes.ci]\nextends = "read_only"\n'
OPEN = CLOSED + 'shell = "allow"\n'
MISSPELT = '[envelopes.ci]\nextends = "read_onyl"\n'
NO_PUSH = '[[test]]\npolicy = "ci"\nrun = "git push"\nexpect = "deny"\n'
TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


async def test_an_edit_shows_in_the_other_files_until_it_is_mended_or_dropped(ws):
    config, tests = ws.write(CONFIG, CLOSED).as_uri(), ws.write(TESTS, NO_PUSH).as_uri()
    async with editing(ws.root) as editor:
        assert await editor.open(config, CLOSED) == []
        await editor.change(config, OPEN)
        await editor.until(lambda: editor.codes(tests))
        assert editor.underlined(tests, NO_PUSH) == [("test-failed", '"git push"')]
        (related,) = editor.client.diagnostics[tests][0].related_information
        assert (related.location.uri, text_in(OPEN, related.location.range)) == (config, '"allow"')

        await editor.change(config, CLOSED)
        await editor.until(lambda: not editor.codes(tests))

        assert await editor.change(config, MISSPELT) == [("extends", '"read_onyl"')]
        editor.close(config)
        await editor.until(lambda: not editor.codes(config))
    assert sorted(path.name for path in ws.root.rglob("*")) == [".contenox", "agents.toml", "policy-tests.toml"]
    assert list(ws.home.iterdir()) == []


async def test_changes_on_disk_count_whether_or_not_the_client_tells_of_them(ws):
    config, tests = ws.write(CONFIG, MISSPELT), ws.write(TESTS, NO_PUSH).as_uri()
    async with editing(ws.root) as editor:
        await editor.open(tests, NO_PUSH)
        await editor.until(lambda: editor.codes(config.as_uri()) == ["extends"])
        assert [each.method for each in editor.registered] == [types.WORKSPACE_DID_CHANGE_WATCHED_FILES]

        config.write_text(OPEN)
        event = types.FileEvent(config.as_uri(), types.FileChangeType.Changed)
        editor.client.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
        await editor.until(lambda: editor.codes(tests) == ["test-failed"] and not editor.codes(config.as_uri()))

        in_home = ws.write("~/.contenox/agents.toml", "[envelopes\n").as_uri()
        await editor.until(lambda: editor.codes(in_home) == ["syntax"])


async def test_ranges_count_utf16_units_whatever_the_line_ends_and_the_byte_order_mark(ws):
    line = 'envelopes.ci = { description = "\U0001f600\u2028\U0001f600", extends = "read_onyl" }'
    config = ws.write(CONFIG, "").as_uri()
    agent = ws.agent().as_uri()
    async with editing(ws.root) as editor:
        await editor.open(config, "")
        for text in (line, f"# \u2028\U0001f600\r\n\r\n{line}\r\n", f"\ufeff{line}\r\n"):
            assert ("extends", '"read_onyl"') in await editor.change(config, text)
            assert text_in(text, (await editor.hover(config, ", ext")).range) == "extends"
        markdown = "\ufeff---\r\n{name: a, description: \U0001f600, posture: reed_only}\r\n---\r\n"
        assert await editor.open(agent, markdown) == [("bad-posture", "reed_only")]

        ws.write(CONFIG, "\ufeff" + CLOSED)
        editor.close(config)
        await editor.until(lambda: editor.codes(config) == ["byte-order-mark"])
        assert await editor.open(config, CLOSED) == [("byte-order-mark", "[")]


async def test_a_client_that_prefers_another_encoding_gets_it(ws):
    text = 'envelopes.ci = { description = "\U0001f600", extends = "read_onyl" }'
    general = types.GeneralClientCapabilities(position_encodings=["utf-8", "utf-16"])
    async with editing(capabilities=types.ClientCapabilities(general=general)) as editor:
        await editor.open(config := (ws.root / CONFIG).as_uri(), text)
        (found,) = editor.client.diagnostics[config]
        assert text.encode()[found.range.start.character : found.range.end.character] == b'"read_onyl"'


async def test_half_typed_text_gets_its_own_error_and_hides_none_in_other_files(ws):
    config, agent = (ws.root / CONFIG).as_uri(), ws.agent(fields="posture: reed_only").as_uri()
    tests = ws.write(TESTS, NO_PUSH.replace("expect", "expcet")).as_uri()
    async with editing(ws.root) as editor:
        await editor.open(config, "")
        for length in range(len(OPEN) - len('llow"\n') + 1):
            editor.type(config, OPEN[:length])
        assert (await editor.completion(config, 'shell = "a')).keys() == {"allow", "approve", "deny"}
        await editor.until(lambda: editor.codes(config) == ["syntax"] and editor.codes(agent) == ["bad-posture"])
        await editor.until(lambda: "unknown-key" in editor.codes(tests))


async def test_files_keep_the_clients_spelling_of_odd_and_linked_paths(ws):
    ws.write("a #b é%41/.contenox/policy-tests.toml", NO_PUSH)
    (link := ws.root / "link [1]").symlink_to(ws.root / "a #b é%41")
    kept_elsewhere = ws.write("other/settings.toml", MISSPELT)
    (ws.root / "other/.contenox").mkdir()
    (ws.root / "other" / CONFIG).symlink_to(kept_elsewhere)
    async with editing(ws.root) as editor:
        never_saved = (link / CONFIG).as_uri().replace("agents", "%61gents")
        await editor.open(never_saved, OPEN)
        await editor.until(lambda: editor.codes((link / TESTS).as_uri()) == ["test-failed"])
        editor.close(never_saved)
        await editor.until(lambda: editor.codes((link / TESTS).as_uri()) == ["unknown-name"])

        real = (ws.root / "a #b é%41" / CONFIG).as_uri()
        assert await editor.open(real, MISSPELT) == [("extends", '"read_onyl"')]
        assert await editor.open(kept_elsewhere.as_uri(), MISSPELT) == [("extends", '"read_onyl"')]


async def test_two_workspaces_in_one_window_share_only_home(ws):
    one, two = ws.root / "one", ws.root / "two"
    first, second = (one / CONFIG).as_uri(), (two / CONFIG).as_uri()
    in_home = (ws.home / CONFIG).as_uri()
    child = '[envelopes.child]\nextends = "ci"\n'
    async with editing(one, two) as editor:
        assert await editor.open(first, CLOSED + child) == []
        assert await editor.open(second, child) == [("extends", '"ci"')]
        assert "ci" in await editor.completion(first, 'child]\nextends = "')
        assert "ci" not in await editor.completion(second, 'extends = "')

        await editor.open(in_home, CLOSED)
        await editor.until(lambda: not editor.codes(second))
        assert await editor.change(in_home, "versoin = 1\n") == [("unknown-key", "versoin")]

        editor.close(in_home)
        ws.write(f"two/{CONFIG}", MISSPELT)
        editor.close(second)
        await editor.until(lambda: editor.underlined(second, MISSPELT) == [("extends", '"read_onyl"')])
        event = types.WorkspaceFoldersChangeEvent([], [types.WorkspaceFolder(two.as_uri(), "two")])
        editor.client.workspace_did_change_workspace_folders(types.DidChangeWorkspaceFoldersParams(event))
        await editor.until(lambda: not editor.codes(second))


async def test_no_answer_holds_a_secret(ws):
    config = (ws.root / CONFIG).as_uri()
    text = f'{CLOSED}description = "Uses {TOKEN}"\nshell = {{ grant = "deny", prefix_allowlist = ["gh {TOKEN}"] }}\n'
    text += f'[envelopes.other]\nextends = "{TOKEN}"\n'
    async with editing(ws.root) as editor:
        assert {"extends", "secret-in-rule"} <= {code for code, _ in await editor.open(config, text)}
        answers = [await editor.hover(config, after) for after in ("[envelopes.c", '["gh')]
        answers += [await editor.completion(config, 'other]\nextends = "'), editor.client.diagnostics]
        for answer in map(repr, answers):
            assert "<redacted>" in answer
            assert TOKEN not in answer
