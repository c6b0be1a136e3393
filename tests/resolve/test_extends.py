import pytest


@pytest.fixture
def child(ws):
    """The policy of an envelope with these lines, under a parent with those."""

    def render(parent, own):
        ws.config(f'[envelopes.child]\nextends = "parent"\n{own}\n[envelopes.parent]\n{parent}')
        return ws.policy("child", as_runtime=True)

    return render


@pytest.mark.parametrize("grant", ['"approve"', '{ grant = "approve" }'])
def test_a_grant_replaces_the_parents_lists_and_wait(child, grant):
    policy = child('shell = { grant = "approve", blacklist = ["dd"], timeout = "1m" }', f"shell = {grant}")
    assert policy["rules"] == [{"tools": "local_shell", "tool": "local_shell", "action": "approve"}]


def test_the_other_half_of_an_axis_is_inherited(child):
    policy = child('files = { read = "allow", write = "allow" }', 'files.write = "deny"')
    assert [rule["action"] for rule in policy["rules"]] == ["allow"] * 8 + ["deny"] * 3


def test_tools_replace_pattern_by_pattern(child):
    policy = child('tools = { a = { grant = "approve", timeout = "1m" }, b = "deny" }', 'tools.a = "approve"')
    assert policy["rules"] == [
        {"tools": "b", "tool": "*", "action": "deny"},
        {"tools": "a", "tool": "*", "action": "approve"},
    ]


def test_blocks_merge_key_by_key(child):
    old, new = "0" * 64, "f" * 64
    policy = child(
        'compute = { max_turns = 1, max_tokens = 5, model_allowlist = ["a"], on_exhausted = "finish_stuck" }\n'
        f'trusted_binaries = {{ dirs = ["/a"], hashes = {{ "/z" = "{old}", "/y" = "{old}" }} }}',
        'compute = { max_tokens = 0, model_allowlist = ["b"], on_exhausted = "" }\n'
        f'trusted_binaries.hashes."/z" = "{new}"',
    )
    assert policy["compute"] == {"maxTurns": 1, "modelAllowlist": ["b"]}
    assert policy["trusted_binaries"]["dirs"] == ["/a"]
    assert list(policy["trusted_binaries"]["hashes"].items()) == [("/y", old), ("/z", new)]


@pytest.mark.parametrize("key", ["always_deny", "always_allow"])
def test_standing_rules_accumulate_without_duplicates(child, key):
    policy = child(f'{key} = [{{ tools = "b" }}]', f'{key} = [{{ tools = "a" }}, {{ tools = "b" }}]')
    assert [(rule["tools"], rule["tool"]) for rule in policy["rules"]] == [("b", ""), ("a", "")]


def test_description_and_default_action_are_inherited(child):
    policy = child('description = "Shared."\ndefault_action = "deny"', "")
    assert policy["//"].startswith("Shared. ")
    assert policy["default_action"] == "deny"
    assert child("", "")["default_action"] == "approve"


def test_a_chain_of_eight_is_accepted(ws):
    links = "".join(f'[envelopes.e{n + 1}]\nextends = "e{n}"\n' for n in range(7))
    ws.config(f'[envelopes.e0]\ndefault_action = "deny"\n{links}')
    assert ws.policy("e7")["default_action"] == "deny"


def test_only_the_offender_is_blamed(ws):
    ws.config('[envelopes.a]\nextends = "b"\n[envelopes.b]\nextends = "gone"')
    assert ws.diagnostics() == [("error", "extends", 4)]


def test_a_cycle_through_the_defaults_is_blamed_on_the_user(ws):
    ws.config('[envelopes.read_only]\nextends = "strict"')
    assert ws.diagnostics() == [("error", "extends", 2)]
