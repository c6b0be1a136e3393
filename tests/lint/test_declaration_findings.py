import json

import pytest

from lint_support import apply, found, places

EDITS = "\nposture: auto_edit"


@pytest.mark.parametrize(
    ("code", "faulty", "fine", "has_fix"),
    [
        ("all-tools", "tools:", 'tools: "*"', False),
        ("all-tools", "allowed-tools: Read", "tools: Read", True),
        ("tool-dropped", "tools: Read, mcp__forge__search", "tools: Read, forge.search", True),
        ("runtime-differs", 'tools: "*, !native-web"', "tools: Read, Bash", False),
        ("wider-than-declared", f"tools: Read{EDITS}", f"tools: Read, Write{EDITS}", True),
        ("wider-than-declared", f"disallowedTools: Write, Edit{EDITS}", "disallowedTools: Write, Edit", True),
        (
            "wider-than-declared",
            "disallowedTools: Edit\ntools: Read, Edit",
            "disallowedTools: Edit\ntools: Read",
            False,
        ),
    ],
)
def test_declarations(ws, code, faulty, fine, has_fix):
    ws.agent(fields=faulty)
    findings = found(ws, prove=True)
    assert places(findings) == [(code, 4)]
    assert [fix.safe for fix in findings[0].fixes] == [False] * has_fix
    if has_fix:
        apply(ws, findings[0].fixes[0])
        assert found(ws) == []
    ws.agent(fields=f"# lint: allow {code}\n{faulty}")
    assert found(ws) == []
    ws.agent(fields=fine)
    assert found(ws) == []


def test_a_name_that_many_agents_lose_is_one_finding(ws):
    for number in range(4):
        ws.agent(f"a{number}", "tools: Read, Grep")
    (finding,) = found(ws)
    assert (finding.code, len(finding.related)) == ("tool-dropped", 3)


def test_a_nested_file_that_the_marker_hides(ws):
    for folder in ("apps/web", "node_modules/x", "ignored", "own"):
        ws.write(f"{folder}/.contenox/agents.toml", "")
    ws.write("own/.contenox/workspace.id", "")
    ws.write(".gitignore", "/ignored/\n")
    (ws.root / "loop").symlink_to(".")
    assert found(ws) == []
    ws.write(".contenox/workspace.id", "")
    assert [(each.code, each.origin.source.label) for each in found(ws)] == [
        ("unread-config", "apps/web/.contenox/agents.toml")
    ]
    ws.write("apps/web/.contenox/agents.toml", "# lint: allow unread-config\n")
    assert found(ws) == []


@pytest.mark.parametrize(
    ("deny", "is_lost"),
    [
        ("Read(./payroll/**)", True),
        ("Read(./.env)", True),
        ("Bash(git push:*)", True),
        ("Read(~/.ssh/**)", False),
        ("Bash(sudo:*)", False),
        ("WebFetch", False),
    ],
)
def test_denies_that_an_imported_agent_loses(ws, deny, is_lost):
    ws.write(".claude/settings.json", json.dumps({"permissions": {"deny": [deny]}}))
    ws.agent(fields="tools: Read, Bash")
    assert found(ws) == []
    ws.agent(fields="tools: Read, Bash", path=".claude/agents/helper.md")
    assert places(found(ws)) == [("unread-config", 1)] * is_lost


def test_a_credential_in_a_servers_settings(ws):
    server = "mcpServers:\n  forge:\n    command: forge\n    env:\n      FORGE_API_KEY: {}"
    ws.agent(fields=server.format("sesame"))
    assert places(found(ws)) == [("secret-in-rule", 8)]
    assert "sesame" not in ws.run("lint").out
    ws.agent(fields=server.format("$FORGE_API_KEY"))
    assert found(ws) == []
