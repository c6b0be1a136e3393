"""Each key of the model, each field of a declaration or a chain, and each kind of file is changed in turn.

A key or a field that is added without a case here fails the first tests; one whose change `diff` passes over fails
its case.
"""

import json
import typing

import pytest
from attrs import evolve, fields, frozen

from contenox_render.diff import declarations
from contenox_render.diff.fields import compare_fields, uncompared
from contenox_render.diff.projects import compare_projects
from contenox_render.model.config import Config
from contenox_render.model.envelope import Envelope
from contenox_render.model.policy import Policy
from contenox_render.model.policy_tests import PolicyTests
from contenox_render.model.table import Table, key, keys_of
from contenox_render.read.declaration import _WHY_NOT_CARRIED, FIELDS
from support import CONFIG, deny_rule

TESTS = ".contenox/policy-tests.toml"
AGENT = ".contenox/agents/a.md"
CHAIN = ".contenox/chain-agent-a.json"
RULE = {"tools": "s", "tool": "t", "when_key": "k", "when_op": "glob", "when_value": "v*"}


def tables_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Table):
        return [annotation]
    return [table for part in typing.get_args(annotation) for table in tables_in(part)]


def key_paths(table, path=()):
    """`e` stands for any name. A list of tables is one key."""
    for each in keys_of(table):
        below = tables_in(each.type)
        if not below or "tuple" in str(each.type):
            yield ".".join((*path, each.name))
        else:
            yield from key_paths(below[0], (*path, each.name, *["e"] * (typing.get_origin(each.type) is dict)))


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(name)} = {toml(each)}" for name, each in value.items()) + " }"
    return "[" + ", ".join(map(toml, value)) + "]" if isinstance(value, list) else json.dumps(value)


def outcome(ws, before, after):
    """The worst direction among the changes, or None if there is none."""
    old, new = ({str(ws.root / name): text.encode() for name, text in side.items()} for side in (before, after))
    changes = compare_projects(ws.project().with_files(old), ws.project().with_files(new)).changes
    return next(
        (word for word in ("wider", "unknown", "narrower", "same") if word in {c.direction for c in changes}), None
    )


# By a key's last name: its value before and after, what must stand beside it, and the outcome.
ASKS = {"grant": "approve"}
ANSWERS = {"allow_agent_answers": True}
APPROVALS = {"allow_agent_approvals": True}
VALUES = {
    "grant": ("deny", "allow", {}, "wider"),
    "timeout": ("1m", "2m", ASKS, "same"),
    "on_timeout": (None, "deny", ASKS, "same"),
    "deny_paths": (["**/x"], [], {"grant": "allow"}, "wider"),
    "approve_paths": (["**/x"], [], {"grant": "allow"}, "wider"),
    "blacklist": (["rm"], [], ASKS, "wider"),
    "substitution": ("deny", "off", ASKS, "wider"),
    "prefix_allowlist": ([], ["ls"], ASKS, "wider"),
    "ask_always": (["rm"], [], {"grant": "allow"}, "wider"),
    "deny_hosts": (["a.test"], [], ASKS, "wider"),
    **dict.fromkeys(("hosts", "readable", "writable"), ([], ["a.test"], {}, "wider")),
    "env": ([], ["A"], {}, "wider"),
    "extends": ("acpx", "default", {}, "wider"),
    "description": ("One.", "Two.", {}, "same"),
    "max_turns": (1, 0, {}, "wider"),
    "max_tool_calls": (1, 2, {}, "wider"),
    "max_tokens": (1, 2, {}, "wider"),
    "chain.max_tokens": ("1", "2", {}, "wider"),
    "model_allowlist": (["a"], ["a", "b"], {}, "wider"),
    "backend_allowlist": (["a"], ["a", "b"], {}, "wider"),
    "on_exhausted": ("", "finish_stuck", {}, "same"),
    "allow_agent_answers": (False, True, {}, "wider"),
    "max_agent_answers": (1, 0, ANSWERS, "wider"),
    "allow_agent_approvals": (False, True, {}, "wider"),
    "max_agent_approvals": (19, 0, APPROVALS, "wider"),
    "dirs": (["/a"], ["/a", "/b"], {}, "wider"),
    "hashes": ({"/a": "a" * 64}, {"/a": "b" * 64}, {}, "wider"),
    "always_deny": ([RULE], [], {}, "wider"),
    "always_allow": ([], [RULE], {}, "wider"),
    "policy.default_action": ("deny", "approve", {}, "wider"),
    "tools_policies": ({"native-web": {"_max_attempts": "1"}}, {}, {}, "wider"),
    "scope_with_dialect": (True, False, {}, "unknown"),
    "tools": ({"Look": "a.b"}, {"Look": "c.d"}, {}, "unknown"),
    "models": ({"m": "a:b"}, {"m": "a:c"}, {}, "same"),
    "pin_model": (False, True, {}, "same"),
    **dict.fromkeys(("token_limit", "main_rounds", "recovery_rounds", "retry_on_failure"), (1, 2, {}, "wider")),
    **dict.fromkeys(("think", "model", "provider", "alt_model", "alt_provider"), ("a", "b", {}, "same")),
    **dict.fromkeys(("router_model", "router_provider"), ("a", "b", {}, "same")),
}
NO_WAIT = ("network.read", "network.write", "missions.answer")


def is_exempt(path):
    """It can have only one value; or no file may set it; or it is read only under other defaults."""
    table, _, name = path.rpartition(".")
    return path == "version" or ("timeout" in name and table.endswith(NO_WAIT)) or ".postures." in path


@pytest.mark.parametrize("path", [path for path in key_paths(Config) if not is_exempt(path)])
def test_every_key_of_agents_toml(ws, path):
    table, _, name = path.rpartition(".")
    before, after, beside, expected = VALUES.get(".".join(path.split(".")[-2:])) or VALUES[name]

    def config(value):
        keys = beside | ({} if value is None else {name: value})
        if name == "tools_policies":
            return f"[{path}.native-web]\n" + ('_max_attempts = "1"' if value else "")
        header = "[envelopes.e]\n" * path.startswith("sandbox") + (f"[{table}]\n" if table else "")
        return header + "".join(f"{k} = {toml(v)}\n" for k, v in keys.items())

    assert outcome(ws, {CONFIG: config(before)}, {CONFIG: config(after)}) == expected


@pytest.mark.parametrize("name", [each.name for each in keys_of(tables_in(fields(Envelope).always_deny.type)[0])])
def test_every_key_of_a_standing_rule(ws, name):
    changed = RULE | {name: "eq" if name == "when_op" else "other"}
    before, after = ({CONFIG: f"[envelopes.e]\nalways_deny = [{toml(rule)}]"} for rule in (RULE, changed))
    assert outcome(ws, before, after) == "wider"


@pytest.mark.parametrize(
    "name", [path.rpartition(".")[2] for path in key_paths(Config) if path.startswith("policy.postures")]
)
def test_every_key_of_a_posture_under_defaults_that_have_no_envelopes(ws, name):
    postures = "".join(
        f'[policy.postures.{each}]\n{name} = "deny"\n' for each in ("read_only", "ask_always", "auto_edit")
    )
    defaults = ws.write("defaults.toml", "[chain]\ntoken_limit = 1\nmain_rounds = 1\nrecovery_rounds = 1\n" + postures)
    old = ws.project(defaults=str(defaults))
    new = old.with_files({str(ws.root / CONFIG): f'policy.postures.read_only.{name} = "allow"'.encode()})
    assert compare_projects(old, new).verdict == "wider"


def test_a_key_that_the_model_gains_is_unknown_until_it_is_listed(ws):
    @frozen(eq=False, kw_only=True)
    class Sandboxing(Table):
        enabled: bool | None = key()

    config = ws.project().build().config
    old, new = (uncompared(evolve(config, naming=Sandboxing(origin=config.origin, enabled=on))) for on in (True, False))
    assert [(change.direction, change.setting) for _, change in compare_fields(old, new)] == [
        ("unknown", "naming.enabled")
    ]


def test_a_policy_has_no_part_that_is_passed_over():
    compared, notes = {"rules", "default_action", "compute", "attention", "trusted_binaries"}, {"header", "reserved"}
    assert {each.name for each in fields(Policy)} == compared | notes | {"default_origin"}


def declaration(lines="", name="a", body="Work."):
    described = "" if "description" in lines else "description: About\n"
    return f"---\nname: {name}\n{described}{lines}\n---\n{body}\n"


DECLARED = {
    "description": ("One", "Two", "same"),
    "tools": ("Read", "Read, Bash", "wider"),
    "disallowedTools": ("Write", "[]", "wider"),
    "permissionMode": ("plan", "acceptEdits", "wider"),
    "posture": ("read_only", "auto_edit", "wider"),
    "model": ("opus", "haiku", "same"),
    "effort": ("low", "high", "same"),
    "maxTurns": ("2", "3", "wider"),
    "mcpServers": ("{s: {command: a}}", "{s: {command: b}}", "wider"),
    "remoteTools": ("{s: {url: 'https://a.test'}}", "{s: {url: 'https://b.test'}}", "wider"),
    "mainAgent": ("true", "false", "wider"),
    "subagent": ("false\nmainAgent: true", "true\nmainAgent: true", "wider"),
    "color": ("red", "blue", "same"),
    "skills": ("[a]", "[b]", "same"),
    "author": ("Kim", "Sam", "same"),
}


@pytest.mark.parametrize(
    "name", sorted({*FIELDS["claude-code"], *FIELDS["antigravity"], *_WHY_NOT_CARRIED, *DECLARED, "novel"})
)
def test_every_field_of_a_declaration(ws, name):
    path = AGENT if name in FIELDS["claude-code"] or name not in FIELDS["antigravity"] else ".agents/agents/a.md"
    if name == "name":
        assert outcome(ws, {path: declaration()}, {path: declaration(name="b")}) == "wider"
        return
    is_read = name in (*FIELDS["claude-code"], *FIELDS["antigravity"], *declarations.HARMLESS)
    before, after, expected = DECLARED[name] if is_read else ("a", "b", "unknown")
    assert outcome(ws, *({path: declaration(f"{name}: {value}")} for value in (before, after))) == expected


IN_CHAIN = {
    "$schema": ("x", "same"),
    "debug": (True, "same"),
    "description": ("x", "same"),
    "token_limit": (10**7, "wider"),
    "novel": (1, "unknown"),
    "tasks.description": ("x", "same"),
    "tasks.handler": ("x", "unknown"),
    "tasks.system_instruction": ("x", "same"),
    "tasks.input_var": ("x", "same"),
    "tasks.retry_on_failure": (1, "wider"),
    "tasks.novel": (1, "unknown"),
    **{f"tasks.execute_config.{name}": ("x", "same") for name in ("model", "provider", "think")},
    "tasks.execute_config.max_tokens": (None, "wider"),
    "tasks.execute_config.tools": (["*"], "wider"),
    "tasks.execute_config.hide_tools": (["sed"], "narrower"),
    "tasks.execute_config.tools_policies": ({}, "wider"),
    "tasks.execute_config.pass_clients_tools": (True, "unknown"),
    "tasks.execute_config.Tools": (["*"], "unknown"),
    "tasks.transition.on_failure": ("a-agent", "unknown"),
    "tasks.transition.branches": ([{"operator": "default", "goto": "a-tools"}], "unknown"),
    "tasks.transition.novel": (1, "unknown"),
}


def test_every_key_that_we_write_into_a_chain_has_a_case(ws):
    ws.agent("a", "disallowedTools: Write")
    chain = ws.document("chain-agent-a.json")
    tasks = {f"tasks.{name}" for task in chain["tasks"] for name in task}
    inner = {
        f"tasks.{part}.{name}" for t in chain["tasks"] for part in ("execute_config", "transition") for name in t[part]
    }
    assert {*chain, *tasks, *inner} - set(IN_CHAIN) == {
        "id",
        "tasks",
        "tasks.id",
        "tasks.execute_config",
        "tasks.transition",
    }


@pytest.mark.parametrize("path", IN_CHAIN)
def test_every_key_of_a_hand_written_chain(ws, path):
    ws.agent("a", "tools: Read")
    chain = table = ws.document("chain-agent-a.json")
    assert outcome(ws, {}, {CHAIN: json.dumps(chain)}) is None
    *steps, name = path.split(".")
    for step in steps:
        table = table[step][0] if step == "tasks" else table[step]
    table[name], expected = IN_CHAIN[path]
    assert outcome(ws, {}, {CHAIN: json.dumps(chain)}) == expected


READS = 'policy = ["default", "strict"]\nread = "**/hr/**"\nroutes = "all"\nat_most = "deny"\n'
CALLS = 'policy = "*"\ncall = "s.t"\nargs = { a = "b" }\nexpect = "deny"\n'
# An entry, and the edit that makes it ask for less.
WEAKENED = {
    "test.policy": (CALLS, '"*"', '"default"'),
    "test.call": (CALLS, "s.t", "s.u"),
    "test.args": (CALLS, '"b"', '"c"'),
    "test.expect": (CALLS, "deny", "approve"),
    **{
        f"test.{form}": (f'policy = "*"\n{form} = "one"\nexpect = "deny"', "one", "two")
        for form in ("run", "read", "write")
    },
    "invariant.policy": (READS, ', "strict"', ""),
    "invariant.read": (READS, "hr/", "hr/pay/"),
    "invariant.write": (READS.replace("read", "write"), "hr/", "hr/pay/"),
    "invariant.call": ('policy = "*"\ncall = "s"\nat_most = "deny"', '"s"', '"s.t"'),
    "invariant.run": ('policy = "*"\nrun = "git"\nat_most = "deny"', "git", "git push"),
    "invariant.ability": ('policy = "*"\nability = "network"\nat_most = "deny"', "network", "write-files"),
    "invariant.routes": (READS, '"all"', '"axis"'),
    "invariant.untracked": (READS + "untracked = false", "false", "true"),
    "invariant.ignore_case": (READS + "ignore_case = true", "true", "false"),
    "invariant.never_asks": ('policy = ["acpx", "oracle"]\nnever_asks = true', ', "oracle"', ""),
    "invariant.within": ('policy = "acpx"\nwithin = "ask_always"', "ask_always", "auto_edit"),
    "invariant.at_most": (READS, "deny", "approve"),
    "effects.commands": ('commands = { "go test" = ["network"] }', '"network"', ""),
    "effects.tools": ('tools = { "*" = [], "s.*" = ["network"] }', ', "s.*" = ["network"]', ""),
}
INCOMPARABLE = ("test.call", "test.args", "test.run", "test.read", "test.write", "invariant.ability")


@pytest.mark.parametrize(
    "path", [f"{top.name}.{each.name}" for top in keys_of(PolicyTests)[1:] for each in keys_of(tables_in(top.type)[0])]
)
def test_every_key_of_the_policy_tests(ws, path):
    entry, strong, weak = WEAKENED[path]
    header = "[effects]\n" if path.startswith("effects") else f"[[{path.partition('.')[0]}]]\n"
    before, after = {TESTS: header + entry}, {TESTS: header + entry.replace(strong, weak)}
    assert outcome(ws, before, after) == "wider"
    assert outcome(ws, after, before) == ("wider" if path in INCOMPARABLE else "narrower")


def test_an_output_folder_excuses_only_what_a_render_writes(ws):
    folder = {".contenox/out/.contenox-render-files": ""}
    assert outcome(ws, folder, folder | {".contenox/out/hitl-policy-a.json": "{}"}) is None
    assert outcome(ws, folder, folder | {".contenox/out/config.yaml": "a: b"}) == "unknown"


def test_a_transport_counts_only_when_it_is_not_the_usual_one(ws):
    unset, usual, other = (
        {AGENT: declaration(f"mcpServers: {{s: {{url: 'https://a.test'{more}}}}}")}
        for more in ("", ", type: http, headers: {}", ", type: sse")
    )
    assert (outcome(ws, unset, usual), outcome(ws, usual, other)) == (None, "wider")


TREE = {".contenox/agents/t/agent.md": declaration("tools: Read", "t")}
FILES = {
    CONFIG: ("[envelopes.e]", "wider"),
    TESTS: ("broken", "unknown"),
    AGENT: (declaration(), "wider"),
    CHAIN: ('{"tasks": []}', "wider"),
    ".contenox/chain-agent-t.json": ("broken", "unknown"),
    ".contenox/hitl-policy-default.json": ('{"default_action": "allow"}', "wider"),
    ".contenox/workspace.id": ("{}", "unknown"),
    ".contenox/accepted.toml": ("", "same"),
    ".contenox/skills/s.md": ("Do this.", "same"),
    ".contenox/skills/s/SKILL.md": ("Do this.", "same"),
    ".contenox/config.yaml": ("a: b", "unknown"),
    ".contenox/system/chain.json": ("{}", "unknown"),
    ".contenox/README.md": ("Notes.", None),
    ".contenox/agents.schema.json": ("{}", None),
    ".contenox/system/hitl-policy-schema.json": ("{}", "unknown"),
    ".contenox/agents/README.md": ("Notes.", None),
    ".contenox/agents/logo.png": ("", None),
    ".contenox/agents/refused.md": ("Only prose.", "unknown"),
    ".contenox/agents/z.md": (declaration("tools: Read", "t"), "unknown"),
    ".contenox/agents/t/notes.md": ("Notes.", "same"),
    ".contenox/agents/t/recovery.md": (declaration("tools: Bash"), "wider"),
    ".contenox/agents/t/failure.md": (declaration("mcpServers: {s: {command: x}}"), "wider"),
    ".claude/agents/a.md": (declaration(), "wider"),
    ".claude/agents/deep/refused.MD": ("Only prose.", "unknown"),
    ".agents/agents/a.md": (declaration("mainAgent: true"), "wider"),
    ".agents/agents/either.md": (declaration(), "unknown"),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file(ws, name):
    text, expected = FILES[name]
    assert outcome(ws, TREE, TREE | {name: text}) == expected
    assert outcome(ws, TREE | {name: text}, TREE | {name: text}) is None


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (CONFIG, '[tools_policies.native-fs-browse]\n_denied_path_substrings = ".env"'),
        (CONFIG, f"[envelopes.default]\nalways_deny = [{deny_rule('**/hr/**')}]"),
        (CONFIG, '[envelopes.default]\ndescription = "Ours."'),
        (TESTS, f"[[invariant]]\n{READS}"),
    ],
)
def test_what_the_commands_that_edit_add_is_no_wider(ws, name, text):
    ws.agent()
    old = ws.project()
    comparison = compare_projects(old, old.with_files({str(ws.root / name): text.encode()}))
    assert comparison.changes
    assert comparison.is_no_wider
