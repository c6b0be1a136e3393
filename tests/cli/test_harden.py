import json
from collections import Counter
from random import Random

import pytest

import contenox_render
from support import CONFIG, contents

CLOSED = ("approve", "deny")
OTHERS = ("write-files", "run-anything", "network")
ORDINARY = [
    ("local_fs", "read_file", {"path": "src/main.py"}),
    ("local_fs", "write_file", {"path": "src/main.py"}),
    ("native-fs-browse", "grep", {"path": ".", "pattern": "x"}),
]


def actions(ws, *argv):
    policies = ws.run("audit", *argv, "--format", "json").json["policies"]
    return [answer["action"] for each in policies for key, answer in each["abilities"].items() if key not in OTHERS]


def findings(ws):
    return Counter(each["code"] for each in ws.run("lint", "--format", "json").json["findings"])


def ordinary(ws, name):

    return [contenox_render.load(ws.root).policy(name).decide(*call).action for call in ORDINARY]


def harden_and_check(ws, name, *argv):
    """All that `harden --write` promises."""
    ws.commit()
    before = findings(ws), ordinary(ws, name)
    result = ws.run("harden", name, *argv, "--write")
    assert result.code == 0, result.out + result.err
    assert set(actions(ws, name)) <= set(CLOSED)
    assert ws.run("diff", "--base", "HEAD").code == 0
    assert ws.run("test", "--strict").code == 0
    assert not findings(ws) - before[0], ws.run("lint").out
    assert ordinary(ws, name) == before[1]
    assert ws.run("harden", name, *argv).out.startswith("Nothing to change")
    return result


def random_envelope(chance):
    def some(*items):
        return json.dumps(chance.sample(items, chance.randint(1, 2)))

    def grant():
        return chance.choice(["allow", "allow", "approve", "deny"])

    paths, commands = ("**/ledger/**", "hr/**", "**/*.csv"), ("ls", "cat", "git log", "make check", "git frob")
    lines = [
        f'extends = "{chance.choice(["default", "auto_edit", "read_only", "acpx", "strict"])}"',
        f'default_action = "{grant()}"',
        f'files.read = {{ grant = "{grant()}", deny_paths = {some(*paths)} }}',
        chance.choice(
            [f'files.write = "{grant()}"', f'files.write = {{ grant = "allow", deny_paths = {some(*paths)} }}']
        ),
        f'shell = {{ grant = "{grant()}", prefix_allowlist = {some(*commands)} }}',
        f'tools."{chance.choice(["native-git", "native-jq.jq_query", "forge.*", "native-go"])}" = "{grant()}"',
        f'always_allow = [{{ tools = "{chance.choice(["forge", "native-jq"])}", tool = "*" }}]',
    ]
    return "\n".join(("[envelopes.e]", *(line for line in lines if chance.random() < 0.5), ""))


@pytest.mark.parametrize("seed", range(12))
def test_any_envelope_ends_closed_and_no_wider(ws, seed):
    ws.config(random_envelope(Random(seed)))
    harden_and_check(ws, "e")


@pytest.mark.parametrize("name", ["read_only", "auto_edit", "default", "acpx"])
def test_a_shipped_envelope_is_hardened_from_an_empty_workspace(ws, name):
    harden_and_check(ws, name)


def test_an_agent_is_hardened_through_its_posture_and_its_own_settings(ws):
    ws.agent(fields="posture: auto_edit")
    ws.config('[agents.helper.tools_policies.native-fs-browse]\n_denied_path_substrings = "build/"\n')
    harden_and_check(ws, "helper")
    assert "[envelopes.auto_edit.files.write]" in (ws.root / CONFIG).read_text()


def test_a_grant_on_every_tool_leaves_the_file_tools_as_they_were(ws):
    ws.config('[envelopes.e]\nextends = "auto_edit"\ntools."*" = "allow"\n')
    assert ws.run("harden", "e", "--write").code == 0
    assert ordinary(ws, "e") == ["allow"] * 3


def test_it_denies_where_asking_would_loosen_a_child(ws):
    ws.config('[envelopes.e]\ntools.native-jq = "allow"\n[envelopes.child]\nextends = "e"\ntools.native-jq = "deny"\n')
    harden_and_check(ws, "e")


def test_a_child_inherits_the_remedy_of_a_parent_that_is_hardened_too(ws):
    ws.config('[envelopes.dev]\nextends = "default"\n')
    assert ws.run("harden", "--write").code == 0
    assert (ws.root / CONFIG).read_text().count("prefix_allowlist") == 1


def test_protected_files_and_declared_secrets_are_closed(ws):
    manifest = 'schema_version = 2\nname = "ledger"\ndisplay_name = "L"\n[secrets.file]\npath = "~/.ledger/key.txt"\n'
    ws.write("~/.agentcookie/manifests/ledger.toml", manifest)
    harden_and_check(ws, "auto_edit", "--protect", "clients/**")
    for glob in ("clients/**", "**/.ledger/key.txt"):
        assert set(actions(ws, "auto_edit", "--read", glob, "--write", glob)) <= set(CLOSED)


def test_every_letter_case_is_closed_on_request(ws):
    assert ws.run("harden", "auto_edit", "--ignore-case", "--write").code == 0
    for option, path in (("--read", ".ENV"), ("--read", "a/.SsH/b/c"), ("--write", ".Contenox/agents.toml")):
        assert ws.run("explain", "auto_edit", option, path, "--format", "json").json["action"] in CLOSED
    assert ordinary(ws, "auto_edit") == ["allow"] * 3


def test_without_write_nothing_changes_and_the_vouch_shown_keeps_its_entry(ws):
    ws.config("")
    before = contents(ws.root / ".contenox")
    shown = ws.run("harden", "default").out
    assert contents(ws.root / ".contenox") == before
    (line,) = (line for line in shown.split("\n") if line.startswith('  "go test"'))
    ws.write(".contenox/policy-tests.toml", f"[effects.commands]\n{line}\n")
    harden_and_check(ws, "default")
    assert ws.run("explain", "default", "--run", "go test", "--format", "json").json["action"] == "allow"


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".contenox/hitl-policy-e.json", '{"default_action": "allow"}'),
        (CONFIG, '[envelopes.e]\nfiles.read = { grant = "allow", deny_paths = ["**/*.c"] }\n'),
    ],
)
def test_what_cannot_be_closed_is_listed_and_gets_no_invariant(ws, file, text):
    ws.write(file, text)
    result = ws.run("harden", "e", "--write")
    assert (result.code, "cannot be closed" in result.out) == (1, True)
    assert ws.run("test").code != 1
