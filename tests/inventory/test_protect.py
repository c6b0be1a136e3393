import json

import pytest

import contenox_render
from contenox_render.model.axes import READ_TOOLS
from support import CONFIG, deny_rule


def declare(ws, path):
    text = f'schema_version = 2\nname = "tool"\ndisplay_name = "Tool"\n[secrets.file]\npath = {json.dumps(path)}\n'
    ws.write("~/.agentcookie/manifests/tool.toml", text)


def lint_codes(ws):
    return {each["code"] for each in ws.run("lint", "--format", "json").json["findings"]}


def protect(ws):
    result = ws.run("protect")
    config = ws.root / CONFIG
    ws.write(CONFIG, (config.read_text() if config.exists() else "") + result.out)
    return result


def readable(ws, path):
    """The policies under which some file tool may read the path, in either reading."""
    workspaces = [contenox_render.load(ws.root, as_runtime=each) for each in (False, True)]
    return {
        name
        for workspace in workspaces
        for name in workspace.files()
        if name.startswith("hitl-")
        and any(workspace.policy(name).decide(*tool, {"path": path}).action == "allow" for tool in READ_TOOLS)
    }


@pytest.mark.parametrize("name", ["auth.env", "a[1]*?.txt", "{a,b}.txt", "x**y", "star*", "back\\slash", 'q"\n#'])
def test_from_a_manifest_to_a_denied_call(ws, name):
    ws.config('[envelopes.open]\ndefault_action = "allow"')
    ws.agent()
    declare(ws, f"~/.tool/{name}")
    secret = f"{ws.home}/.tool/{name}"
    assert {"hitl-policy-open.json", "hitl-policy-helper.json"} <= readable(ws, secret)
    assert lint_codes(ws) == {"exposed-secret"}

    result = protect(ws)
    assert result.code == 0
    assert str(ws.home) not in result.out
    assert not readable(ws, secret) | readable(ws, f"{secret}/a/b") | readable(ws, f"/Users/other/.tool/{name}")
    assert readable(ws, f"{ws.home}/.tool/other")
    assert lint_codes(ws) <= {"deny-bypass"}
    assert ws.run("protect").out == ""


def test_the_shipped_denies_that_the_runtime_would_drop_are_restated(ws):
    declare(ws, "~/.tool/auth")
    protect(ws)
    policy = contenox_render.load(ws.root, as_runtime=True).policy("default")
    assert policy.decide("local_fs", "read_file", {"path": ".netrc"}).action == "deny"
    assert ws.run("--strict").code == 0


def test_the_denies_in_home_are_neither_copied_nor_dropped(ws):
    ws.write("~/.contenox/agents.toml", f"[envelopes.read_only]\nalways_deny = [{deny_rule('**/hr/**')}]")
    declare(ws, "~/.tool/auth")
    result = ws.run("protect", "--write")
    assert (result.code, "read_only takes its denies from ~/" in result.err) == (1, True)
    assert "hr/" not in (ws.root / CONFIG).read_text()
    policy = contenox_render.load(ws.root, as_runtime=True).policy("default")
    paths = "hr/pay", f"{ws.home}/.tool/auth"
    assert [policy.decide("local_fs", "read_file", {"path": path}).action for path in paths] == ["deny"] * 2


def test_bus_folders_and_cookie_agents_config(ws):
    ws.write("~/.agentcookie/secrets/old/values.env", "KEY=hunter2")
    ws.write(".cookie-agent/config.toml", '[providers.p]\nsource = "models_dev"\napi_key = "hunter2"')
    said = ws.run("lint").out + "".join(protect(ws)[1:])
    assert "hunter2" not in said
    assert not readable(ws, f"{ws.home}/.agentcookie/secrets/old/values.env") | readable(
        ws, ".cookie-agent/config.toml"
    )


def test_it_says_where_the_shell_still_reaches(ws):
    declare(ws, "~/.tool/auth")
    assert "Under default, `cat` runs unasked" in ws.run("protect").err
    ws.config('[envelopes.default.shell]\nprefix_allowlist = ["ls"]')
    assert "unasked" not in ws.run("protect").err


def test_a_list_written_inline_needs_write_and_the_rest_can_be_appended(ws):
    ws.config(f'[envelopes.e]\nfiles.read = "allow"\nalways_deny = [{deny_rule("**/hr")}]')
    declare(ws, "~/.tool/auth")
    result = protect(ws)
    assert result.code == 1
    assert "envelopes.e.always_deny is written inline" in result.err
    assert readable(ws, f"{ws.home}/.tool/auth") == {"hitl-policy-e.json"}
    assert ws.run("protect", "--write").code == 0
    assert not readable(ws, f"{ws.home}/.tool/auth")


def test_with_nothing_exposed_it_prints_nothing_and_says_so(ws):
    result = ws.run("protect")
    assert (result.code, result.out) == (0, "")
    assert "Nothing to protect" in result.err
