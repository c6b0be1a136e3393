import pytest

from contenox_render.model.policy import Call
from contenox_render.runtimes.contenox.tool_access import accesses_of, root_access
from contenox_render.runtimes.contenox.tool_checks import refusal


@pytest.mark.parametrize(
    ("tool", "args", "key"),
    [
        ("local_shell.local_shell", {"command": "ls", "args": ["-l"]}, None),
        ("local_shell.local_shell", {"command": "/bin/ls"}, None),
        ("local_shell.local_shell", {"command": "ls -l"}, "_allowed_commands"),
        ("local_shell.local_shell", {"command": "pytest"}, "_allowed_commands"),
        ("local_shell.local_shell", {"command": "/usr/bin/sudo"}, "_denied_commands"),
        ("local_shell.local_shell", {"command": "ls", "shell": True}, "_allowed_commands"),
        ("local_fs.read_file", {"path": "src/a.py"}, None),
        ("local_fs.read_file", {"path": "/work/dist/a.js"}, "_denied_path_substrings"),
        ("local_fs.read_file", {"path": "dist/../a.js"}, None),
        ("local_fs.read_file", {"path": "../other/a"}, "_allowed_dir"),
        ("local_fs.read_file", {"path": "../work/a"}, None),
        ("local_fs.read_file", {"path": "/work"}, None),
        ("local_fs.read_file", {"path": "/workshop/a"}, "_allowed_dir"),
        ("local_fs.read_file", {"path": "..hidden/dist/a"}, "_denied_path_substrings"),
        ("native-jq.jq_query", {"path": " /etc/passwd"}, "_allowed_dir"),
        ("native-fs-browse.grep", {"path": "dist/a.js"}, None),
        ("native-web.web_get", {"url": "https://example.test/"}, None),
        ("native-web.web_get", {"url": "ftp://example.test/"}, "_allowed_schemes"),
        ("native-ssh.execute_remote_command", {"host": "example.test"}, "_allowed_hosts"),
        ("tracker.search", {"path": "/etc"}, None),
    ],
)
def test_what_the_shipped_settings_refuse(ws, tool, args, key):
    assert refusal(root_access(ws.project().build()), Call(*tool.split("."), args), "/work") == key


def test_the_runtime_lets_an_inline_table_replace_the_shipped_keys(ws):
    ws.config('[tools_policies]\nlocal_shell = { _denied_commands = "rm" }\n')
    call = Call("local_shell", "local_shell", {"command": "pytest"})
    assert [refusal(root_access(each), call) for each in ws.project().builds().values()] == ["_allowed_commands", None]


def test_a_hand_written_chain_wins_and_a_bare_name_hides_a_tool(ws):
    ws.agent(fields="tools: Bash")
    config = '{"tools": ["local_fs"], "hide_tools": ["sed"]}'
    ws.write(".contenox/chain-agent-helper.json", f'{{"tasks": [{{"id": "t", "execute_config": {config}}}]}}')
    (access,) = accesses_of(ws.project().build(), "helper")
    tools = [("local_fs", "read_file"), ("local_fs", "sed"), ("local_shell", "local_shell")]
    assert list(map(access.offers, tools)) == [True, False, False]
