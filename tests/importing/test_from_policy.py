import json
import tomllib
from itertools import product
from random import Random

import pytest

from contenox_render.engine.evaluator import Evaluator
from contenox_render.importing.importing import import_rules
from contenox_render.model.policy import Call, is_wider
from contenox_render.syntax.toml_text import inline

SHELL = "local_shell.local_shell"
SHIPPED = ("read_only", "ask_always", "auto_edit", "default", "strict", "acpx", "oracle", "serve")
ACTIONS = ("allow", "approve", "deny")
PATHS = [("path", "glob", glob) for glob in ("**/.env*", "**/.env.sample", "src/**", "**/*.{pem,key}")]
COMMANDS = [
    ("command", "command_blacklist", "dd,rm"),
    ("command", "command_ask_always", "git,mv"),
    ("command", "command_prefix_allowlist", "git status,ls"),
    ("command", "command_prefix_allowlist", "make"),
    ("args", "no_command_substitution", ""),
]
OTHERS = [("url", "host", "example.test"), ("repo", "eq", "main"), ("repo", "eq", " main"), ("", "eq", "x")]
CONDITIONS = {
    **dict.fromkeys(("local_fs.read_file", "local_fs.write_file", "local_fs.*", "native-fs-browse.grep"), PATHS),
    **dict.fromkeys((SHELL, "local_shell.*"), COMMANDS),
    **dict.fromkeys(("jira.close", "jira.*", "*.close", "native-web.web_get", "a b.c"), OTHERS),
    "*.*": PATHS + COMMANDS + OTHERS,
}
ARGUMENTS = [
    {},
    *({"path": path} for path in (".env", "a/.env.sample", "src/a.py", "src/.env", "src/a.pem", "b.key", "c")),
    *({"command": first, "args": rest} for first, *rest in map(str.split, ("rm x", "ls", "git status", "ls $(id)"))),
    *({"command": line, "shell": True} for line in ("ls && make", "ls | ls ./rm", "git status && ls", "make && make")),
    {"url": "https://a.example.test/"},
    {"repo": "main"},
    {"repo": " main", "": "x"},
]
TOOLS = list(
    product(
        ("local_fs", "native-fs-browse", "local_shell", "jira", "native-web", "a b", "new"),
        ("read_file", "write_file", "sed", "grep", "local_shell", "close", "web_get", "c", "new"),
    )
)


def rule(name, action, *when, **wait):
    conditions = [dict(zip(("key", "op", "value"), each, strict=True)) for each in when]
    return dict(zip(("tools", "tool"), name.split("."), strict=True), action=action, when=conditions, **wait)


def random_policy(random):
    rules = []
    for name in random.choices(list(CONDITIONS), k=random.randint(0, 7)):
        action = random.choice(ACTIONS)
        wait = {"timeout_s": random.choice((0, 0, 60, -1))} if action == "approve" else {}
        rules.append(rule(name, action, *random.sample(CONDITIONS[name], random.choice((0, 1, 1, 1, 2))), **wait))
    return {"default_action": random.choice(ACTIONS), "rules": rules}


def imported(ws, *rules, **keys):
    ws.write("p.json", json.dumps({"rules": rules, **keys}))
    return import_rules(ws.project(), "p.json", "ci")


def envelope(report):
    return tomllib.loads(report.toml)["envelopes"]["ci"]


def check_against_calls(ws, report):
    """With the evaluator alone, and the text as it would be pasted."""
    project = ws.project().with_files({str(ws.root / ".contenox/agents.toml"): report.toml.encode()})
    old, new = Evaluator(project.policy_file("p.json")), Evaluator(project.build("runtime").policy("ci"))
    for call in (Call(*tool, args) for tool in TOOLS for args in ARGUMENTS):
        was, now = old.decide(call).action, new.decide(call).action
        assert was == now if report.verdict == "equivalent" else not is_wider(now, was), (call, report.toml)


def test_a_random_policy_never_comes_out_wider(ws):
    random, verdicts = Random(1), []
    for _ in range(40):
        policy = random_policy(random)
        report = imported(ws, *policy["rules"], default_action=policy["default_action"])
        verdicts.append(report.verdict)
        if report.toml:
            check_against_calls(ws, report)
    assert verdicts.count("equivalent") >= 15
    assert set(verdicts) == {"equivalent", "narrower"}


@pytest.mark.parametrize("reading", [(), ("--as-runtime",)])
@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_policy_extends_its_envelope(ws, name, reading):
    ws.write("p.json", ws.run("render", name, "--stdout", *reading).out)
    report = import_rules(ws.project(), "p.json", "ci")
    assert (report.verdict, envelope(report)["extends"]) == ("equivalent", name)
    assert set(envelope(report)) <= {"extends", "always_deny"}


def test_a_child_states_only_what_differs(ws):
    ws.config('[envelopes.mine]\nextends = "default"\nshell = "deny"\ncompute.max_tokens = 0\ntools."jira.*" = "allow"')
    ws.write("p.json", ws.run("render", "mine", "--stdout").out)
    assert envelope(import_rules(ws.project(), "p.json", "ci")) == {
        "extends": "default",
        "shell": "deny",
        "compute": {"max_tokens": 0},
        "tools": {"jira.*": "allow"},
    }


@pytest.mark.parametrize("file", [".contenox/agents.toml", "~/.contenox/agents.toml"])
def test_a_parent_that_was_widened_does_not_widen_the_import(ws, file):
    ws.write("p.json", ws.run("render", "default", "--stdout").out)
    ws.write(file, '[envelopes.default]\nshell = "allow"\nalways_allow = [{ tools = "jira" }]\n')
    report = import_rules(ws.project(), "p.json", "ci")
    assert report.verdict == "equivalent"
    assert envelope(report)["extends"] != "default"


def test_lists_waits_and_bounds_are_carried(ws):
    report = imported(
        ws,
        rule(SHELL, "deny", COMMANDS[0]),
        rule(SHELL, "allow", COMMANDS[2]),
        rule(SHELL, "approve", COMMANDS[1], timeout_s=90, on_timeout="deny"),
        rule(SHELL, "deny"),
        rule("deploy.run", "approve", timeout_s=-1),
        compute={"maxTokens": 9, "modelAllowlist": ["m"]},
        attention={"allowAgentApprovals": True, "maxAgentApprovals": 2},
        trusted_binaries={"dirs": ["/usr/bin"], "hashes": {"/usr/bin/ls": "a" * 64}},
    )
    lists = {"blacklist": ["dd", "rm"], "prefix_allowlist": ["git status", "ls"], "ask_always": ["git", "mv"]}
    assert (report.verdict, report.changes) == ("equivalent", [])
    assert envelope(report) == {
        "default_action": "approve",
        "shell": {"grant": "deny", **lists, "timeout": "1m30s", "on_timeout": "deny"},
        "tools": {"deploy.run": {"grant": "approve", "timeout": "never"}},
        "compute": {"max_tokens": 9, "model_allowlist": ["m"]},
        "attention": {"allow_agent_approvals": True, "max_agent_approvals": 2},
        "trusted_binaries": {"dirs": ["/usr/bin"], "hashes": {"/usr/bin/ls": "a" * 64}},
    }


@pytest.mark.parametrize(
    "rules",
    [
        [rule(SHELL, "allow", COMMANDS[2]), rule(SHELL, "deny", ("command", "command_blacklist", "git"))],
        [rule(SHELL, "allow", COMMANDS[2]), rule(SHELL, "allow", COMMANDS[3])],
        [rule("jira.close", "allow", OTHERS[1]), rule("jira.*", "approve")],
        [rule("jira.close", "deny"), rule("jira.*", "allow", OTHERS[1])],
        [rule("local_fs.sed", "allow", PATHS[1]), rule("local_fs.sed", "deny", PATHS[0]), rule("local_fs.sed", "deny")],
        [rule("local_fs.write_file", "approve", PATHS[2]), rule("local_fs.write_file", "deny"), rule("*.sed", "deny")],
    ],
)
def test_an_order_that_an_envelope_lacks_can_still_be_equivalent(ws, rules):
    report = imported(ws, *rules)
    assert report.verdict == "equivalent"
    check_against_calls(ws, report)


def test_an_exception_to_a_deny_is_given_up_and_shown(ws):
    read = "local_fs.read_file"
    report = imported(ws, rule(read, "allow", PATHS[1]), rule(read, "deny", PATHS[0]), rule(read, "allow"))
    assert report.verdict == "narrower"
    assert [(each.call.args, each.before, each.after) for each in report.changes] == [
        ({"path": ".env.sample"}, "allow", "deny")
    ]
    assert "always_allow" not in envelope(report)


def test_a_rule_that_never_decides_is_left_out_with_a_note(ws):
    report = imported(ws, rule("jira.*", "deny"), rule("jira.close", "allow", OTHERS[1]))
    assert envelope(report) == {"default_action": "approve", "tools": {"jira.*": "deny"}}
    assert "1 rule (p.json:1)" in report.notes[0]


def random_envelope(random):
    def some(entries):
        return random.sample(entries, random.randint(0, 2))

    def grant(**lists):
        return {"grant": random.choice(ACTIONS)} | {key: some(entries) for key, entries in lists.items()}

    def standing():
        keys = ("tools", "tool", "when_key", "when_op", "when_value")
        names = some(list(CONDITIONS))
        return [
            dict(zip(keys, (*name.split("."), *random.choice(CONDITIONS[name][:2])), strict=True)) for name in names
        ]

    globs = [glob for _, _, glob in PATHS]
    keys = {
        "extends": random.choice(SHIPPED),
        "default_action": random.choice(ACTIONS),
        "files": {axis: grant(deny_paths=globs, approve_paths=globs) for axis in some(["read", "write"])},
        "shell": grant(blacklist=["dd", "rm"], prefix_allowlist=["ls", "git log"], ask_always=["git", "mv"]),
        "tools": {pattern: grant() for pattern in some(["jira", "jira.close", "*.close", "local_fs.sed", "*"])},
        "always_deny": standing(),
        "always_allow": standing(),
    }
    return {key: value for key, value in keys.items() if random.random() < 0.6}


def round_trip(ws, written):
    ws.config(f"envelopes.mine = {inline(written)}\n")
    ws.write("p.json", ws.run("render", "mine", "--stdout", "--as-runtime").out)
    return import_rules(ws.project(), "p.json", "ci").verdict


def test_what_an_envelope_renders_comes_back_equivalent(ws):
    random = Random(1)
    for _ in range(10):
        written = random_envelope(random)
        assert round_trip(ws, written) == "equivalent", written
