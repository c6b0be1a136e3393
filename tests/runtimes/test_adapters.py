"""One table of requests goes through every adapter. Then come the things that are particular to each."""

import shlex

import pytest

from contenox_render.runtimes.by_name import RUNTIMES
from hook_support import claude_event, copilot_event, send

POLICY = """
[envelopes.e]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["**/hr/**"], approve_paths = ["**/.env"] }
shell = { grant = "approve", blacklist = ["shred"], prefix_allowlist = ["ls", "pytest"] }
network.read = { grant = "allow", deny_hosts = ["inside.test"] }
always_deny = [{ tools = "board", when_key = "q", when_op = "eq", when_value = "pay" }]
[envelopes.e.tools]
"board.find" = "allow"
"a__b.c" = "deny"
"my-board.drop" = "deny"
"native-web" = "allow"
"claude-code.Skill" = "deny"
"copilot.skill" = "deny"
"""
# Each kind of call as a runtime spells it: the tool, and its arguments around the target.
CLAUDE_CODE = {
    "read": lambda path: ("Read", {"file_path": path}),
    "write": lambda path: ("Write", {"file_path": path, "content": ""}),
    "edit": lambda path: ("Edit", {"file_path": path}),
    "search": lambda path: ("Grep", {"pattern": "x", "path": path}),
    "list": lambda pattern: ("Glob", {"pattern": pattern}),
    "run": lambda line: ("Bash", {"command": line}),
    "powershell": lambda line: ("PowerShell", {"command": line}),
    "fetch": lambda url: ("WebFetch", {"url": url}),
    "connected": lambda call: (f"mcp__board__{call[0]}", {"q": call[1]}),
    "tool": lambda name: (name.capitalize(), {}),
}
COPILOT = {
    "read": lambda path: ("view", {"path": path}),
    "write": lambda path: ("create", {"path": path, "file_text": ""}),
    "edit": lambda path: ("edit", {"path": path}),
    "search": lambda path: ("grep", {"pattern": "x", "paths": [path]}),
    "list": lambda pattern: ("glob", {"pattern": pattern}),
    "run": lambda line: ("bash", {"command": line}),
    "powershell": lambda line: ("powershell", {"command": line}),
    "fetch": lambda url: ("web_fetch", {"url": url}),
    "connected": lambda call: (f"board-{call[0]}", {"q": call[1]}),
    "tool": lambda name: (name, {}),
}
COPILOT_AS_CLAUDE = {"view": "Read", "create": "Write", "edit": "Edit", "grep": "Grep", "glob": "Glob", "bash": "Bash"}
SPELLINGS = {
    "claude-code": ("claude-code", CLAUDE_CODE, lambda ws, tool, given: claude_event(ws, tool, **given)),
    "copilot": ("copilot", COPILOT, copilot_event),
    "copilot through claude code's export": (
        "claude-code",
        COPILOT,
        lambda ws, tool, given: claude_event(ws, COPILOT_AS_CLAUDE.get(tool, tool), **given) | {"timestamp": "now"},
    ),
}
CONTRACT = {
    "read": {"src/a.py": "allow", "app/.env": "ask", "../a": "ask", "hr/a": "deny", "": "deny", "a\0": "deny"},
    "write": {"src/b.py": "allow", ".github/hooks/a.json": "ask", ".claude/settings.json": "ask", ".git/a": "deny"},
    "edit": {"src/a.py": "allow", ".contenox/agents.toml": "ask", ".bashrc": "deny"},
    "search": {"src": "allow", "app": "ask", "..": "ask", "hr": "deny"},
    "list": {"**/*.py": "allow", "**/.e*": "ask", "../*": "ask", "hr/*": "deny"},
    "run": {"ls 2>&1": "allow", "ls; make": "ask", "ls \r": "ask", "ls; shred a": "deny", " ": "deny"},
    "powershell": {"ls": "ask", "shred a": "deny"},
    "fetch": {
        **dict.fromkeys(["https://docs.test/a?b", "https://me@192.0.2.1:8443"], "allow"),
        **dict.fromkeys(["https:inside.test", "https://inside%2Etest/", "https://inside\u3002test/"], "ask"),
        **dict.fromkeys(["https://inside.test\\@docs.test/", "http://3221225985/"], "ask"),
        **dict.fromkeys(["https://WIKI.inside.test/", "https://inside.test./", f"https://{'a' * 30000}/"], "deny"),
    },
    "connected": {("find", "a"): "allow", ("drop", "a"): "ask", ("find", "pay"): "deny"},
    "tool": {"task": None, "skill": "deny", "unheard_of": "ask"},
}


@pytest.fixture(autouse=True)
def project(ws, monkeypatch):
    ws.config(POLICY)
    ws.write("src/a.py", ""), ws.write("app/.env", "")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(ws.root))
    monkeypatch.delenv("COPILOT_PROJECT_DIR", raising=False)


def claude(ws, tool, policy="e", event=None, **arguments):
    return send(ws, claude_event(ws, tool, **arguments) | (event or {}), "claude-code", policy).get(
        "permissionDecision"
    )


def copilot(ws, tool, given=None, **arguments):
    return send(ws, copilot_event(ws, tool, given, **arguments), "copilot", "e").get("permissionDecision")


def test_the_contract_covers_every_runtime():
    assert {runtime for runtime, _, _ in SPELLINGS.values()} == set(RUNTIMES)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_the_contract(ws, spelling):
    runtime, calls, event = SPELLINGS[spelling]

    def decide(kind, target):
        return send(ws, event(ws, *calls[kind](target)), runtime, "e").get("permissionDecision")

    assert {kind: {target: decide(kind, target) for target in cases} for kind, cases in CONTRACT.items()} == CONTRACT


def test_network_read_bounds_a_fetch(ws):
    ws.config(POLICY.replace('network.read = { grant = "allow"', 'network.read = { grant = "approve"'))
    assert claude(ws, "WebFetch", url="https://docs.test/") == "ask"


def test_claude_codes_own_tools(ws):
    assert [claude(ws, "NotebookEdit", notebook_path="a.ipynb"), claude(ws, "Monitor", command="ls")] == ["allow"] * 2
    assert [claude(ws, tool) for tool in ("mcp__a__b__c", "mcp__", "ExitPlanMode")] == ["deny", "ask", None]
    assert [claude(ws, "Grep", glob=glob) for glob in ("*.py *.{md,txt}", "*.py,.env")] == ["allow", "ask"]
    assert claude(ws, "Bash", command="ls", dangerouslyDisableSandbox=True) == "ask"


def test_a_plan_file_gets_no_answer(ws):
    plans = ws.write("~/.claude/plans/a.md", "").parent
    (plans / "link.md").symlink_to(ws.root / "hr/a")
    names = ("a.md", "../CLAUDE.md", "a.sh", "link.md")
    assert [claude(ws, "Read", file_path=f"{plans}/{name}") for name in names] == [None, "ask", "ask", "deny"]


def test_a_search_asks_about_a_deny_that_the_export_lacks(ws):
    ws.write("src/hr/a", ""), ws.write("src/it/a", "")
    assert ws.run("export", "claude-code", "e", "--write").code == 0
    assert claude(ws, "Grep", path="src") == "allow"
    ws.config(POLICY.replace('"**/hr/**"', '"**/hr/**", "**/it/**"'))
    assert claude(ws, "Grep", path="src") == "ask"


def test_a_subagent_is_also_judged_by_its_envelope(ws):
    ws.write("src/it/a", "")
    own = "extends = 'read_only'\nfiles.read = { grant = 'allow', deny_paths = ['**/it/**'] }"
    ws.config(f"{POLICY}[envelopes.claude-code-checker]\n{own}")
    calls = [("Write", {"file_path": "a"}), ("Read", {"file_path": "hr/a"}), ("Grep", {"path": "src"}), ("Agent", {})]
    for agent, wanted in {"checker": ["deny", "deny", "ask", None], "other": ["allow", "deny", "allow", None]}.items():
        assert [claude(ws, tool, event={"agent_type": agent}, **given) for tool, given in calls] == wanted


def test_an_agent_is_denied_the_tools_that_it_lacks(ws):
    ws.agent("reader", "tools: Read\nposture: auto_edit")
    calls = {"Read": {"file_path": "a"}, "Bash": {"command": "ls"}, "mcp__board__find": {}, "TodoWrite": {}}
    assert [claude(ws, tool, "reader", **given) for tool, given in calls.items()] == ["allow", "deny", "deny", None]


def test_claude_codes_sandbox_is_told_by_exec_or_from_the_settings(ws):
    ws.config(POLICY + "[sandbox.e]")
    event = claude_event(ws, "Bash", command="pytest")
    assert "needs the policy's sandbox" in send(ws, event, "claude-code", "e")["permissionDecisionReason"]
    assert send(ws, event, "claude-code", "e", "--sandboxed")["permissionDecision"] == "allow"
    assert ws.run("export", "claude-code", "e", "--write").code == 0
    assert claude(ws, "Bash", command="pytest") == "allow"
    ws.write(".claude/settings.local.json", '{"sandbox": {"enabled": false}}')
    assert claude(ws, "Bash", command="pytest") == "ask"


def test_copilots_ways_to_name_what_it_searches(ws):
    ws.write("hr/a", ""), ws.write("my hr/a", "")
    given = [
        {"paths": "src"},
        {"paths": "my hr"},
        {},
        {"paths": [], "path": "hr"},
        {"paths": ["src hr"]},
        {"paths": [5]},
    ]
    assert [copilot(ws, "rg", **each) for each in given] == ["allow", "allow", "ask", "deny", "deny", "deny"]
    assert [copilot(ws, "view", path=path) for path in (".", "hr")] == ["allow", "deny"]


def test_every_file_of_a_patch_is_judged(ws):
    headers = {
        "*** Update File: src/a.py\n+*** Delete File: .git/a": "allow",
        "*** Update File: src/a.py\n*** Move to: CLAUDE.md": "ask",
        "*** Add File: a\n+x\n  *** Delete File: \t.git/a \r": "deny",
        "*** Add File: \ufeff.bashrc": "deny",
        "no header": "deny",
    }
    assert {text: copilot(ws, "apply_patch", f"*** Begin Patch\n{text}\n*** End Patch") for text in headers} == headers


def test_every_split_of_a_connected_tools_name_counts(ws):
    assert [copilot(ws, tool) for tool in ("my-board-drop", "board-find-all")] == ["deny", "ask"]


def test_copilots_lines_are_wrapped_in_the_sandbox_once(ws):
    ws.config(POLICY + "[sandbox.e]")

    def answer(line, *options):
        return send(ws, copilot_event(ws, "bash", command=line, description="d"), "copilot", "e", *options)

    changed = answer("pytest -k 'a b'")["modifiedArgs"]
    words = shlex.split(changed["command"])
    assert ("sandbox" in words, words[-3:], changed["description"]) == (True, ["bash", "-c", "pytest -k 'a b'"], "d")
    assert answer(changed["command"]).keys() == {"permissionDecision", "permissionDecisionReason"}
    assert answer(changed["command"], "--wrap-only") == {}
    assert answer(changed["command"] + "; make")["permissionDecision"] == "ask"
    assert "outside the sandbox" in answer("make")["permissionDecisionReason"]
    for line, decision in {"make": "ask", "shred a": "deny"}.items():
        first = answer(line, "--wrap-only")
        second = answer(first.pop("modifiedArgs")["command"])
        assert (first, second["permissionDecision"]) == ({}, decision)
        assert "outside" not in second["permissionDecisionReason"]
