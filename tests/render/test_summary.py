from difflib import ndiff

import pytest

from support import CONFIG, deny_rule

FAMILY = """
[envelopes.base]
extends = "ask_always"
files.read = { grant = "allow", deny_paths = ["**/payroll/**"], approve_paths = ["**/{*.pem,*.key,.env,.env.*}"] }
[envelopes.one]
extends = "base"
[envelopes.two]
extends = "base"
shell = { grant = "approve", prefix_allowlist = ["pwd"] }
"""
OUT = ("--out", "policies")


def summary(ws, *options):
    result = ws.run(*OUT, *options)
    assert result.code == 0, result.err
    return (ws.root / "policies/SUMMARY.md").read_text()


@pytest.fixture
def family(ws):
    ws.config(FAMILY)
    ws.agent(fields="posture: ask_always")
    return summary(ws, "--summary")


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ('payroll/**"', 'payroll/**", "**/hr/**"', "`files.read.deny_paths` adds `**/hr/**`"),
        ('"pwd"', '"pwd", "true"', "`shell.prefix_allowlist` adds `true`"),
        ("files.read", f"always_deny = [{deny_rule('**/x')}]\nfiles.read", "`always_deny` adds `local_fs.* when path"),
        ("[envelopes.base]", f"policy.always_deny = [{deny_rule('**/x')}]\n[envelopes.base]", "glob **/x`"),
    ],
)
def test_one_new_entry_is_one_new_line_however_many_inherit_it(ws, family, old, new, line):
    ws.config("# Every line moves down.\n" + FAMILY.replace(old, new, 1))
    changed = [each for each in ndiff(family.split("\n"), summary(ws).split("\n")) if each[0] in "+-"]
    (entry,) = [each for each in changed if each[2:].startswith("- ")]
    assert entry.startswith("+")
    assert line in entry
    assert len(changed) == (4 if new.startswith("policy") else 1)  # The first root setting brings its heading.


def test_what_a_grant_loses_by_replacing_its_parents_is_named(ws):
    ws.config(FAMILY + 'files.read = "allow"')
    assert "- `files.read.deny_paths` **drops** `**/payroll/**`" in summary(ws, "--summary").partition("## `two`")[2]


def test_a_shipped_envelope_shows_only_the_users_changes(ws):
    ws.config('[envelopes.default.shell]\nsubstitution = "deny"')
    section = summary(ws, "--summary").partition("## `default`")[2]
    assert section == "\n\nChanges the shipped envelope.\n\n- `shell.substitution`: `deny`\n\nNo sandbox.\n"


def test_a_sandbox_stands_once(ws):
    ws.config(FAMILY + '[sandbox.base]\nhosts = ["pypi.org"]')
    text = summary(ws, "--summary")
    assert (text.count("`hosts` adds `pypi.org`"), text.count("the sandbox of `base`")) == (1, 2)


def test_a_hand_written_policy_is_listed_rule_by_rule(ws):
    ws.write(".contenox/hitl-policy-old.json", '{"rules": [{"tools": "github", "tool": "*", "action": "deny"}]}')
    assert "- deny `github.*`\n- approve any other call\n" in summary(ws, "--summary")


@pytest.mark.parametrize("spoil", ["edit", "delete", "unlist"])
def test_it_is_checked_without_the_flag(ws, family, spoil):
    path, manifest = ws.root / "policies/SUMMARY.md", ws.root / "policies/.contenox-render-files"
    assert ws.run(*OUT, "--check").code == 0
    if spoil == "delete":
        path.unlink()
    else:
        path.write_text(family.replace("payroll", "nothing") if spoil == "unlist" else "All is well.")
    if spoil == "unlist":
        manifest.write_text(manifest.read_text().replace("SUMMARY.md\n", ""))
    result = ws.run(*OUT, "--check")
    assert (result.code, "SUMMARY.md" in result.out) == (1, True)
    assert summary(ws) == family


def test_someone_elses_summary_is_left_alone(ws):
    path = ws.write("policies/SUMMARY.md", "Ours.")
    assert (ws.run(*OUT).code, ws.run(*OUT, "--summary").code) == (0, 2)
    assert path.read_text() == "Ours."


def test_it_needs_a_folder_to_commit(ws):
    result = ws.run("--summary")
    assert (result.code, "add --out" in result.err) == (2, True)


def test_users_text_stays_text_and_no_credential_is_written(ws):
    token = "ghp_" + "aB3dE5fG7hJ9kL1mN3pQ5rS7tU9vW1xY3zA5"
    ws.write(CONFIG, f'[envelopes.e]\nshell = {{ grant = "deny", prefix_allowlist = ["a` <b>\\n# x", "gh {token}"] }}')
    text = summary(ws, "--summary")
    assert "adds `` a` <b>\\n# x ``" in text
    assert token not in text
