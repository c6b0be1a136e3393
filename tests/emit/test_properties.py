"""What holds for every valid configuration."""

import json
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

import contenox_render
from contenox_render.model.policy import PERMISSIVENESS
from support import CONFIG

ACTIONS = st.sampled_from(["allow", "approve", "deny"])
GLOBS = st.sampled_from(["**/.env", "**/*.{pem,key}", "src/**"])
CALLS = [
    *(
        ("local_fs", tool, {"path": path})
        for tool in ("read_file", "write_file")
        for path in ("a/.env", "a/b.pem", "src/a.go", "/home/a/.ssh/config", "/home/a/.netrc")
    ),
    *(("local_shell", "local_shell", {"command": command}) for command in ("ls", "rm", "make")),
    *((toolset, tool, {}) for toolset in ("jira", "mission", "other") for tool in ("close", "mission_start")),
]


def some(**keys):
    return st.fixed_dictionaries({}, optional=keys)


def grants(**refinements):
    def with_wait(grant, timeout):
        return grant | {"timeout": timeout} if timeout and grant["grant"] == "approve" else grant

    plain = st.fixed_dictionaries({"grant": ACTIONS}, optional=refinements)
    return st.builds(with_wait, plain, st.sampled_from([None, "90s", "never"]))


WORDS = st.lists(st.sampled_from(["ls", "rm", "make"]), max_size=2)
PATH_GRANTS = grants(deny_paths=st.lists(GLOBS, max_size=2), approve_paths=st.lists(GLOBS, max_size=2))
RULES = st.lists(
    st.sampled_from([{"tools": "jira"}, {"tool": "close"}, {"tools": "local_shell", "tool": "*"}])
    | GLOBS.map(lambda glob: {"tools": "local_fs", "when_key": "path", "when_op": "glob", "when_value": glob}),
    max_size=2,
)
AXES = {
    "default_action": grants(),
    "files": some(read=PATH_GRANTS, write=PATH_GRANTS),
    "shell": grants(blacklist=WORDS, prefix_allowlist=WORDS, ask_always=WORDS),
    "missions": some(fire=grants(), answer=ACTIONS.map(lambda action: {"grant": action})),
    "tools": st.dictionaries(st.sampled_from(["*", "jira", "jira.*", "jira.close", "*.close"]), grants(), max_size=4),
    "compute": some(max_turns=st.integers(0, 1), max_tokens=st.integers(0, 9)),
    "attention": some(allow_agent_approvals=st.booleans(), max_agent_answers=st.integers(0, 9)),
    "trusted_binaries": some(hashes=st.dictionaries(st.sampled_from(["/a", "/b", "/C"]), st.just("0" * 64))),
    "always_deny": RULES,
    "always_allow": RULES,
}
POLICY = some(default_action=ACTIONS, always_deny=RULES, always_allow=RULES)


def configs(**envelopes):
    return st.fixed_dictionaries(
        {
            "envelopes": st.fixed_dictionaries(envelopes),
            "policy": POLICY,
            "agents": st.fixed_dictionaries({"helper": st.fixed_dictionaries({"policy": POLICY})}),
        }
    )


OWN = {"a": some(**AXES), "b": st.fixed_dictionaries({"extends": st.just("a")}, optional=AXES)}
CONFIGS = configs(**OWN, read_only=some(always_deny=RULES, default_action=grants(), tools=AXES["tools"]))
HOMES = configs(a=some(always_deny=RULES))
NAMES = ("a", "b", "helper")


def toml(config, shuffle=None):
    """Inline tables in the given order; with `shuffle`, any order, with sugar and dotted keys."""

    def pairs(table, prefix=""):
        items = list(table.items())
        if shuffle:
            shuffle.shuffle(items)
        for key, value in items:
            if shuffle and isinstance(value, dict) and list(value) == ["grant"]:
                value = value["grant"]
            if shuffle and value and isinstance(value, dict) and shuffle.random() < 0.5:
                yield from pairs(value, f'{prefix}"{key}".')
            else:
                yield f'{prefix}"{key}" = {spell(value)}'

    def spell(value):
        if isinstance(value, dict):
            return f"{{ {', '.join(pairs(value))} }}"
        return f"[{', '.join(map(spell, value))}]" if isinstance(value, list) else json.dumps(value)

    return "\n".join(pairs(config))


def load(ws, config, home=None, shuffle=None, **options):
    ws.agent()
    ws.write(CONFIG, toml(config, shuffle))
    ws.write("~/" + CONFIG, toml(home or {}))
    return contenox_render.load(**options)


@settings(max_examples=50)
@given(CONFIGS, st.integers(0, 999).map(Random))
def test_sugar_and_key_order_never_change_the_bytes(ws, config, shuffle):
    assert load(ws, config, shuffle=shuffle).files() == load(ws, config).files()


@settings(max_examples=50)
@given(CONFIGS, HOMES)
def test_standing_denies_always_lead(ws, config, home):
    rules = json.loads(load(ws, config, home).files()["hitl-policy-b.json"])["rules"]
    owners = [home["policy"], config["policy"], home["envelopes"]["a"], *(config["envelopes"][name] for name in "ab")]
    written = (rule for owner in owners for rule in owner.get("always_deny", ()))
    expected = list(dict.fromkeys((r.get("tools", ""), r.get("tool", ""), r.get("when_value")) for r in written))
    # The first rule is the shipped one.
    leading = rules[1 : len(expected) + 1]
    assert [(rule["tools"], rule["tool"], rule.get("when", [{}])[0].get("value")) for rule in leading] == expected
    assert {rule["action"] for rule in rules[: len(expected) + 1]} == {"deny"}


@settings(max_examples=30)
@given(CONFIGS, st.booleans())
def test_every_emitted_policy_loads_and_decides_as_compiled(ws, config, as_runtime):
    workspace = load(ws, config, as_runtime=as_runtime)
    files = workspace.files()
    for name in NAMES:
        loaded = contenox_render.load_policy(ws.write("policy.json", files[f"hitl-policy-{name}.json"]))
        compiled = workspace.policy(name)
        assert [loaded.decide(*call) for call in CALLS] == [compiled.decide(*call) for call in CALLS]


@settings(max_examples=50)
@given(CONFIGS, HOMES)
def test_the_default_reading_is_never_more_permissive(ws, config, home):
    ours, theirs = load(ws, config, home), load(ws, config, home, as_runtime=True)
    for name in NAMES:
        policies = ours.policy(name), theirs.policy(name)
        for call in CALLS:
            default, runtime = (PERMISSIVENESS[policy.decide(*call).action] for policy in policies)
            assert default <= runtime, (name, call)
