import subprocess
import sys

import pytest

from contenox_render.inventory.secrets import declared_secrets

CONFIG = ".cookie-agent/config.toml"
WITH_KEY = '[providers.p]\nsource = "models_dev"\napi_key = "planted"\n'


def manifest(name, path):
    return f'schema_version = 2\nname = "{name}"\ndisplay_name = "X"\n[secrets.file]\npath = "{path}"\n'


def find(ws, *extra_folders, home=True):
    secrets, warnings = declared_secrets(ws.project(use_home=home), extra_folders)
    assert all(secret.origin.source.private for secret in secrets)
    assert all((each.severity, each.code) == ("warning", "unreadable-inventory") for each in warnings)
    assert not any("planted" in each.message + each.help for each in warnings)
    return secrets, warnings


def test_each_path_comes_once_with_its_declaration(ws):
    ws.write("~/.agentcookie/manifests/a.toml", manifest("a", "~bo/env"))
    ws.write("more/b.toml", manifest("b", "~bo/env"))
    ws.write("~/.agentcookie/secrets/old/x", "")
    ws.write("~/printing-press/library/t/.printing-press.json", '{\n"cli_name": "t"}')
    ws.write(CONFIG, WITH_KEY)
    secrets, warnings = find(ws, "more")
    assert [(each.path, each.origin.place(), each.declared_by) for each in secrets] == [
        (f"{ws.home}/.agentcookie/secrets/old", "~/.agentcookie/secrets/old", 'agentcookie project "old"'),
        (
            f"{ws.home}/.config/t/config.toml",
            "~/printing-press/library/t/.printing-press.json:2",
            'agentcookie project "t"',
        ),
        (f"{ws.root}/{CONFIG}", f"{CONFIG}:3", "cookie-agent's config"),
        ("~bo/env", "~/.agentcookie/manifests/a.toml:5", 'agentcookie project "a"'),
    ]
    assert [each.is_folder for each in secrets] == [True, False, False, False]
    assert warnings == []


def test_files_and_variables_come_from_the_project(ws):
    text = WITH_KEY + 'base_url = "${env:ADDRESS}"'
    project = ws.project(environment={"ADDRESS": "https://example.test"})
    secrets, warnings = declared_secrets(project.with_files({str(ws.root / CONFIG): text.encode()}))
    assert ([each.path for each in secrets], warnings) == ([str(ws.root / CONFIG)], [])


@pytest.mark.parametrize(
    "arguments",
    ['"--header", "Authorization: Bearer planted"', '"X-Api-Key: planted"', '"-u", "bo:planted"', '"Bearer planted1"'],
)
def test_a_credential_among_a_servers_arguments_marks_its_file(ws, arguments):
    path = ws.write(CONFIG, f'[mcp.servers.docs]\ncommand = "npx"\nargs = [{arguments}]\n')
    assert [each.path for each in find(ws)[0]] == [str(path)]
    assert (
        ws.run("cookie-agent", "config", "--format", "json").json["config"]["mcp"]["servers"]["docs"]["args"][-1]
        == "<redacted>"
    )


def test_with_no_home_only_the_workspace_is_read(ws, machine_root):
    (machine_root / "a.toml").write_text(manifest("a", "/a"))
    ws.write("~/.agentcookie/manifests/b.toml", manifest("b", "/b"))
    ws.write(f"~/{CONFIG}", WITH_KEY)
    ws.write(CONFIG, WITH_KEY)
    ws.write("more/c.toml", manifest("c", "~//c"))
    assert [each.path for each in find(ws, "more", home=False)[0]] == [f"{ws.root}/{CONFIG}", "~/c"]


def test_a_skipped_manifest_gives_its_paths_and_one_warning(ws):
    ws.write("more/a.toml", manifest("A", "/a").replace("= 2", "= 9"))
    ws.write("more/b.toml", manifest("same", "/b"))
    ws.write("more/c.toml", manifest("same", "/c"))
    ws.write("more/d.toml", "KEY=planted")
    secrets, warnings = find(ws, "more")
    assert [each.path for each in secrets] == ["/a", "/b", "/c"]
    assert [each.origin.source.label for each in warnings] == [f"more/{name}.toml" for name in "abcd"]
    assert all("cannot tell everything" in each.message for each in warnings)


@pytest.mark.parametrize(
    ("text", "is_secret"),
    [
        (WITH_KEY + "odd = 2020-01-01", True),
        (WITH_KEY + "[approval]\ntimeout_ms = 0", True),
        (WITH_KEY.replace("api_key", "apikey"), True),
        (WITH_KEY.replace("providers", "provider"), True),
        (WITH_KEY.replace("planted", "planted$x${env:A}"), True),
        ('[mcp.s]\nargs = ["--token", "planted"]', True),
        ('providers.p.endpoint = "https://bo:planted@h"', True),
        (WITH_KEY[:-2], True),
        (WITH_KEY.encode("utf-16"), True),
        (WITH_KEY.replace("planted", "${env:SURELY_NOT_SET}"), False),
        ('server.port = "80"', False),
    ],
)
def test_a_typo_does_not_hide_a_credential_file(ws, text, is_secret):
    path = ws.write(CONFIG, text)
    secrets, (warning,) = find(ws)
    assert [each.path for each in secrets] == [str(path)] * is_secret
    assert warning.origin.source.path == str(path)


def test_an_invalid_file_does_not_hide_the_other(ws):
    ws.write(f"~/{CONFIG}", "odd = 1")
    path = ws.write(CONFIG, WITH_KEY)
    secrets, warnings = find(ws)
    assert ([each.path for each in secrets], len(warnings)) == ([str(path)], 1)


def test_a_render_imports_neither_format(ws):
    code = "import sys; from contenox_render.cli.main import main; main([]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "contenox_render.emit" in modules
    assert "contenox_render.inventory" not in modules


def test_lint_loads_no_reader_where_there_is_nothing_to_read(ws):
    code = "import sys; from contenox_render.cli.main import main; main(['lint']); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "inventory.secrets" in modules
    assert "agentcookie.manifest" not in modules
    assert "cookie_agent.tables" not in modules
