import pytest

from contenox_render.resolve.tools import has_toolset

SERVER = "mcpServers:\n  post:\n    command: post-mcp"


def test_a_leaf_and_its_recovery_name_their_servers_by_the_leafs_prefix(ws):
    ws.agent("desk", path=".contenox/agents/desk/agent.md")
    for file in ("agent", "recovery"):
        ws.agent("any", SERVER, path=f".contenox/agents/desk/Mail/{file}.md")
    tasks = ws.tasks("desk")
    for role in ("agent", "recovery"):
        assert tasks[f"desk-Mail-{role}"]["execute_config"]["tools"] == ["*", "decl-desk-mail-post"]


def test_a_star_takes_in_other_agents_toolsets():
    assert has_toolset(["*"], "decl-other-post")
    assert not has_toolset(["*", "!decl-other-post"], "decl-other-post")


@pytest.mark.parametrize(("section", "found"), [("folder", []), ("named", [("warning", "tree-section", 1)])])
def test_a_tree_is_warned_of_only_for_a_section_under_its_name(ws, section, found):
    ws.agent("named", path=".contenox/agents/folder/agent.md")
    ws.config(f"[agents.{section}.chain]\nmain_rounds = 2")
    assert ws.diagnostics() == found


@pytest.mark.parametrize(("other", "differs"), [("~/.contenox/agents/a.md", False), (".contenox/agents/z.md", True)])
def test_two_declarations_with_one_id_say_when_the_runtime_takes_the_other(ws, other, differs):
    ws.agent()
    ws.agent(path=other)
    assert (f"the runtime takes {other}" in ws.run().err) == differs
    assert ("the runtime takes" in ws.run().err) == differs


def test_an_inline_table_of_an_agent_loses_only_a_weaker_files_keys(ws):
    ws.agent()
    ws.config("[agents.helper.tools_policies]\nlocal_shell = { _allowed_commands = 'ls' }")
    assert ws.diagnostics() == []
    ws.write("~/.contenox/agents.toml", "[agents.helper.tools_policies.local_shell]\n_denied_commands = 'rm'")
    assert ws.diagnostics() == [("warning", "runtime-differs", 2)]


def test_a_hand_written_chain_shadows(ws):
    ws.agent()
    ws.write("~/.contenox/chain-agent-helper.json", "{}")
    assert "shadows the chain of the agent" in ws.run().err


@pytest.mark.parametrize(
    ("line", "is_later"),
    [
        ("chain.shift = true", True),
        ("agents.a.chain.retry_policy = {}", True),
        ("chain.token_limit = 0", True),
        ("chain.token_limit = -1", False),
        ("chain.main_rounds = 0", False),
        ("routing.shift = true", False),
    ],
)
def test_a_value_of_a_later_contenox_is_refused_as_such(ws, line, is_later):
    ws.config(line)
    result = ws.run()
    assert (result.code, "later contenox" in result.err) == (2, is_later)


@pytest.mark.parametrize(
    ("field", "advice"),
    [
        ("tools: Read, LS", "native-fs-browse.list_dir"),
        ("tools: Read, WebFetch", "native-web.web_get"),
        ("tools: Read, webtools", 'write "native-web"'),
        ("disallowedTools: mission", "name each tool"),
        ("disallowedTools: mcp__forge", "name each tool"),
        ("disallowedTools: mcp__forge__merge", 'write "forge.merge"'),
    ],
)
def test_advice_names_only_what_works(ws, field, advice):
    ws.agent(fields=field)
    assert advice in ws.run("list").out
