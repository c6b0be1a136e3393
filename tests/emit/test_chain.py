import pytest

TREE = ".contenox/agents/desk/"
ALT = "{{var:alt_model|var:default_model}}"


def config(ws, task="agent"):
    return ws.tasks()[f"helper-{task}"]["execute_config"]


def exits(task):
    transition = task["transition"]
    return transition["on_failure"], [(branch["when"], branch["goto"]) for branch in transition["branches"]]


def test_the_loop(ws):
    ws.config("[chain]\nmain_rounds = 7\nrecovery_rounds = 2")
    ws.agent("a")
    tasks = ws.tasks("a")
    assert {name: (task.get("input_var"), *exits(task)) for name, task in tasks.items()} == {
        "a-agent": (None, "a-recovery", [("7", "a-recovery"), ("tool_call", "a-tools"), ("", "end")]),
        "a-tools": ("a-agent", "", [("", "a-agent")]),
        "a-recovery": (
            "a-agent",
            "a-summarise",
            [("2", "a-summarise"), ("tool_call", "a-recovery-tools"), ("", "end")],
        ),
        "a-recovery-tools": ("a-recovery", "", [("", "a-recovery")]),
        "a-summarise": ("a-recovery", "", [("", "end")]),
    }
    assert next(iter(tasks)) == "a-agent"


@pytest.mark.parametrize(
    ("fields", "toolsets", "configured"),
    [
        ("", ["*"], ["local_fs", "local_shell", "webtools"]),
        ("tools:", ["*"], ["local_fs", "local_shell", "webtools"]),
        ("tools: []", ["mission"], []),
        ("tools: Bash, Grep, Read, Edit", ["local_shell", "local_fs", "mission"], ["local_fs", "local_shell"]),
        ("tools: [jira.search, native-git]", ["jira", "native-git", "mission"], []),
        ("tools: Read\nmcpServers: [jira]", ["local_fs", "mission", "jira"], ["local_fs"]),
        (
            "tools: []\nremoteTools: {api: {endpointUrl: u}}\nmcpServers: {z: {url: u}, My DB: {command: db}}",
            ["mission", "decl-helper-my-db", "decl-helper-z", "decl-helper-api"],
            [],
        ),
    ],
)
def test_toolsets(ws, fields, toolsets, configured):
    ws.agent(fields=fields)
    assert config(ws)["tools"] == config(ws, "tools")["tools"] == toolsets
    assert list(config(ws).get("tools_policies", {})) == configured
    assert "tools" not in config(ws, "summarise")


def test_disallowed_tools_are_hidden(ws):
    ws.agent(fields="disallowedTools: Write, Unknown, jira.close")
    assert config(ws)["hide_tools"] == ["local_fs.write_file", "jira.close"]


@pytest.mark.parametrize(
    ("routing", "model", "expected"),
    [
        ("", "small", ["{{var:model}}", ALT, ALT]),
        ("pin_model = true", "small", ["qwen3:8b", "qwen3:8b", ALT]),
        ("pin_model = true", "inherit", ["{{var:model}}", "{{var:model}}", ALT]),
        ("pin_model = true", "unheard-of", ["{{var:model}}", "{{var:model}}", ALT]),
        ('model = "m"\nalt_model = ""', "small", ["m", "m", "m"]),
    ],
)
def test_models(ws, routing, model, expected):
    ws.config(f'models.small = "ollama:qwen3:8b"\n[routing]\n{routing}')
    ws.agent(fields=f"model: {model}")
    assert [config(ws, task)["model"] for task in ("agent", "recovery", "summarise")] == expected


def test_effort_does_not_reach_the_summary(ws):
    ws.agent(fields="effort: high")
    assert [config(ws, task)["think"] for task in ("agent", "recovery", "summarise")] == [
        "high",
        "high",
        "{{var:think}}",
    ]


def test_macros(ws):
    ws.agent(body="{{rounds_used}} {{main_rounds}} {{recovery_rounds_used}} {{recovery_rounds}} {{date}}")
    first, *rest = ws.tasks()["helper-agent"]["system_instruction"].split("\n")
    assert first == (
        "{{edge_count:helper-agent->helper-tools}} 60 {{edge_count:helper-recovery->helper-recovery-tools}} 10 {{date}}"
    )
    assert "{{tools}}" in rest


def test_an_agent_without_tools_is_told_of_none(ws):
    ws.agent(fields="tools: []")
    assert "{{tools}}" not in ws.tasks()["helper-agent"]["system_instruction"]


def test_skills_are_listed_by_name(ws):
    ws.write(".contenox/skills/a.md", "---\nname: zip\ndescription: Packs {{main_rounds}}\n---\nBody")
    ws.write(".contenox/skills/deploy/SKILL.md", "# Title\n\nShips a build.\nMore.")
    ws.write(".contenox/skills/other/notes.md", "Not a skill.")
    ws.agent(body="{{skills}}")
    assert [line for line in ws.tasks()["helper-agent"]["system_instruction"].split("\n") if line[:1] == "-"] == [
        "- deploy: Ships a build. (.contenox/skills/deploy/SKILL.md)",
        "- zip: Packs {{main_rounds}} (.contenox/skills/a.md)",
    ]


@pytest.fixture
def tree(ws):
    ws.agent("desk", "default: b", path=TREE + "agent.md")
    for leaf in ("a/agent.md", "a/recovery.md", "b/agent.md", "b/c/agent.md", "failure.md"):
        ws.agent("part", body=f"From {leaf}", path=TREE + leaf)


@pytest.mark.usefixtures("tree")
def test_a_tree_starts_at_its_router_and_lists_children_first(ws):
    tasks = ws.tasks("desk")
    assert [name.removeprefix("desk-") for name in tasks] == [
        *("route", "a-tools", "a-recovery", "a-recovery-tools"),
        *("b-c-agent", "b-c-tools", "b-route", "a-agent", "summarise"),
    ]
    assert exits(tasks["desk-route"]) == (
        "desk-b-route",
        [("a", "desk-a-agent"), ("b", "desk-b-route"), ("", "desk-b-route")],
    )
    assert exits(tasks["desk-b-c-agent"])[0] == "desk-summarise"
    assert tasks["desk-a-recovery"]["system_instruction"].startswith("From a/recovery.md")
    assert tasks["desk-summarise"]["system_instruction"].startswith("From failure.md")
    assert tasks["desk-summarise"]["input_var"] == "previous_output"


@pytest.mark.usefixtures("tree")
def test_a_router_runs_on_its_own_model_with_no_tools(ws):
    ws.config('[agents.desk.routing]\nrouter_model = "tiny"')
    expected = {"model": "tiny", "provider": "{{var:provider}}", "pass_clients_tools": False}
    assert ws.tasks("desk")["desk-route"]["execute_config"] == expected


@pytest.mark.usefixtures("tree")
@pytest.mark.parametrize(("other", "posture"), [("read_only", "read_only"), ("ask_always", "auto_edit")])
def test_a_tree_has_one_policy(ws, other, posture):
    ws.agent("part", "posture: auto_edit", path=TREE + "a/agent.md")
    ws.agent("part", f"posture: {other}", path=TREE + "b/c/agent.md")
    assert ws.policy("desk")["rules"] == ws.policy(posture)["rules"]


@pytest.mark.usefixtures("tree")
def test_one_refused_leaf_refuses_the_tree(ws):
    ws.write(TREE + "b/c/agent.md", "No frontmatter.")
    assert ws.run().code == 1
    assert not list(ws.generated.glob("*desk*"))


@pytest.mark.usefixtures("tree")
def test_branches_whose_tasks_would_share_ids_are_refused(ws):
    ws.agent("part", path=TREE + "b-c/agent.md")
    assert ws.diagnostics() == [("error", "bad-tree", 2)]
