def test_default_fits_about_one_screen_and_places_every_rule(ws):
    assert len(ws.run("show", "default").out.splitlines()) <= 45
    rules = ws.run("show", "default", "--format", "json").json["rules"]
    assert all(rule.pop("source")["line"] for rule in rules)
    assert rules == ws.policy("default")["rules"]


def test_an_envelope(ws, snapshot):
    ws.write("~/.contenox/agents.toml", '[envelopes.base]\nfiles.write = "deny"\ncompute.max_tokens = 500')
    ws.config("""
        [envelopes.x]
        extends = "base"
        description = "An example."
        network.read = "deny"
        tools."jira.*" = { grant = "approve", timeout = "90s", on_timeout = "deny" }
        files.read = { grant = "allow", deny_paths = ["**/.env"] }
        [envelopes.x.shell]
        grant = "deny"
        prefix_allowlist = ["go test", "ls"]
    """)
    assert ws.run("show", "x", "--as-runtime").out == snapshot


def test_an_agents_settings_are_those_in_effect_with_their_files(ws):
    ws.write("~/.contenox/agents.toml", "[chain]\nrecovery_rounds = 4")
    ws.config('models.small = "ollama:tiny"\n[agents.helper]\nchain.main_rounds = 5\nrouting.pin_model = true')
    ws.agent(fields="tools: Read\neffort: low\nmodel: small")
    settings = ws.run("show", "helper", "--format", "json").json["agent"]["settings"]
    found = {key: (each["value"], each["source"]["file"]) for key, each in settings.items()}
    assert found["chain.token_limit"] == (131072, "shipped/agents.toml")
    assert found["chain.recovery_rounds"] == (4, "~/.contenox/agents.toml")
    assert found["chain.main_rounds"] == (5, ".contenox/agents.toml")
    assert found["chain.think"] == ("low", ".contenox/agents/helper.md")
    assert found["routing.model"] == ("tiny", ".contenox/agents/helper.md")
    assert found["routing.provider"] == ("ollama", ".contenox/agents/helper.md")
    assert not [key for key in found if "local_shell" in key]


def test_an_agents_notes_are_shown_and_its_credentials_are_not(ws):
    ws.config('[tools_policies.jira]\n_api_key = "hunter2"\n_url = "https://me:hunter2@example.com"')
    ws.agent(fields="color: red")
    for options in ([], ["--format", "json"]):
        out = ws.run("show", "helper", *options).out
        assert "is not used" in out
        assert "_api_key" in out
        assert "hunter2" not in out


def test_a_shadowed_policy_is_said_not_to_be_in_force(ws):
    ws.write(".contenox/hitl-policy-strict.json", "{}")
    assert "Not in force: the hand-written .contenox/hitl-policy-strict.json" in ws.run("show", "strict").out


def test_a_hand_written_file_by_name_or_path(ws, snapshot):
    rule = '{"tools": "jira", "tool": "close", "action": "deny"}'
    path = ".contenox/hitl-policy-own.json"
    ws.write(path, f'{{"version": 1, "default_action": "allow", "rules": [\n{rule}\n]}}')
    assert ws.run("show", "own").out == ws.run("show", path).out == snapshot


def test_an_unknown_name_gets_a_suggestion(ws):
    result = ws.run("show", "defualt")
    assert (result.code, result.out) == (2, "")
    assert 'did you mean "default"?' in result.err


def test_an_inherited_sandbox_is_shown_with_its_lines(ws):
    ws.config('[envelopes.e]\nextends = "auto_edit"\n[sandbox.auto_edit]\nhosts = ["pypi.org", "a.test"]')
    assert ws.run("show", "e").out.endswith(
        "sandbox  .contenox/agents.toml:3  commands are confined, by [sandbox.auto_edit]\n"
        "  hosts  .contenox/agents.toml:4  pypi.org, a.test\n"
    )
    shown = ws.run("show", "e", "--format", "json").json["sandbox"]
    assert (shown["envelope"], shown["hosts"], shown["env"]) == ("auto_edit", ["pypi.org", "a.test"], [])
    assert "sandbox" not in ws.run("show", "default", "--format", "json").json


def test_an_installed_name_stands_for_what_is_enforced(ws):
    """It is the name that contenox prints in a refusal."""
    ws.config('[envelopes.e]\nshell = "deny"')
    name = ws.run("install", "e").out.strip()
    assert ws.run("show", name).out == ws.run("show", "e").out
    ws.config('[envelopes.e]\nshell = "allow"')
    assert ws.run("explain", name, "--run", "ls", "--format", "json").json["action"] == "deny"
