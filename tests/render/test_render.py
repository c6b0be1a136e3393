import os

import pytest

import contenox_render
from support import contents

MANIFEST = ".contenox-render-files"
SHIPPED = ["acpx", "ask_always", "auto_edit", "default", "oracle", "read_only", "serve", "strict"]


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_an_empty_folder_gets_the_shipped_policies(ws, snapshot):
    result = ws.run()
    assert (result.code, result.err) == (0, "")
    assert names(ws.generated) == [f"hitl-policy-{name}.json" for name in SHIPPED]
    assert result.out + ws.run().out == snapshot


def test_only_changed_files_are_touched(ws):
    ws.run()
    for path in ws.generated.glob("*.json"):
        os.utime(path, (1, 1))
    ws.config('[envelopes.oracle]\nshell = "deny"')
    assert ws.run("--format", "json").json["changed"] == ["hitl-policy-oracle.json"]
    touched = [name for name in names(ws.generated) if (ws.generated / name).stat().st_mtime != 1]
    assert touched == ["hitl-policy-oracle.json"]


def test_an_error_leaves_the_old_files(ws):
    ws.run()
    before = contents(ws.generated)
    ws.config('[envelopes.good]\n[envelopes.bad]\nshell = "no"')
    assert ws.run().code == 2
    assert contents(ws.generated) == before


def test_orphans_go_and_other_files_stay(ws):
    for name in ("hitl-policy-old.json", "chain-agent-old.json", ".sync-state.json", "notes.json"):
        ws.write(f".contenox/.generated/{name}", "{}")
    assert ws.run("render", "strict", "--format", "json").json["removed"] == []
    assert ws.run("--format", "json").json["removed"] == ["chain-agent-old.json", "hitl-policy-old.json"]
    assert not list(ws.generated.glob("*old*"))
    assert contents(ws.generated)[".sync-state.json"] == contents(ws.generated)["notes.json"] == b"{}"


@pytest.mark.parametrize(
    ("spoil", "code"), [(lambda path: path.unlink(), 0), (lambda path: path.write_text("Notes"), 1)]
)
def test_a_deleted_or_refused_agent_loses_its_files(ws, spoil, code):
    path = ws.agent()
    ws.agent("other")
    ws.run()
    before = set(names(ws.generated))
    spoil(path)
    assert ws.run().code == code
    assert before - set(names(ws.generated)) == {"chain-agent-helper.json", "hitl-policy-helper.json"}


@pytest.mark.parametrize(
    ("wanted", "files"),
    [
        ("strict", ["hitl-policy-strict.json"]),
        ("helper", ["chain-agent-helper.json", "hitl-policy-helper.json"]),
        ("hitl-policy-helper.json", ["hitl-policy-helper.json"]),
    ],
)
def test_named_files_only(ws, wanted, files):
    ws.agent()
    ws.run("render", wanted)
    assert names(ws.generated) == files


def test_out_owns_only_what_it_wrote(ws):
    theirs = ws.write("out/hitl-policy-theirs.json", "{}")
    ws.config("[envelopes.x]")
    ws.run("--out", "out")
    ws.config("")
    assert ws.run("--out", "out", "--format", "json").json["removed"] == ["hitl-policy-x.json"]
    assert theirs.read_text() == "{}"
    assert (theirs.parent / MANIFEST).read_text().split() == [f"hitl-policy-{name}.json" for name in SHIPPED]
    assert not ws.generated.exists()


def test_a_foreign_file_in_the_way_stops_the_whole_render(ws):
    theirs = ws.write("out/hitl-policy-strict.json", "{}")
    assert ws.run("--out", "out").code == 2
    assert contents(theirs.parent) == {theirs.name: b"{}"}


def test_the_manifest_cannot_claim_other_files(ws):
    others = [ws.write(name, "kept") for name in ("out/notes.txt", "hitl-policy-up.json")]
    ws.write(f"out/{MANIFEST}", "notes.txt\n../hitl-policy-up.json\n")
    assert ws.run("--out", "out").code == 0
    assert [path.read_text() for path in others] == ["kept", "kept"]


def test_check_shows_each_kind_of_drift_and_writes_nothing(ws, snapshot):
    ws.config("[envelopes.old]")
    ws.run()
    assert ws.run("--check").code == 0
    before = contents(ws.generated)
    ws.config('[envelopes.new]\n[envelopes.oracle]\ndefault_action = "allow"')
    result = ws.run("--check")
    assert result.code == 1
    assert result.out == snapshot
    assert contents(ws.generated) == before


def test_check_creates_no_folder(ws):
    assert ws.run("--check").code == ws.run("--check", "--out", "out").code == 1
    assert list(ws.root.iterdir()) == []


def test_check_names_converted_line_ends(ws):
    ws.run()
    path = ws.generated / "hitl-policy-oracle.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    result = ws.run("--check")
    assert result.code == 1
    assert "only the line ends differ" in result.out


@pytest.mark.parametrize("as_runtime", [False, True])
def test_stdout_prints_the_files_bytes(ws, as_runtime):
    result = ws.run("render", "oracle", "--stdout", *["--as-runtime"] * as_runtime)
    assert result.out.encode() == contenox_render.load(as_runtime=as_runtime).files()["hitl-policy-oracle.json"]
    assert list(ws.root.iterdir()) == []


def test_no_home_reads_nothing_there(ws):
    ws.write("~/.contenox/agents.toml", "not toml")
    ws.write("~/.contenox/hitl-policy-strict.json", "{}")
    ws.agent(path="~/.claude/agents/a.md")
    result = ws.run("--no-home")
    assert (result.code, result.err, len(names(ws.generated))) == (0, "", len(SHIPPED))


def test_paths_count_from_the_start_folder(ws):
    ws.write("sub/base.toml", "[envelopes.only]")
    assert ws.run("-C", "sub", "--defaults", "base.toml", "--out", "out").code == 0
    assert names(ws.root / "sub/out") == ["hitl-policy-only.json"]


def test_strict_fails_on_a_warning_but_not_on_a_note(ws):
    ws.agent(fields="color: red")
    assert ws.run("--strict").code == 0
    shadow = ws.write(".contenox/hitl-policy-strict.json", "{}")
    assert [ws.run().code, ws.run("--strict").code] == [0, 1]
    assert shadow.read_text() == "{}"


def test_json_holds_the_diagnostics(ws):
    ws.agent(fields="posture: none")
    result = ws.run("--format", "json")
    (found,) = result.json["diagnostics"]
    assert (result.code, result.json["folder"]) == (1, ".contenox/.generated")
    assert [found[key] for key in ("code", "file", "line", "column")] == [
        "bad-posture",
        ".contenox/agents/helper.md",
        4,
        10,
    ]


def test_version(ws):
    assert ws.run("--version") == (0, f"contenox-render {contenox_render.__version__}\n", "")


def test_hash_seed_and_locale_do_not_change_the_bytes(ws):
    ws.config('[envelopes.x]\ndescription = "caf\u00e9"\ntools = { I = "deny", i = "deny", a = "deny", B = "deny" }')
    ws.agent(fields="mcpServers: {b: {url: u}, A: {url: u}, c: {url: u}}", body="\u0130 \u8a31")
    expected = contenox_render.load().files()
    for seed, locale in (("1", "C"), ("2", "tr_TR.UTF-8")):
        env = os.environ | {"PYTHONHASHSEED": seed, "LC_ALL": locale, "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        assert ws.spawn("--out", seed, env=env).code == 0
        assert {name: (ws.root / seed / name).read_bytes() for name in names(ws.root / seed)} == expected


def test_400_messy_declarations_give_short_output(ws):
    messes = ["tools: Read, Grep, Glob", "color: a: b", "tools: Task", "permissionMode: odd", 'tools: "*, !webtools"']
    for number in range(400):
        ws.agent(f"a{number}", messes[number % 5], path=f".claude/agents/a{number}.md")
    result = ws.run()
    assert result.code == 0
    assert len(list(ws.generated.glob("chain-agent-*"))) == 240
    assert len((result.out + result.err).splitlines()) <= 40
    assert "160 tool names dropped" in result.err


def test_the_summary_names_the_workspaces_files_first_then_homes(ws):
    ws.config("[envelopes.zulu]")
    ws.write("~/.contenox/agents.toml", "[envelopes.yankee]")
    assert [line.split("-")[-1] for line in ws.run().out.splitlines()[1:4]] == ["zulu.json", "yankee.json", "acpx.json"]


def test_drift_does_not_show_the_value_of_a_key_that_names_a_secret(ws):
    config = "envelopes.e.always_deny = [{{ tools = 'a', when_key = '{}', when_op = 'eq', when_value = '{}' }}]"
    ws.config(config.format("api_key", "plainword"))
    ws.run()
    ws.config(config.format("title", "harmless"))
    out = ws.run("--check").out
    assert ("plainword" in out, "harmless" in out) == (False, True)
