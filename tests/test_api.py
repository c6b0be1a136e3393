import pickle
from pathlib import Path

import pytest

import contenox_render
from contenox_render import Decision, InvalidInput
from support import contents


def test_files_are_what_a_render_writes_and_nothing_is_written(ws):
    ws.agent()
    files = contenox_render.load().files()
    assert list(files) == sorted(files)
    assert not ws.generated.exists()
    ws.run()
    assert files == {name: data for name, data in contents(ws.generated).items() if name[0] != "."}


def test_warnings_and_refusals_are_data_and_never_printed(ws, capfd):
    ws.config("\ufeff")
    path = ws.agent(fields="posture: none")
    bom, refusal = sorted(contenox_render.load().diagnostics, key=lambda each: each.line)
    assert (bom.severity, bom.code) == ("warning", "byte-order-mark")
    assert (refusal.severity, refusal.file, refusal.line, refusal.column) == ("error", str(path), 4, 10)
    assert capfd.readouterr() == ("", "")


def test_bad_input_raises_every_error_and_prints_none(ws, capfd):
    path = ws.config("version = 2\nchains = 1")
    with pytest.raises(InvalidInput) as raised:
        contenox_render.load()
    assert [each.code for each in raised.value.diagnostics] == ["bad-value", "unknown-key"]
    assert str(raised.value).startswith(f"{path}:1:11: error: ")
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics == raised.value.diagnostics
    assert capfd.readouterr() == ("", "")


@pytest.mark.usefixtures("ws")
@pytest.mark.parametrize(
    ("call", "code"),
    [
        (lambda: contenox_render.load("nowhere"), "usage"),
        (lambda: contenox_render.load(defaults="nowhere.toml"), "unreadable"),
        (lambda: contenox_render.load().policy("nobody"), "unknown-name"),
        (lambda: contenox_render.load_policy("nowhere.json"), "unreadable"),
    ],
)
def test_every_failure_is_invalid_input(call, code):
    with pytest.raises(InvalidInput) as raised:
        call()
    assert [each.code for each in raised.value.diagnostics] == [code]


@pytest.mark.usefixtures("ws")
def test_a_decision_names_its_rule():
    policy = contenox_render.load().policy("oracle")
    assert policy.decide("oracle", "rule") == Decision(action="allow", rule=1, certain=True)
    assert policy.decide("jira", "close") == Decision(action="deny", rule=None, certain=True)


def test_a_hand_written_policy_wins(ws):
    ws.write(".contenox/hitl-policy-strict.json", '{"version": 1, "default_action": "allow", "rules": []}')
    assert contenox_render.load().policy("strict").decide("jira", "close").action == "allow"


def test_each_load_reads_the_files_again(ws):
    ws.config("[envelopes.x]")
    first = contenox_render.load()
    ws.config("[envelopes.y]")
    assert contenox_render.load().files().keys() ^ first.files().keys() == {"hitl-policy-x.json", "hitl-policy-y.json"}


def test_only_the_public_names_load():
    assert [getattr(contenox_render, name).__name__ for name in contenox_render.__all__] == contenox_render.__all__
    assert not hasattr(contenox_render, "Build")


@pytest.mark.parametrize(
    ("method", "arguments", "argv"),
    [
        ("list", (), ()),
        ("show", ("helper",), ("helper",)),
        ("explain", ("e", "local_fs", "read_file", {"path": ".env"}), ("e", "local_fs.read_file", "path=.env")),
        ("test", (), ()),
        ("lint", (), ()),
        ("diff", ("e", "default"), ("e", "default")),
        ("diff", (Path("p.json"), "e"), ("./p.json", "e")),
        ("audit", (), ()),
        ("status", ("e",), ("e",)),
    ],
)
def test_a_report_is_what_the_command_prints(ws, capfd, method, arguments, argv):
    token = "ghp_" + "a1B2c3D4e5" * 4
    ws.config(
        f"""
        [envelopes.e]
        files.read = {{ grant = "allow", deny_paths = [".env"] }}
        shell = {{ grant = "deny", prefix_allowlist = ["curl -H Authorization:{token}"] }}
        """
    )
    ws.agent(fields="tools: Read, Grep")
    ws.write("p.json", '{"default_action": "deny"}')
    ws.write(".contenox/policy-tests.toml", '[[invariant]]\npolicy = "e"\nability = "network"\nat_most = "deny"')
    report = getattr(contenox_render.load(), method)(*arguments)
    assert capfd.readouterr() == ("", "")
    printed = ws.run(method, *argv, "--format", "json")
    assert (report.to_json(), report.ok) == (printed.json, printed.code == 0)
    assert token not in f"{report.to_json()} {report}"


def test_replay_takes_a_file_of_calls(ws):
    ws.write("calls.jsonl", '{"tools": "local_fs", "tool": "read_file", "args": {"path": ".env"}}\n')
    report = contenox_render.load().replay("default", calls=Path("calls.jsonl"))
    assert report.to_json() == ws.run("replay", "default", "--calls", "calls.jsonl", "--format", "json").json


def test_an_operation_raises_the_public_error(ws):
    workspace = contenox_render.load()
    for attempt in (workspace.test, lambda: workspace.show("nobody"), lambda: workspace.audit(read="~/x")):
        with pytest.raises(InvalidInput):
            attempt()


def test_a_proof_can_name_its_runtime(ws):
    ws.config('[envelopes.e]\ndefault_action = "deny"\nshell = { grant = "deny", prefix_allowlist = ["rg"] }')
    workspace = contenox_render.load()
    assert workspace.audit("e").actions["e"]["read-secrets"] == "deny"  # contenox's own list of commands lacks rg.
    assert workspace.audit("e", runtimes="claude-code").actions["e"]["read-secrets"] == "allow"
    with pytest.raises(contenox_render.InvalidInput, match='"claude" is not a runtime'):
        workspace.test(runtimes=["claude"])


def test_a_baseline_is_a_folder_from_the_start(ws):
    ws.config('[envelopes.e]\nshell = "allow"')
    ws.write("../company/.contenox/policy-tests.toml", '[[test]]\npolicy = "*"\nrun = "ls"\nexpect = "deny"')
    report = contenox_render.load().test(baseline="../company")
    assert (report.ok, report.failed) == (False, 1)
