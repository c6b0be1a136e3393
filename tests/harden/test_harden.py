import json
from collections import Counter
from random import Random

import pytest

import contenox_render
from contenox_render.read import places
from support import CONFIG, REPOSITORY, contents

CLOSED = ("approve", "deny")
OTHERS = ("write-files", "run-anything", "network")
PATTERNS = [
    "native-git",
    "native-jq.jq_query",
    "forge.*",
    "native-go",
    "local_fs.sed",
    "local_shell",
    "native-fs-browse",
]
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


def random_envelope(chance, name="e", parent=None):
    def some(*items):
        return json.dumps(chance.sample(items, chance.randint(1, 2)))

    def grant():
        return chance.choice(["allow", "allow", "approve", "deny"])

    paths, commands = ("**/ledger/**", "staff/**", "**/*.csv"), ("ls", "cat", "git log", "make check", "git frob")
    lines = [
        f'default_action = "{grant()}"',
        f'files.read = {{ grant = "{grant()}", deny_paths = {some(*paths)} }}',
        chance.choice(
            [f'files.write = "{grant()}"', f'files.write = {{ grant = "allow", deny_paths = {some(*paths)} }}']
        ),
        f'shell = {{ grant = "{grant()}", prefix_allowlist = {some(*commands)} }}',
        f'tools."{chance.choice(PATTERNS)}" = "{grant()}"',
        f'always_allow = [{{ tools = "{chance.choice(["forge", "native-jq"])}", tool = "*" }}]',
    ]
    parent = parent or chance.choice(["default", "auto_edit", "read_only", "acpx", "strict", None, None, None])
    extends = [f'extends = "{parent}"'] if parent else []
    return "\n".join((f"[envelopes.{name}]", *extends, *(line for line in lines if chance.random() < 0.5), ""))


@pytest.mark.parametrize("seed", range(12))
def test_any_envelope_ends_closed_and_no_wider(ws, seed):
    chance = Random(seed)
    ws.config(random_envelope(chance) + (random_envelope(chance, "child", "e") if seed % 2 else ""))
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


@pytest.mark.parametrize("key", ["default_action", 'tools."*"'])
def test_a_child_with_a_stricter_grant_of_its_own_gains_no_file_tool(ws, key):
    ws.config(f'[envelopes.e]\n{key} = "allow"\n[envelopes.child]\nextends = "e"\n{key} = "deny"\n')
    assert ws.run("harden", "e", "--write").code == 0
    assert (ordinary(ws, "e"), ordinary(ws, "child")) == (["allow"] * 3, ["deny"] * 3)


def test_one_envelope_that_must_deny_leaves_the_others_asking(ws):
    ws.config('[envelopes.e]\nfiles.write = "allow"\ntools."local_fs.sed" = "deny"\n')
    assert ws.run("harden", "e", "auto_edit", "--write").code == 0
    decisions = (ws.run("explain", name, "--write", ".claude/x", "--format", "json") for name in ("e", "auto_edit"))
    assert [each.json["action"] for each in decisions] == ["deny", "approve"]


def test_with_no_name_it_also_takes_the_postures_that_it_edits(ws):
    ws.agent(fields="posture: auto_edit")
    assert ws.run("harden", "--write").code == 0
    assert ws.run("harden").out.startswith("Nothing to change")


def test_a_deny_by_an_absolute_path_is_closed_by_the_relative_one(ws):
    ws.config(f'[envelopes.e]\nfiles.read = {{ grant = "allow", deny_paths = ["{ws.root}/ledger/**"] }}\n')
    harden_and_check(ws, "e")
    assert actions(ws, "e", "--read", "ledger/**") == ["approve"]


def test_a_stored_test_that_the_edits_break_is_pointed_out(ws):
    ws.write(".contenox/policy-tests.toml", '[[test]]\npolicy = "default"\nrun = "cat a"\nexpect = "allow"\n')
    assert "policy-tests.toml:1" in ws.run("harden", "default").err


def test_too_many_patterns_are_refused(ws):
    globs = [f"**/{name}" + "{a,b}" * 11 for name in "xy"]
    ws.config(f'[envelopes.e]\nfiles.read = {{ grant = "allow", deny_paths = {globs} }}\n')
    result = ws.run("harden", "e")
    assert (result.code, "2,000 patterns" in result.err) == (2, True)


def test_a_glob_in_another_tools_manner_is_refused_or_warned_of(ws):
    assert ws.run("harden", "--protect", "!private").code == ws.run("audit", "--read", "!private").code == 2
    ws.write(".contenox/policy-tests.toml", '[[invariant]]\npolicy = "oracle"\nread = "!x"\nat_most = "deny"\n')
    assert (ws.run("test").code, ws.run("test", "--strict").code) == (0, 1)


def test_a_folder_with_a_short_name_is_closed_with_a_warning(ws):
    ws.config('[envelopes.e]\nfiles.read = { grant = "allow", deny_paths = ["**/hr/**"] }\n')
    assert 'holds "hr"' in harden_and_check(ws, "e").err


@pytest.mark.parametrize("line", ['shell = "allow"', 'tools.local_shell = "allow"'])
def test_an_open_shell_still_lists_files_unasked(ws, line):
    ws.config(f'[envelopes.e]\nextends = "default"\n{line}\n')
    harden_and_check(ws, "e")
    assert ws.run("explain", "e", "--run", "ls", "--format", "json").json["action"] == "allow"


@pytest.mark.parametrize("start", ["", '[tools_policies.native-fs-browse]\r\n_denied_path_substrings = "vendor"\r\n'])
def test_the_long_list_of_substrings_is_wrapped(ws, start):
    ws.write(CONFIG, start)
    harden_and_check(ws, "ask_always")
    assert max(map(len, (ws.root / CONFIG).read_text().splitlines())) <= 100


def test_a_vouch_keeps_an_entry_that_the_shell_tool_refuses(ws):
    ws.write(".contenox/policy-tests.toml", "[effects.commands]\npytest = []\n")
    assert ws.run("harden", "default", "--write").code == 0
    assert ws.run("explain", "default", "--run", "pytest", "--format", "json").json["action"] == "allow"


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


def action(ws, *argv):
    return ws.run("explain", *argv, "--format", "json").json["action"]


WRITER = """
[envelopes.e]
extends = "auto_edit"
shell = { grant = "approve", prefix_allowlist = ["ls", "git status"] }
tools.native-go = "allow"
"""


def test_routes_of_several_calls_are_closed_and_the_allowlist_stays(ws):
    ws.config(WRITER)
    harden_and_check(ws, "e")
    disguised = "command=/proc/self/cwd/ls /../../../../usr/bin/cat"
    assert action(ws, "e", "local_shell", disguised) == "deny"
    assert action(ws, "e", "--write", "r/HEAD") == action(ws, "e", "native-go.go_describe") == "approve"
    lines = ("ls src", "git status", "./gradlew test", ".venv/bin/pytest")
    assert [action(ws, "e", "--run", line) for line in lines] == ["allow", "allow", "approve", "approve"]


def test_a_command_stays_once_the_one_that_set_its_route_up_is_gone(ws):
    ws.config(
        '[envelopes.e]\nextends = "ask_always"\n'
        'shell = { grant = "approve", prefix_allowlist = ["git status", "make"] }'
    )
    report = ws.run("harden", "e", "--format", "json").json
    assert [each["what"] for each in report["withdrawn"]] == ["make"]


def test_linked_files_defaults_and_files_that_others_run_ask(ws):
    ws.write("policy/agents.toml", '[envelopes.e]\nextends = "auto_edit"\n')
    ws.write("policy/base.toml", (REPOSITORY / "shipped/agents.toml").read_text())
    (ws.root / ".contenox").mkdir()
    (ws.root / CONFIG).symlink_to("../policy/agents.toml")
    defaults = ("--defaults", "policy/base.toml")
    assert ws.run("harden", "e", *defaults, "--write").code == 0
    paths = ("policy/agents.toml", "policy/base.toml", ".husky/pre-push", ".envrc", "policy/notes.md")
    assert [action(ws, "e", *defaults, "--write", path) for path in paths] == ["approve"] * 4 + ["allow"]


def test_letter_case_follows_the_disk(ws, monkeypatch):
    monkeypatch.setattr(places, "ignores_case", lambda folder: True)
    assert ws.run("harden", "ask_always", "--write").code == ws.run("test").code == 0
    assert action(ws, "ask_always", "--read", ".ENV") == "approve"


def test_only_build_tools_and_unknown_commands_get_a_vouch(ws):
    ws.config(
        '[tools_policies.local_shell]\n_allowed_commands = "cat,git,make,frob,gofmt"\n[envelopes.e]\n'
        'shell = { grant = "deny", prefix_allowlist = ["cat", "git show", "gofmt -l", "make", "frob"] }'
    )
    withdrawn = ws.run("harden", "e", "--format", "json").json["withdrawn"]
    assert {each["what"] for each in withdrawn if each["vouch"]} == {"make", "frob"}


def test_a_policy_that_never_asks_gets_denies_and_its_parent_still_asks(ws):
    ws.config(
        '[envelopes.e]\nfiles.read = "allow"\nfiles.write = "allow"\n'
        '[envelopes.ci]\nextends = "e"\ndefault_action = "deny"'
    )
    ws.write(".contenox/policy-tests.toml", '[[invariant]]\npolicy = "ci"\nnever_asks = true')
    harden_and_check(ws, "e")
    assert [action(ws, name, "--read", ".env") for name in ("e", "ci")] == ["approve", "deny"]


def test_it_covers_each_export_and_in_chooses(ws):
    ws.config('[envelopes.e]\nextends = "ask_always"\nshell = { grant = "approve", prefix_allowlist = ["rg"] }')
    assert "rg" not in [each["what"] for each in ws.run("harden", "e", "--format", "json").json["withdrawn"]]
    assert "Checked for Copilot CLI." in ws.run("harden", "e", "--in", "copilot").out
    ws.run("export", "claude-code", "e", "--write")
    assert "Checked for contenox and Claude Code." in harden_and_check(ws, "e").out
    assert action(ws, "e", "--run", "rg x") == "approve"


def test_an_invariant_is_added_only_if_it_holds_wherever_test_checks_it(ws):
    assert ws.run("harden", "ask_always", "--in", "claude-code", "--write").code == 0
    assert ws.run("test").code == 0


COMMANDS = (
    '[envelopes.e]\nextends = "auto_edit"\nshell = { grant = "approve", prefix_allowlist = ["go test", "cat"] }\n'
)


def test_a_sandbox_keeps_the_commands_and_plain_harden_points_to_it(ws):
    ws.config(COMMANDS)
    assert "contenox-render harden e --sandbox" in "".join(ws.run("harden", "e").out.splitlines()[:3])
    harden_and_check(ws, "e", "--sandbox", "--protect", "**/payroll/**")
    assert action(ws, "e", "--run", "go test") == action(ws, "e", "--run", "cat a") == "allow"
    assert ws.run("explain", "e", "--read", "payroll/a", "--format", "json").json["refused_by"]


def test_a_sandbox_does_not_keep_a_command_that_shows_what_git_holds(ws):
    ws.config(COMMANDS + 'files.read = { grant = "allow", deny_paths = ["**/payroll/**"] }')
    ws.write("payroll/a.csv", "1")
    harden_and_check(ws, "e", "--sandbox")
    assert action(ws, "e", "--run", "go test") == "approve"


def test_a_sandbox_is_given_the_secrets_to_hide_even_if_the_file_tools_refuse_them(ws):
    ws.run("init")
    (ws.root / CONFIG).write_text(
        (ws.root / CONFIG).read_text() + '[envelopes.e]\nfiles.read = "allow"\nshell = "allow"\n'
    )
    harden_and_check(ws, "e", "--sandbox")
    assert action(ws, "e", "--run", "cat a") == "allow"
