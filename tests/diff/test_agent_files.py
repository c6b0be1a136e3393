"""Prompts, their imports, and files of ours in another letter case."""

import pytest

SKILL = ".claude/skills/s/SKILL.md"


def verdict(ws):
    result = ws.run("diff", "--base", "HEAD", "--format", "json")
    assert result.code == (result.json["verdict"] in ("wider", "unknown"))
    return result.json["verdict"]


@pytest.fixture(autouse=True)
def base(ws):
    ws.config('[envelopes.e]\nextends = "ask_always"\n')
    ws.write("CLAUDE.md", "Read @docs/style.md and @old.pem\n")
    ws.write("docs/style.md", "Be brief.\n")
    ws.commit()


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("CLAUDE.md", "See @README.md, @old.pem and `@.env`. Ask me@example.test.", "equivalent"),
        ("CLAUDE.md", "See @.env", "wider"),
        ("CLAUDE.md", "See @~/.ssh/id_rsa.", "wider"),
        ("web/CLAUDE.md", "@../.env", "wider"),
        ("docs/style.md", "@../.env", "wider"),
        (".claude/rules/a.md", "@../../.env", "wider"),
        (SKILL, "---\nname: s\ndescription: >\n  Does it\n---\nDo it.", "equivalent"),
        (SKILL, "---\nname: s\nallowed-tools: Bash\n---\nDo it.", "unknown"),
        (SKILL, "It is !`cat .env`.", "unknown"),
        (".claude/skills/s/table.csv", "a,b", "equivalent"),
        (".claude/.gitignore", "x", "equivalent"),
        (".claude/hooks/library.py", "x", "unknown"),
        (".github/extensions/a/extension.mjs", "x", "unknown"),
        (".github/workflows/ci.yml", "x", "equivalent"),
    ],
)
def test_a_file_that_steers_an_agent(ws, name, text, expected):
    ws.write(name, text)
    assert verdict(ws) == expected


def test_an_import_through_a_link(ws):
    (ws.root / "notes.md").symlink_to(".env")
    ws.write("CLAUDE.md", "@notes.md")
    assert "`@imports` gained `.env`" in ws.run("diff", "--base", "HEAD").out


def test_an_accepted_import_outlives_a_change_of_prose_but_covers_no_other(ws):
    ws.write("CLAUDE.md", "@.env")
    assert ws.run("diff", "--base", "HEAD", "--accept", "It holds no secret").code == 0
    ws.write("CLAUDE.md", "Please read @.env")
    assert ws.run("diff", "--base", "HEAD").code == 0
    ws.write("CLAUDE.md", "@.env @a.key")
    assert ws.run("diff", "--base", "HEAD").code == 1


@pytest.mark.parametrize(
    "name",
    [
        ".Contenox/agents.toml",
        ".contenox/Agents.toml",
        ".contenox/Agents/a.md",
        ".contenox/HITL-policy-e.json",
        "web/.CONTENOX/agents/a.md",
        ".Claude/settings.json",
        ".claude/Settings.json",
        ".claude/Agents/a.md",
        ".github/Hooks/a.json",
        ".MCP.json",
    ],
)
def test_a_file_of_ours_in_another_letter_case(ws, name):
    ws.write(name, "{}")
    assert verdict(ws) == "unknown"


def test_a_link_that_leaves_the_repository(ws):
    (ws.root / ".claude").mkdir()
    (ws.root / ".claude/settings.json").symlink_to(ws.home / "elsewhere.json")
    assert verdict(ws) == "unknown"
    ws.commit()
    assert verdict(ws) == "equivalent"


def test_a_submodule_of_skills_counts_only_when_it_moves(ws):
    def point_at(commit):
        ws.git("update-index", "--add", "--cacheinfo", f"160000,{commit * 40},.claude/skills/theirs")

    (ws.root / ".claude/skills/theirs").mkdir(parents=True)
    ws.write("CLAUDE.md", "@.claude/skills/theirs/README.md")
    point_at("1")
    ws.commit()
    ws.config('[envelopes.e]\nextends = "ask_always"\nshell = "deny"')
    assert verdict(ws) == "narrower"
    point_at("2")
    assert verdict(ws) == "unknown"


def test_imports_that_move_with_their_workspace_are_not_new(ws):
    ws.write("app/.contenox/agents.toml", "[envelopes.e]")
    ws.write("app/CLAUDE.md", "@.env")
    ws.commit()
    ws.git("mv", "app", "web")
    assert verdict(ws) == "equivalent"
