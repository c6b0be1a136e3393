from hypothesis import given
from hypothesis import strategies as st

from contenox_render.enforce.export_merge import RECORDS, entries, with_export, without_export

WORDS = st.lists(st.sampled_from(["a", "b", "c", "d"]), max_size=4)
USERS_HOOK = {"type": "command", "command": "format-it"}


def some_of(**values):
    return st.fixed_dictionaries({}, optional=values)


def hooks(policy):
    ours = {"type": "command", "command": f"contenox-render hook claude-code {policy} || exit 2"}
    return {"PreToolUse": [{"matcher": "*", "hooks": [ours]}]}


USERS = st.none() | some_of(
    model=st.just("opus"),
    permissions=some_of(deny=WORDS, allow=WORDS, mode=st.sampled_from(["disable", "other"])),
    sandbox=some_of(enabled=st.booleans(), filesystem=some_of(denyRead=WORDS)),
    hooks=some_of(PreToolUse=st.sampled_from([[], [{"matcher": "*", "hooks": [USERS_HOOK]}]])),
)
DISTINCT = WORDS.map(lambda words: list(dict.fromkeys(words)))
EXPORTS = st.fixed_dictionaries(
    {
        "hooks": st.sampled_from(["dev", "ci"]).map(hooks),
        "permissions": st.fixed_dictionaries({"deny": DISTINCT, "mode": st.just("disable")}),
    },
    optional={"sandbox": st.fixed_dictionaries({"enabled": st.just(True), "filesystem": some_of(denyRead=DISTINCT)})},
)


@given(USERS, st.lists(EXPORTS, min_size=1, max_size=3))
def test_any_run_of_exports_holds_the_last_one_and_comes_out_whole(users, exports):
    document = users
    for fresh in exports:
        document = with_export(document, fresh, {})
        assert with_export(document, fresh, {}) == document
        assert set(entries(fresh)) <= set(entries(document)) <= {*entries(fresh), *entries(users)}
    assert without_export(document, {}) == users


def test_a_value_that_the_user_changed_since_is_theirs():
    document = with_export(None, {"hooks": hooks("dev"), "sandbox": {"enabled": True}}, {})
    document["sandbox"]["enabled"] = False
    assert without_export(document, {}) == {"sandbox": {"enabled": False}}


def test_a_damaged_record_removes_nothing_of_the_users():
    document = {"permissions": {"deny": ["a"]}} | dict.fromkeys(RECORDS, 5)
    assert without_export(document, {}) == {"permissions": {"deny": ["a"]}}
