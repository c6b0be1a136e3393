"""The rules that need only a case or two, and what holds of every finding."""

import re

import pytest

from contenox_render.model.codes import FINDINGS
from contenox_render.read.places import shipped_file
from lint_support import OFFERED, SAFE, check_envelope, found, paths, places
from support import REPOSITORY, deny_rule

SECRETS = '"**/{*.pem,*.key,.env,.env.*}"'
TOKEN = "ghp_" + "a1B2c3D4e5" * 4

CASES = [
    (
        "shadowed-rule",
        'files.write = { grant = "allow", deny_paths = ["**/db/**"], approve_paths = ["**/db/*.sql", "**/db/a"] }',
        'files.write = { grant = "allow", deny_paths = ["**/db/*.sql"], approve_paths = ["**/db/**"] }',
        None,
    ),
    ("shadowed-rule", 'extends = "default"\ntools."*" = "allow"', 'extends = "default"\ntools."*" = "deny"', None),
    (
        "shadowed-rule",
        'shell.grant = "deny"\nshell.blacklist = ["git"]\nshell.prefix_allowlist = ["ls", "git log"]',
        'shell.grant = "deny"\nshell.blacklist = ["gitk"]\nshell.prefix_allowlist = ["ls", "git log"]',
        None,
    ),
    (
        "allowlist-beats-ask",
        'shell.grant = "deny"\nshell.prefix_allowlist = ["npm test"]\nshell.ask_always = ["npm"]',
        'shell.grant = "deny"\nshell.prefix_allowlist = ["npm test"]\nshell.ask_always = ["npx"]',
        None,
    ),
    (
        "dropped-protection",
        'extends = "strict"\nfiles.read = { grant = "allow", approve_paths = ["**/*.pem"] }',
        f'extends = "strict"\nfiles.read = {{ grant = "allow", approve_paths = [{SECRETS}] }}',
        SAFE,
    ),
    ("dropped-protection", 'extends = "acpx"\nfiles.read = "allow"', 'extends = "acpx"\nfiles.read = "deny"', SAFE),
    ("dropped-protection", 'extends = "strict"\nshell = "allow"', 'extends = "strict"\nshell = "deny"', SAFE),
    (
        "dropped-protection",
        '[envelopes.default.shell]\nblacklist = ["nc"]',
        '[envelopes.default.shell]\nprefix_allowlist = ["make check"]',
        SAFE,
    ),
    (
        "unanchored-path",
        f'files.read = "deny"\nalways_deny = [{deny_rule("ci/*")}]',
        f'files.read = "deny"\nalways_deny = [{deny_rule("**/ci/*")}]',
        SAFE,
    ),
    ("unanchored-path", paths("deploy/**", key="approve_paths"), paths("{deploy/**,**/deploy/**,/srv/**}"), SAFE),
    (
        "no-effect",
        '[policy.postures.read_only]\nlocal_fs_read = "deny"',
        '[envelopes.read_only]\nfiles.read = "deny"',
        None,
    ),
    (
        "no-effect",
        'extends = "default"\nmissions.answer = "deny"',
        'extends = "strict"\nmissions.answer = "deny"',
        None,
    ),
    (
        "runtime-differs",
        "[tools_policies]\nlocal_fs = { _max_list_depth = '2' }",
        "[tools_policies]\nlocal_fs._max_list_depth = '2'",
        OFFERED,  # The shipped _max_output_bytes, which it would bring back, is above the runtime's own.
    ),
    ("runtime-differs", "[tools_policies]\nlocal_shell = { _allowed_commands = 'ls' }", "[tools_policies]", SAFE),
    (
        "runtime-differs",
        "[envelopes.read_only]\nalways_deny = [{ tools = 'forge' }]",
        "always_deny = [{ tools = 'forge' }]",
        SAFE,
    ),
    ("runtime-differs", "[policy]\nalways_deny = [{ tools = 'forge' }]", "[policy]", SAFE),
    (
        "invisible-character",
        'shell = { grant = "allow", blacklist = ["r\\u202Em"] }',
        'shell = { grant = "allow", blacklist = ["r\\u00E9m"] }',
        None,
    ),
    (
        "secret-in-rule",
        f'shell = {{ grant = "deny", prefix_allowlist = ["make deploy {TOKEN}"] }}',
        f'shell = {{ grant = "deny", prefix_allowlist = ["git show {"3f2a9c1e" * 5}"] }}',
        None,
    ),
    ("secret-in-rule", '[tools_policies.forge]\napi_key = "sesame"', '[tools_policies.forge]\napi_key = "$KEY"', None),
]


@pytest.mark.parametrize(("code", "faulty", "fine", "fix"), CASES)
def test_envelopes(ws, code, faulty, fine, fix):
    check_envelope(ws, code, faulty, fine, fix)


def test_a_shadowed_rule_names_the_one_that_takes_its_calls(ws):
    ws.config('[envelopes.e]\nextends = "read_only"\ntools."*" = "deny"\nfiles.read = "allow"')
    (finding,) = found(ws)
    assert "is denied by .contenox/agents.toml:3," in finding.message
    assert [each.origin.path for each in finding.related] == [("envelopes", "e", "tools", "*")]


def test_shadowed_file(ws):
    ws.write(".contenox/hitl-policy-custom.json", "{}")
    assert found(ws) == []
    ws.write(".contenox/hitl-policy-serve.json", "{}")
    assert places(found(ws)) == [("shadowed-file", None)]
    ws.write(".contenox/hitl-policy-serve.json", '{"//": "# lint: allow shadowed-file"}')
    assert found(ws) == []


def test_a_child_may_overrule_what_it_inherits(ws):
    ws.config("""
        [envelopes.parent]
        tools."forge.merge" = "allow"
        [envelopes.child]
        extends = "parent"
        always_deny = [{ tools = "forge" }]
    """)
    assert found(ws) == []


def test_a_comment_silences_one_finding_and_only_as_a_comment(ws):
    ws.config("""
        [envelopes.e]
        extends = "default"
        description = "# lint: allow dropped-protection"
        files.read = "allow"
        files.write = "allow"  # lint: allow dropped-protection
        shell = "allow"
    """)
    assert places(found(ws)) == [("dropped-protection", 4), ("dropped-protection", 6)]


def test_what_opens_something_comes_first(ws):
    ws.config(f'[envelopes.e]\ntools.Read = "allow"\n{paths("a/")}')
    assert places(found(ws)) == [("never-matches", 3), ("unknown-tool", 2)]


def test_the_shipped_gaps_are_reported_only_when_asked_for(ws):
    assert ws.run("init").code == 0
    with open(shipped_file("agents.toml")) as shipped:
        ws.write("~/.contenox/agents.toml", shipped.read())
    assert found(ws) == []
    assert {"deny-bypass", "not-enforced"} <= {each.code for each in found(ws, shipped=True)}


@pytest.mark.parametrize("workspace", sorted(path.parent for path in REPOSITORY.glob("golden/*/.contenox")))
def test_the_golden_workspaces_are_silent(ws, monkeypatch, workspace):
    monkeypatch.setenv("HOME", str(workspace / "home"))
    assert ws.run("lint", "-C", workspace)[:2] == (0, "")


def test_the_page_has_one_entry_for_each_code_of_the_registry():
    page = (REPOSITORY / "docs/lint.md").read_text()
    assert sorted(re.findall(r"(?m)^### `(.+)`$", page)) == sorted(FINDINGS)


def test_a_file_grant_that_only_holds_its_lists_is_not_shadowed(ws):
    grant = 'files.write = { grant = "allow", approve_paths = ["**/ci/**"] }'
    ws.config(f'[envelopes.e]\ntools.local_fs = "allow"\n{grant}')
    assert found(ws) == []
