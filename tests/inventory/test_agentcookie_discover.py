import json
import os
from hashlib import sha256

import pytest

from contenox_render.files import disk

OWN = "~/.agentcookie/manifests"


def manifest(name, path=None):
    return f'schema_version = 2\nname = "{name}"\ndisplay_name = "X"\nsecrets.file.path = "{path or "~/" + name}"\n'


def tool(ws, folder, document):
    text = document if isinstance(document, str) else json.dumps(document)
    return ws.write(f"~/printing-press/library/{folder}/.printing-press.json", text)


def discover(ws, *options):
    result = ws.run("agentcookie", "discover", "--format", "json", *options)
    assert result.code == 0
    return result


def names(result):
    return {project["name"]: project["source"] for project in result.json["projects"]}


def hashed(name, path):
    return f"{name}-{sha256(str(path).encode()).hexdigest()[:6]}"


def test_every_root_is_scanned(ws, machine_root):
    (machine_root / "x.toml").write_text(manifest("d"))
    ws.write(f"{OWN}/.x.toml", manifest("f"))
    ws.write("~/.config/agentcookie/manifests/x.toml", manifest("e"))
    tool(ws, "x", {"cli_name": "c"})
    ws.write("more/x.toml", manifest("b"))
    ws.write("~/.agentcookie/secrets/a/secrets.env", "")
    for passed_over in (f"{OWN}/x.TOML", f"{OWN}/sub.toml/x.toml", "x.toml", "~/.agentcookie/secrets/-a/x"):
        ws.write(passed_over, manifest("z"))
    result = discover(ws, "--add-path", "./more//", "--add-path", "x.toml", "--add-path", "gone")
    assert [(project["name"], project["tier"]) for project in result.json["projects"]] == [
        ("a", "legacy-v1"),
        ("b", "explicit-manifest"),
        ("c", "pp-cli-derived"),
        *((name, "explicit-manifest") for name in "def"),
    ]
    assert names(result)["b"] == f"{ws.root}/more/x.toml"
    assert (result.json["skipped"], result.err) == ([], "")


def test_a_folder_reached_through_a_link_is_scanned_once(ws):
    path = ws.write(f"{OWN}/x.toml", manifest("a"))
    (ws.root / "link").symlink_to(path.parent)
    assert names(discover(ws, "--add-path", "link")) == {"a": str(path)}


def test_links_are_neither_tools_nor_bus_folders(ws):
    folder = ws.write("real/.printing-press.json", '{"cli_name": "a"}').parent
    for root in ("printing-press/library", ".agentcookie/secrets"):
        (ws.home / root).mkdir(parents=True)
        (ws.home / root / "a").symlink_to(folder)
    assert discover(ws).json == {"projects": [], "skipped": []}


def test_what_cannot_be_read_is_skipped_on_one_line_each(ws):
    folder = ws.write(f"{OWN}/c.toml", "\nKEY=planted-value").parent
    (folder / "a.toml").symlink_to("gone")
    os.mkfifo(folder / "b.toml")
    result = discover(ws)
    assert [each["source"] for each in result.json["skipped"]] == [f"{folder}/{name}.toml" for name in "abc"]
    detail = 'invalid TOML: text needs quotes, as in key = "value" at line 2, column 5'
    assert result.err.splitlines()[2:] == [f"{folder}/c.toml: skipped: {detail}"]
    assert "planted" not in result.out + result.err


def test_an_invalid_manifest_holds_no_name_but_keeps_its_good_paths(ws):
    items = 'files = [{source = "/a", target = "/b"}, 7, {source = "../c", target = "d"}, {source = 1, target = ""}]'
    ws.write(f"{OWN}/bad.toml", manifest("a", "~/first") + "made = 2020-01-01\n" + items)
    ws.write(f"{OWN}/brackets.toml", '[files]\nsource = "/e"')
    good = ws.write(f"{OWN}/good.toml", manifest("a"))
    result = discover(ws)
    bad, brackets = result.json["skipped"]
    assert names(result) == {"a": str(good)}
    assert bad["secret_paths"] == ["/a", f"{ws.home}/.agentcookie/d", f"{ws.home}/first"]
    assert "files[0].key is missing" in bad["detail"]
    assert brackets["secret_paths"] == ["/e"]


def test_manifests_that_share_a_name_free_it(ws):
    paths = [ws.write(f"{OWN}/{file}.toml", manifest("a", f"/{file}")) for file in "xyz"]
    derived = tool(ws, "t", {"cli_name": "a"})
    result = discover(ws)
    assert names(result) == {"a": str(derived)}
    for skipped, file in zip(result.json["skipped"], "xyz", strict=True):
        assert (skipped["reason"], skipped["secret_paths"]) == ("name_collision", [f"/{file}"])
        assert all(str(path) in skipped["detail"] for path in paths)


def test_derived_names_give_way_in_order_of_path(ws):
    explicit = ws.write(f"{OWN}/x.toml", manifest("a"))
    second, first = (tool(ws, folder, {"cli_name": "a"}) for folder in ("t", "t-2"))  # "-" sorts before "/".
    third, fourth = (tool(ws, folder, {"cli_name": "b"}) for folder in "uv")
    ws.write("~/.agentcookie/secrets/a-pp/x", "")
    result = discover(ws)
    wanted = {"a": explicit, "a-pp": first, hashed("a", second): second, "b": third, hashed("b", fourth): fourth}
    assert names(result) == {name: str(path) for name, path in wanted.items()}
    renamed = next(project for project in result.json["projects"] if project["name"] == "a-pp")
    assert renamed["secret_paths"] == [f"{ws.home}/.agentcookie/secrets/a-pp", f"{ws.home}/.config/a/config.toml"]
    assert (renamed["manifest"]["name"], renamed["manifest"]["secret_paths"]) == ("a", renamed["secret_paths"][1:])


@pytest.mark.parametrize(
    ("specs", "keys"),
    [
        (None, {"PLAIN": True}),
        ([], {"PLAIN": True}),
        ([{"name": "no good"}], {}),
        (
            [{"name": "A", "sensitive": True}, {"name": "A", "sensitive": None}, {"name": "B", "sensitive": True}, {}],
            {"A": False, "B": True},
        ),
    ],
)
def test_a_tool_becomes_a_manifest(ws, specs, keys):
    described = {"display_name": "", "description": "d" * 300, "schema_version": 2**70, "odd": [1.5], "api_name": None}
    tool(ws, "t", {"cli_name": "a", "auth_env_vars": ["PLAIN", "A\n", None], "auth_env_var_specs": specs, **described})
    result = discover(ws)
    derived = result.json["projects"][0]["manifest"]
    assert (derived["display_name"], derived["description"], derived["project_kind"]) == ("a", "d" * 300, "cli")
    assert (derived["sync"], result.err) == ({"default": False, "keys": keys}, "")


@pytest.mark.parametrize(
    ("text", "detail"),
    [
        ("[]", "not a JSON object"),
        ("{", "invalid JSON at line 1"),
        ("[" * 100_000, "nested more than 32 deep"),
        ('{"cli_name": "a", "odd": NaN}', "number"),
        ('{"cli_name": null}', "cli_name is missing"),
        ('{"cli_name": "\\ud800"}', "is not a slug"),
        ('{"cli_name": "a", "schema_version": 1.0}', "schema_version must be an integer"),
        ('{"cli_name": "a", "api_name": 1}', "api_name must be a string"),
        ('{"cli_name": "a", "auth_env_vars": "A"}', "auth_env_vars must be a list"),
        ('{"cli_name": "a", "auth_env_var_specs": [{"required": 1}]}', "auth_env_var_specs[0].required"),
    ],
    ids=lambda value: value[-30:],
)
def test_invalid_metadata_is_skipped(ws, text, detail):
    tool(ws, "t", text)
    (skipped,) = discover(ws).json["skipped"]
    assert detail in skipped["detail"]
    assert (skipped["reason"], skipped["secret_paths"]) == ("invalid", [])


def test_no_secret_is_opened(ws, monkeypatch):
    path = ws.write(f"{OWN}/x.toml", manifest("a"))
    ws.write("~/a", "KEY=value")
    bus = ws.write("~/.agentcookie/secrets/a/config.toml", "").parent
    opened, read_file = [], disk.read_file
    monkeypatch.setattr(disk, "read_file", lambda path, limit: opened.append(path) or read_file(path, limit))
    assert discover(ws, "--add-path", bus).json["skipped"] == []
    assert opened == [str(path)]


def test_text_lists_projects_and_skipped_files(ws):
    assert ws.run("agentcookie", "discover").out == "No agentcookie project was found.\n"
    good, bad = ws.write(f"{OWN}/x.toml", manifest("a")), ws.write(f"{OWN}/y.toml", "")
    assert [line.split() for line in ws.run("agentcookie", "discover").out.splitlines()[1:]] == [
        ["a", "explicit-manifest", str(good), f"{ws.home}/a"],
        ["(skipped)", "invalid", str(bad), "-"],
    ]
