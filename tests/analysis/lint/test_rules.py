"""Each rule with what it must find, and a near miss that must pass."""

import pytest

from contenox_render.model.codes import FINDINGS
from support import REPOSITORY, deny_rule

SECRETS = '"**/{*.pem,*.key,.env,.env.*}"'

# The finding is on the last line of each faulty text.
ENVELOPES = [
    (
        "shadowed-rule",
        'files.read.grant = "allow"\nfiles.read.deny_paths = ["**/db/**"]\nfiles.read.approve_paths = ["**/db/*.sql"]',
        'files.read.grant = "allow"\nfiles.read.deny_paths = ["**/db/*.sql"]\nfiles.read.approve_paths = ["**/db/**"]',
    ),
    ("shadowed-rule", 'extends = "default"\ntools."*" = "allow"', 'extends = "default"\ntools."*" = "deny"'),
    (
        "shadowed-rule",
        'shell.grant = "deny"\nshell.blacklist = ["git"]\nshell.prefix_allowlist = ["ls", "git log"]',
        'shell.grant = "deny"\nshell.blacklist = ["gitk"]\nshell.prefix_allowlist = ["ls", "git log"]',
    ),
    (
        "allowlist-beats-ask",
        'shell.grant = "deny"\nshell.prefix_allowlist = ["npm test"]\nshell.ask_always = ["npm"]',
        'shell.grant = "deny"\nshell.prefix_allowlist = ["npm test"]\nshell.ask_always = ["npx"]',
    ),
    (
        "dropped-protection",
        'extends = "strict"\nfiles.read = { grant = "allow", approve_paths = ["**/*.pem"] }',
        f'extends = "strict"\nfiles.read = {{ grant = "allow", deny_paths = [{SECRETS}] }}',
    ),
    ("dropped-protection", 'extends = "strict"\nshell = "approve"', 'extends = "strict"\nshell = "deny"'),
    (
        "dropped-protection",
        '[envelopes.default.shell]\nblacklist = ["nc"]',
        '[envelopes.default.shell]\nprefix_allowlist = ["make check"]',
    ),
    *(
        (
            "never-matches",
            f'files.write = {{ grant = "allow", deny_paths = [{bad!r}] }}',
            f'files.write = {{ grant = "allow", deny_paths = [{good!r}] }}',
        )
        for bad, good in (("**/*.d/**", "**/*.d/*"), ("~/.netrc", "**/a~"), ("**/[a", "**/[a]"), ("**.pem", "**/*.pem"))
    ),
    (
        "never-matches",
        'shell = { grant = "allow", ask_always = ["/bin/rm"] }',
        'shell = { grant = "allow", ask_always = ["rm"] }',
    ),
    (
        "unanchored-path",
        f'files.read = "deny"\nalways_deny = [{deny_rule("ci/*")}]',
        f'files.read = "deny"\nalways_deny = [{deny_rule("**/ci/*")}]',
    ),
    (
        "unanchored-path",
        'files.write = { grant = "allow", approve_paths = ["deploy/**"] }',
        'files.write = { grant = "allow", approve_paths = ["{deploy/**,**/deploy/**}", "/srv/**"] }',
    ),
    *(
        (
            "unsafe-allowlist",
            f'shell = {{ grant = "deny", prefix_allowlist = ["{bad}"] }}',
            f'shell = {{ grant = "deny", prefix_allowlist = ["{good}"] }}',
        )
        for bad, good in (
            ("bash -c", "bash ci.sh"),
            ("python3.12 -m", "python3 -m pytest"),
            ("uv run", "node --version"),
        )
    ),
    (
        "deny-bypass",
        f'extends = "read_only"\nalways_deny = [{deny_rule("**/hr/**")}]',
        f'extends = "read_only"\nalways_deny = [{deny_rule("**/hr/**", "*")}]',
    ),
    (
        "deny-bypass",
        'shell = { grant = "deny", prefix_allowlist = ["head"] }\n'
        'files.read = { grant = "allow", deny_paths = ["**/hr/**"] }',
        'shell = { grant = "deny", prefix_allowlist = ["head"] }\n'
        'files.write = { grant = "allow", deny_paths = ["**/hr/**"] }',
    ),
    ("no-effect", '[policy.postures.read_only]\nlocal_fs_read = "deny"', '[envelopes.read_only]\nfiles.read = "deny"'),
    ("no-effect", 'extends = "default"\nmissions.answer = "deny"', 'extends = "strict"\nmissions.answer = "deny"'),
    (
        "runtime-differs",
        "[tools_policies]\nlocal_fs = { _max_list_depth = '2' }",
        "[tools_policies]\nlocal_fs._max_list_depth = '2'",
    ),
    (
        "invisible-character",
        'shell = { grant = "allow", blacklist = ["r\\u202Em"] }',
        'shell = { grant = "allow", blacklist = ["r\\u00E9m"] }',
    ),
]
DECLARATIONS = [
    ("all-tools", "tools:", 'tools: "*"'),
    ("all-tools", "allowed-tools: Read", "tools: Read"),
    ("tool-dropped", "tools: Read, mcp__forge__search", "tools: Read, forge.search"),
    ("runtime-differs", 'tools: "*, !webtools"', "tools: Read, Bash"),
]


def findings(ws, *argv):
    result = ws.run("lint", "--format", "json", *argv)
    found = [(each["code"], each["line"]) for each in result.json["findings"]]
    assert result.code == bool(found)
    return found


@pytest.mark.parametrize(("code", "faulty", "fine"), ENVELOPES)
def test_envelopes(ws, code, faulty, fine):
    ws.config(f"[envelopes.e]\n{faulty}\n[envelopes.child]\nextends = 'e'")
    assert findings(ws) == [(code, faulty.count("\n") + 2)]
    ws.config(f"[envelopes.e]\n{faulty}  # lint: allow {code}")
    assert findings(ws) == []
    ws.config(f"[envelopes.e]\n{fine}")
    assert findings(ws) == []


@pytest.mark.parametrize(("code", "faulty", "fine"), DECLARATIONS)
def test_declarations(ws, code, faulty, fine):
    ws.agent(fields=faulty)
    assert findings(ws) == [(code, 4)]
    ws.agent(fields=f"# lint: allow {code}\n{faulty}")
    assert findings(ws) == []
    ws.agent(fields=fine)
    assert findings(ws) == []


def test_shadowed_file(ws):
    ws.write(".contenox/hitl-policy-custom.json", "{}")
    assert findings(ws) == []
    ws.write(".contenox/hitl-policy-serve.json", "{}")
    assert findings(ws) == [("shadowed-file", None)]
    ws.write(".contenox/hitl-policy-serve.json", '{"//": "# lint: allow shadowed-file"}')
    assert findings(ws) == []


def test_a_child_may_overrule_what_it_inherits(ws):
    ws.config("""
        [envelopes.parent]
        tools."forge.merge" = "allow"
        [envelopes.child]
        extends = "parent"
        always_deny = [{ tools = "forge" }]
    """)
    assert findings(ws) == []


def test_a_comment_silences_one_finding_and_only_as_a_comment(ws):
    ws.config("""
        [envelopes.e]
        extends = "default"
        description = "# lint: allow dropped-protection"
        files.read = "allow"
        files.write = "allow"  # lint: allow dropped-protection
        shell = "allow"
    """)
    assert findings(ws) == [("dropped-protection", 4), ("dropped-protection", 6)]


def test_the_shipped_gaps_are_reported_only_when_asked_for(ws):
    assert ws.run("init").code == 0
    assert findings(ws) == []
    assert {code for code, _ in findings(ws, "--shipped")} == {"deny-bypass"}


@pytest.mark.parametrize("workspace", sorted(path.parent for path in REPOSITORY.glob("golden/*/.contenox")))
def test_the_golden_workspaces_are_silent(ws, monkeypatch, workspace):
    monkeypatch.setenv("HOME", str(workspace / "home"))
    assert findings(ws, "-C", workspace) == []


def test_every_code_is_documented():
    page = (REPOSITORY / "docs/lint.md").read_text()
    assert [code for code in FINDINGS if f"`{code}`" not in page] == []
