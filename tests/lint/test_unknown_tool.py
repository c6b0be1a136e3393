import pytest

from lint_support import OFFERED, SAFE, check_envelope, found, places
from support import deny_rule


def standing(tools, tool, key, value="**/a/**"):
    when = f'when_key = "{key}", when_op = "glob", when_value = "{value}"'
    return f'always_deny = [{{ tools = "{tools}", tool = "{tool}", {when} }}]'


@pytest.mark.parametrize(
    ("faulty", "fine", "fix"),
    [
        ('tools.WebFetch = "deny"', 'tools.web_fetch = "deny"', SAFE),
        ('tools.Edit = { grant = "approve", timeout = "5m" }', 'tools.Editor = "deny"', SAFE),
        ('tools.WebSearch = "deny"', 'tools.search = "deny"', None),
        ('tools.mcp__forge__merge = "allow"', 'tools."forge.merge" = "allow"', OFFERED),
        ('tools."webtools.web_get" = "deny"', 'tools."native-web.web_get" = "deny"', SAFE),
        ('tools.native_git = "deny"', 'tools.git = "deny"', SAFE),
        ('tools.locl_fs = "deny"', 'tools.local_db = "deny"', SAFE),
        ('tools."native-git.commit" = "deny"', 'tools."forge.commit" = "deny"', SAFE),
        ('tools."local_fs.delete_file" = "deny"', 'tools."*.delete_file" = "deny"', None),
        ('tools.write_file = "deny"', 'tools.echo = "deny"', SAFE),
        (f"always_deny = [{deny_rule('**/a/**', 'Read')}]", f"always_deny = [{deny_rule('**/a/**')}]", SAFE),
        (standing("local_fs", "*", "file_path"), standing("forge", "*", "file_path"), SAFE),
        (standing("native-git", "git_add", "path"), standing("native-git", "git_add", "paths"), SAFE),
        (standing("native-git", "git_show", "path"), standing("native-git", "*", "path"), None),
    ],
)
def test_rules(ws, faulty, fine, fix):
    check_envelope(ws, "unknown-tool", faulty, fine, fix)


@pytest.mark.parametrize(
    ("faulty", "fine"),
    [
        ("tools_policies.local-shell._denied_commands", "tools_policies.local_db._denied_commands"),
        ("tools_policies.webtools._denied_hosts", "tools_policies.native-web._denied_hosts"),
        ("tools_policies.local_fs._denied_paths", "tools_policies.native-web._request_timeout_seconds"),
    ],
)
def test_settings(ws, faulty, fine):
    ws.config(f'{faulty} = "x"')
    assert places(found(ws)) == [("unknown-tool", 1)]
    ws.config(f'{fine} = "x"')
    assert found(ws) == []


@pytest.mark.parametrize("name", ["native-web", "local_shell", "'*'", "forge.*", "local_fs.delete", "webtools.web_get"])
def test_a_disallowed_name_that_hides_nothing(ws, name):
    ws.agent(fields=f"disallowedTools: {name}")
    assert places(found(ws)) == [("unknown-tool", 4)]
    ws.agent(fields="disallowedTools: Bash, forge.merge, native-web.web_get")
    assert found(ws) == []


def test_a_toolset_that_a_declaration_is_granted_is_no_slip(ws):
    ws.config('[envelopes.e]\ntools.missions = "deny"')
    assert places(found(ws)) == [("unknown-tool", 2)]
    ws.agent(fields="mcpServers: [missions]")
    assert found(ws) == []
