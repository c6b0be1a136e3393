import json
from itertools import product

from contenox_render.emit.json_bytes import json_bytes

FIELDS = (
    "",
    "tools: []",
    "tools: Read",
    "tools: Read\ndisallowedTools: Bash",
    "tools: Read\nmcpServers: [jira]",
    "tools: Read\nmcpServers: {db: {command: db}}",
    "effort: high",
    "model: small",
    "model: large",
    "maxTurns: 1\nposture: read_only",
)
BODIES = ("", "Help.", 'Say "\\1" {so}\n\tand caf\xe9 \x1b \U0001f600 {', "{{main_rounds}} {{rounds_used}} {{skills}}")
SECTIONS = ("", "chain.main_rounds = 3", "routing.pin_model = false", "tools_policies.local_fs._max_list_depth = '2'")


def test_a_filled_template_is_the_chain_that_would_have_been_built(ws):
    config = "routing.pin_model = true\nmodels = { small = 'a:b', large = 'a:c' }\n"
    kinds = list(product(FIELDS, BODIES, SECTIONS))
    for number, (fields, body, section) in enumerate(kinds):
        name = f'a"\xe9{number}'
        ws.agent(name, fields, body)
        config += f"[agents.{json.dumps(name)}]\n{section}\n"
    for is_main in ("true", "false"):
        ws.agent(f"b{is_main}", f"tools: Read\nmainAgent: {is_main}", path=f".agents/agents/{is_main}.md")
    ws.config(config)
    build = ws.project().build()
    assert len(build.agents) == len(kinds) + 2
    for name in build.agents:
        assert build.content(f"chain-agent-{name}.json") == json_bytes(build.chain(name))
