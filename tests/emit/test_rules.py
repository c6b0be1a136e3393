import pytest

import contenox_render

READS = ["read_file", "read_file_range", "list_dir", "grep", "find_files", "stat_file", "count_stats", "list_dir"]
WRITES = ["write_file", "edit_file", "sed"]


@pytest.fixture
def policy(ws):
    """The policy of a lone envelope. The runtime's reading adds no rule to it."""

    def render(text):
        ws.config(f"[envelopes.x]\n{text}")
        return ws.policy("x", as_runtime=True)

    return render


def test_rule_order(policy):
    rules = policy("""
        missions.fire = "approve"
        always_allow = [{ tools = "docs", tool = "search" }]
        tools."jira.close" = "deny"
        always_deny = [{ tool = "drop", when_key = "table", when_op = "eq", when_value = "users" }]
        files.read = { grant = "allow", approve_paths = ["ra"], deny_paths = ["rd2", "rd1"] }
        files.write = { grant = "deny", approve_paths = ["wa"], deny_paths = ["wd"] }
        [envelopes.x.shell]
        grant = "deny"
        ask_always = ["rm", "mv"]
        prefix_allowlist = ["go test", "ls"]
        substitution = "deny"
        blacklist = ["dd"]
    """)["rules"]

    def on_path(tools, action, glob):
        return [(tool, action, "path", "glob", glob) for tool in tools]

    assert [(rule["tool"], rule["action"], *rule.get("when", [{}])[0].values()) for rule in rules] == [
        ("drop", "deny", "table", "eq", "users"),
        *on_path(WRITES, "deny", "wd"),
        *on_path(READS, "deny", "rd2"),
        *on_path(READS, "deny", "rd1"),
        *on_path(READS, "approve", "ra"),
        *on_path(WRITES, "approve", "wa"),
        ("close", "deny"),
        ("search", "allow"),
        ("mission_start", "approve"),
        *((tool, "allow") for tool in READS),
        *((tool, "deny") for tool in WRITES),
        ("local_shell", "deny", "command", "command_blacklist", "dd"),
        ("local_shell", "deny", "args", "no_command_substitution", ""),
        ("local_shell", "allow", "command", "command_prefix_allowlist", "go test,ls"),
        ("local_shell", "approve", "command", "command_ask_always", "rm,mv"),
        ("local_shell", "deny"),
    ]


def test_tools_go_by_wildcards_then_action_then_bytes(policy):
    grants = {"*": "deny", "a": "allow", "*.z": "deny", "b.x": "allow", "B.x": "allow", "c.x": "approve"}
    rules = policy("\n".join(f'tools."{pattern}" = "{action}"' for pattern, action in grants.items()))["rules"]
    assert [f"{rule['tools']}.{rule['tool']}" for rule in rules] == ["c.x", "B.x", "b.x", "*.z", "a.*", "*.*"]


def test_empty_refinements_emit_nothing(policy):
    assert len(policy('shell = { grant = "deny", blacklist = [], substitution = "off" }')["rules"]) == 1
    assert policy("")["rules"] == []


@pytest.mark.parametrize(
    ("wait", "emitted"),
    [
        ('timeout = "1.5m", on_timeout = "deny"', {"timeout_s": 90, "on_timeout": "deny"}),
        ('timeout = "Forever"', {"timeout_s": -1}),
        ('on_timeout = "deny"', {"on_timeout": "deny"}),
    ],
)
def test_a_wait_lands_only_on_its_own_grants_asks(policy, wait, emitted):
    rules = policy(f"""
        tools.a = "approve"
        shell = {{ grant = "allow", blacklist = ["dd"], substitution = "approve", ask_always = ["rm"], {wait} }}
    """)["rules"]
    waits = [{key: value for key, value in rule.items() if "timeout" in key} for rule in rules]
    assert waits == [{}, {}, emitted, emitted, {}]


def test_what_no_rule_can_carry_becomes_a_note(policy):
    document = policy("""
        network = { write = { grant = "deny", deny_hosts = ["a.example"] }, read = "allow" }
        default_action = { grant = "approve", timeout = "90s" }
    """)
    assert [note.split()[0] for note in document["//reserved"]] == ["default_action", "network.read", "network.write"]
    assert document["rules"] == []


@pytest.mark.parametrize(
    ("answer", "keys", "block"),
    [
        ("allow", "", {"allowAgentAnswers": True}),
        ("approve", "", {"allowAgentAnswers": True, "allowAgentApprovals": True}),
        ("deny", "max_agent_answers = 4", None),
        ("deny", "allow_agent_answers = true", {"allowAgentAnswers": True}),
        ("approve", "allow_agent_answers = false", {"allowAgentApprovals": True}),
        ("allow", "max_agent_answers = 4", {"allowAgentAnswers": True, "maxAgentAnswers": 4}),
    ],
)
def test_attention(policy, answer, keys, block):
    assert policy(f'missions.answer = "{answer}"\nattention = {{ {keys} }}').get("attention") == block


def test_a_block_is_present_once_a_key_of_it_is_set(policy):
    document = policy("compute.max_tokens = 0\ntrusted_binaries.dirs = []")
    assert (document["compute"], document["trusted_binaries"]) == ({}, {})
    assert list(policy("compute = {}")) == ["$schema", "//", "version", "default_action", "rules"]


def test_the_bytes_name_no_place_on_this_machine(ws):
    ws.write("~/.contenox/agents.toml", "[envelopes.mine]")
    ws.write(".contenox/skills/a.md", "A skill.")
    ws.agent(body="{{skills}}", path="~/.claude/agents/a.md")
    files = contenox_render.load().files()
    assert len(files) == 11
    assert not [name for name, data in files.items() if str(ws.root.parent).encode() in data]
