import sys
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from contenox_render.cli.dispatch import dispatch
from contenox_render.inventory.agentcookie.check import check_manifest
from contenox_render.inventory.agentcookie.manifest import canonical_toml
from contenox_render.inventory.machine import Parsed
from contenox_render.model.origin import Source

PLANTED = "hunter2-planted"
HEAD = 'schema_version = 2\nname = "mill"\ndisplay_name = "Mill"\n'
SOURCE = 'secrets.file.path = "~/.mill/env"\n'
VALID = HEAD + SOURCE


def item(source="~/a", key="A", target="mill/a", more=""):
    return f'[[files]]\nsource = "{source}"\nkey = "{key}"\ntarget = "{target}"\n{more}\n'


def check(ws, text, *options):
    ws.write("m.toml", text)
    return ws.run("agentcookie", "check", "m.toml", *(options or ("--format", "json")))


def test_every_key_is_reported(ws):
    text = VALID + 'description = "Grinds"\nproject_kind = "skill"\nhomepage = "x y"\naliases.OUT = "IN"\n'
    result = check(ws, text + "sync.keys.DEBUG = false\n" + item(more='env = "A_PATH"\noptional = true'))
    assert (result.code, result.err) == (0, "")
    assert result.json == {
        "schema_version": 2,
        "name": "mill",
        "display_name": "Mill",
        "description": "Grinds",
        "project_kind": "skill",
        "homepage": "x y",
        "signed_by": None,
        "secrets_file": {"path": "~/.mill/env", "resolved": f"{ws.home}/.mill/env"},
        "sync": {"default": True, "keys": {"DEBUG": False}},
        "aliases": {"OUT": "IN"},
        "files": [
            {
                "source": "~/a",
                "key": "A",
                "target": "mill/a",
                "optional": True,
                "env": "A_PATH",
                "carried": False,
                "wire_keys": ["A", "_FILE_A", "_FILEENV_A"],
            }
        ],
        "secret_paths": [f"{ws.home}/.agentcookie/mill/a", f"{ws.home}/.mill/env", f"{ws.home}/a"],
    }


def test_an_empty_string_is_an_absent_one(ws):
    result = check(ws, HEAD + 'signed_by = ""\nproject_kind = ""\n' + item(more='env = ""'))
    assert result.err == ""
    assert (result.json["signed_by"], result.json["project_kind"], result.json["files"][0]["env"]) == (None,) * 3


@pytest.mark.parametrize(
    ("written", "resolved", "warning"),
    [
        ("~", "{home}", None),
        ("~/", "{home}", None),
        ("~//a/./b/", "{home}/a/b", None),
        ("{home}", "{home}", None),
        ("{home}//a/", "{home}//a/", None),
        ("{home}2/a", "{home}2/a", "outside-home"),
        ("~bo/a", "~bo/a", "relative-path"),
        ("$HOME/a", "$HOME/a", "relative-path"),
        ("./a//b", "./a//b", "relative-path"),
    ],
)
def test_only_a_home_path_is_resolved(ws, written, resolved, warning):
    written = written.format(home=ws.home)
    result = check(ws, HEAD + f'secrets.file.path = "{written}"')
    assert result.json["secret_paths"] == [resolved.format(home=ws.home)]
    if warning:
        assert f'secrets.file.path: "{written}"' in result.err
        assert f"[{warning}]" in result.err
    else:
        assert result.err == ""


def test_items_may_share_all_but_a_key(ws):
    result = check(ws, HEAD + item("/srv/a", "A", "~/t/") + item("/srv/a", "a", "~//t") + item("rel", "B", "~/t"))
    assert result.json["secret_paths"] == sorted(["/srv/a", "rel", f"{ws.home}/.agentcookie/~/t"])
    assert result.err.count("warning") == 1
    assert 'files[2].source: "rel"' in result.err


def test_the_opt_in_list_matches_whole_lines(ws):
    ws.write("~/.agentcookie/file-optin/mill.keys", b"\xff\n\t A \r\nB # too\n#C\nd\n")
    result = check(ws, HEAD + "".join(item(key=key, more="optional = true") for key in "ABCD") + item(key="E"))
    assert [each["carried"] for each in result.json["files"]] == [True, False, False, False, True]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (VALID.replace("= 2", "= 1"), "older per-tool sync file"),
        (VALID.replace("= 2", "= 3"), "newer reader"),
        (VALID.replace("= 2", "= 0x" + "f" * 5000), "newer reader"),
        (VALID.replace("= 2", "= 0"), "schema_version: there is no such version"),
        (VALID.replace("= 2", "= 2.0"), "schema_version must be an integer"),
        (VALID.replace("= 2", "= true"), "schema_version must be an integer"),
        (VALID.replace('"mill"', '"mill-"'), 'name: "mill-" is not a slug'),
        (VALID.replace('"mill"', '"mill\\n"'), 'name: "mill\\n" is not a slug'),
        (VALID.replace('"Mill"', '""'), "display_name is missing"),
        (VALID.replace("display_name", "displayName"), 'did you mean "display_name"'),
        (VALID.replace("Mill", "ü" * 201), "display_name has 201 characters"),
        (VALID + 'project_kind = "CLI"', 'project_kind: "CLI"'),
        (VALID + "homepage = 2020-01-01", "homepage must be a string"),
        (VALID + "sync.default = 1", "sync.default must be a boolean"),
        (VALID + 'sync.default = ""', "sync.default must be a boolean"),
        (VALID + f'sync.keys.TOKEN = "{PLANTED}"', "sync.keys.TOKEN must be a boolean"),
        (VALID + 'aliases.A = "1B"', 'aliases.A: "1B"'),
        (VALID + 'aliases.A = ""', 'aliases.A: ""'),
        (VALID + 'aliases.A-B = "B"', 'aliases.A-B: "A-B"'),
        (VALID + "secrets.command = {}", "secrets.command is reserved"),
        (VALID + f'secrets.token = "{PLANTED}"', "secrets.token is not a secret source"),
        (HEAD + "files = []\n[secrets]", "needs [secrets.file], a [[files]] item"),
        (HEAD + "[secrets.file]\n" + item(), "secrets.file.path is missing"),
        (HEAD + f'secrets.file = "{PLANTED}"', "secrets.file must be a table"),
        (HEAD + f'secrets.file = {{ path = "a..b", token = "{PLANTED}" }}', 'secrets.file.path: "a..b"'),
        (HEAD + item(source="x" * 150 + ".."), f'files[0].source: "{"x" * 150}.."'),
        (HEAD + item(target="a/../b"), 'files[0].target: "a/../b"'),
        (HEAD + item(target="/a"), 'files[0].target: "/a"'),
        (HEAD + item(key="9"), 'files[0].key: "9"'),
        (HEAD + item() + item(key=""), "files[1].key is missing"),
        (HEAD + item() + item(), 'files[1].key: "A" is already the key of files[0]'),
        (HEAD + item(more='optional = "true"'), "files[0].optional must be a boolean"),
        (f"TOKEN={PLANTED}", "m.toml:1:7: error: invalid TOML"),
        (f'["{PLANTED}"]\n["{PLANTED}"]', "invalid TOML"),
        (f'"{PLANTED}" = 1', "name is missing"),
        (VALID + "aliases = { A = 'B', }", "invalid TOML"),
        (VALID.replace("\n", "\r"), "LF or CRLF"),
        (f"```toml\n{VALID}```", "Markdown fence"),
        (VALID.replace('"Mill"', "\u201cMill\u201d"), "typographic quote"),
        (VALID.replace(" =", "\u00a0="), "U+00A0"),
        (VALID + "x = " + "[" * 5000, "more than 32 deep"),
        (VALID + "x = " + "9" * 5000, "64 bits"),
        (PLANTED.encode("utf-16"), "not UTF-8"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_an_error_names_its_key_and_quotes_no_line(ws, text, said):
    result = check(ws, text)
    assert (result.code, result.out) == (2, "")
    assert result.err.startswith("m.toml")
    assert said in result.err
    assert PLANTED not in result.err


def test_every_unsupported_source_is_named(ws):
    result = check(ws, HEAD + "[secrets.command]\n[secrets.keychain]\n[secrets.safe]\n")
    assert all(f"secrets.{kind}" in result.err for kind in ("command", "keychain", "safe"))


@pytest.mark.parametrize("value", [f'"{PLANTED}"', "2024-05-01", "nan", "[" + "0," * 5000 + "]"], ids=len)
def test_an_unknown_key_is_a_warning_whatever_it_holds(ws, value):
    keys = "".join(f"{key} = {value}\n" for key in ("odd", "secrets.file.odd", "sync.odd"))
    result = check(ws, VALID + keys + item(more=f"odd = {value}"))
    assert result.code == 0
    for key in ("odd", "secrets.file.odd", "sync.odd", "files[0].odd"):
        assert f"unknown key {key} is ignored" in result.err
    assert PLANTED not in result.out + result.err


def test_an_unknown_key_may_be_nested_deep(ws):
    assert check(ws, VALID + "odd = " + "{a=" * 100 + "1" + "}" * 100).code == 0


def test_a_signer_is_kept_with_a_warning(ws):
    result = check(ws, VALID + 'signed_by = "bo"')
    assert result.json["signed_by"] == "bo"
    assert "m.toml:5:13: warning: signed_by" in result.err


def test_a_file_saved_on_windows_reads_the_same(ws):
    assert check(ws, "\ufeff" + VALID.replace("\n", "\r\n")).json == check(ws, VALID).json


def test_a_bus_folder_is_not_read(ws):
    path = ws.write("~/.agentcookie/secrets/mill/manifest.toml", VALID)
    result = ws.run("agentcookie", "check", path)
    assert (result.code, result.out) == (2, "")
    assert "bus folder" in result.err


def test_text_is_a_table_that_a_terminal_cannot_act_on(ws):
    text = VALID.replace("Mill", "\\u001b[2J") + item(more="optional = true")
    rows = [" ".join(line.split()) for line in check(ws, text, "--format", "text").out.splitlines()]
    assert "display_name \\u001B[2J" in rows
    assert "files A: ~/a to mill/a (not opted in)" in rows
    assert f"secret paths {ws.home}/.agentcookie/mill/a" in rows


@pytest.mark.parametrize(
    "words",
    [
        "",
        "check",
        "check .",
        "check gone.toml",
        "discover m.toml",
        "fmt m.toml --add-path x",
        "fmt m.toml --format json",
    ],
)
def test_bad_usage_exits_2(ws, words):
    ws.write("m.toml", VALID)
    result = ws.run("agentcookie", *words.split())
    assert (result.code, result.out) == (2, "")


UNTIDY = r"""
files = [{ env = "Z_PATH", target = "z", key = "Z", source = "~//z" }, { source = "~/a", key = "A", target = "a" }]
aliases = { b = "K", B = "K" }  # a remark
sync.keys = { "a.b" = true, "" = false, Z-1 = true }
secrets.file.path = '~/x\y'
odd = 1
homepage = "h"
display_name = "\t\u007f\u001b\u0085\"é"
name = "mill"
schema_version = 2
"""
CANONICAL = """schema_version = 2
name = "mill"
display_name = "\\t\\u007F\\u001B\u0085\\"é"
homepage = "h"

[secrets.file]
path = "~/x\\\\y"

[sync]
default = true

[sync.keys]
"" = false
Z-1 = true
"a.b" = true

[aliases]
B = "K"
b = "K"

[[files]]
source = "~//z"
key = "Z"
target = "z"
optional = false
env = "Z_PATH"

[[files]]
source = "~/a"
key = "A"
target = "a"
optional = false
"""


def test_fmt_prints_the_canonical_form_and_leaves_the_file(ws):
    path = ws.write("m.toml", UNTIDY)
    result = ws.run("agentcookie", "fmt", "m.toml")
    assert result.out == CANONICAL
    assert "unknown key odd" in result.err
    assert path.read_text() == UNTIDY
    assert check(ws, UNTIDY).out == check(ws, CANONICAL).out
    assert ws.run("agentcookie", "fmt", "m.toml").out == CANONICAL


@pytest.mark.parametrize(("default", "ending"), [("true", '/env"\n'), ("false", "\n\n[sync]\ndefault = false\n")])
def test_fmt_writes_sync_only_where_it_matters(ws, default, ending):
    ws.write("m.toml", VALID + f"sync.default = {default}")
    assert ws.run("agentcookie", "fmt", "m.toml").out.endswith(ending)


def test_fmt_escapes_more_on_a_terminal(ws, monkeypatch, capsys):
    ws.write("m.toml", CANONICAL)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert dispatch(["agentcookie", "fmt", "m.toml"]) == 0
    assert capsys.readouterr().out == CANONICAL.replace("\u0085", "\\u0085")


@given(st.text(min_size=1, max_size=200), st.text())
def test_fmt_keeps_any_text(label, key):
    data = tomllib.loads(VALID) | {"display_name": label, "sync": {"default": True, "keys": {key: True}}}
    checked = check_manifest(Parsed(data, Source("m", "m", "workspace")).nodes(), "/home/me")
    assert tomllib.loads(canonical_toml(checked.manifest)) == data
