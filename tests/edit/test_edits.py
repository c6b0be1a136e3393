import copy
import re

import pytest
import tomli
from hypothesis import given, settings
from hypothesis import strategies as st

from contenox_render.edit.edits import edited
from contenox_render.files.disk import Disk
from contenox_render.files.file_system import Overlay
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.edit import AppendItems, RemoveValue, RenameKey, ReplaceText, SetValue

FILE = "/no-such-folder/agents.toml"
DEV = ("envelopes", "dev")
READ = (*DEV, "files", "read")
RULE = {"tools": "github", "tool": "merge"}
LONG = [f"**/a-rather-long-folder-name-{number}/**" for number in range(3)]


def after(text, *edits):
    return edited(Overlay(Disk(), {FILE: None if text is None else text.encode()}), edits)[FILE].decode()


def test_a_new_file_reads_like_a_persons():
    envelope = {
        "extends": "default",
        "files": {"read": "allow", "write": {"grant": "approve", "deny_paths": LONG}},
        "tools": {"github.*": "deny"},
        "always_deny": [RULE],
    }
    assert after(
        None,
        SetValue(FILE, ("version",), 1),
        SetValue(FILE, DEV, envelope, "For daily work."),
        AppendItems(FILE, (*DEV, "always_deny"), ({"tools": "jira"},), "Nor tickets."),
    ) == (
        "version = 1\n\n# For daily work.\n[envelopes.dev]\n"
        'extends = "default"\nfiles.read = "allow"\n\n'
        '[envelopes.dev.files.write]\ngrant = "approve"\ndeny_paths = [\n'
        + "".join(f'  "{glob}",\n' for glob in LONG)
        + ']\n\n[envelopes.dev.tools]\n"github.*" = "deny"\n\n'
        '[[envelopes.dev.always_deny]]\ntools = "github"\ntool = "merge"\n\n'
        '# Nor tickets.\n[[envelopes.dev.always_deny]]\ntools = "jira"\n'
    )


def test_a_new_table_follows_its_relatives_and_their_comments():
    text = '[envelopes.dev]\nshell = "deny"\n# extends = "x"\n\n# -- Chains --\n\n[chain]\nthink = "low"'
    assert after(text, AppendItems(FILE, (*DEV, "always_deny"), (RULE,))) == text.replace(
        "\n# -- C", '\n[[envelopes.dev.always_deny]]\ntools = "github"\ntool = "merge"\n\n# -- C'
    )


def test_a_bare_action_becomes_a_table_and_keeps_its_comments():
    text = '[envelopes.dev]\n# above\nfiles.read = "allow"  # beside\nshell = "deny"\n'
    short = after(text, SetValue(FILE, READ, {"grant": "allow", "deny_paths": ["**/.env"]}))
    assert short == text.replace('"allow"', '{ grant = "allow", deny_paths = ["**/.env"] }')
    long = after(text, SetValue(FILE, READ, {"grant": "allow", "deny_paths": LONG}, "new"))
    assert long.startswith('[envelopes.dev]\nshell = "deny"\n\n# above\n# beside\n# new\n[envelopes.dev.files.read]\n')


@pytest.mark.parametrize(
    "text",
    ["", "[tools_policies]\n", 'tools_policies = { local_shell = { _x = "1" } }\n', 'tools_policies.a._x = "1"\n'],
)
def test_no_inline_table_is_made_where_the_runtime_would_read_it_as_replacing(text):
    result = after(text, SetValue(FILE, ("tools_policies", "local_fs", "_allowed_dir"), "."))
    assert '[tools_policies.local_fs]\n_allowed_dir = "."\n' in result


@pytest.mark.parametrize(
    ("text", "indexes", "expected"),
    [
        ('a = ["x", "y", "z"]', [1], 'a = ["x", "z"]'),
        ('a = ["x", "y", "z"]', [1, 2], 'a = ["x"]'),
        ('a = ["x", "y"]', [0, 1], "a = []"),
        ('a = [\n  # readers\n  "x",\n  "y", # why\n  "z"\n]', [0, 2], 'a = [\n  # readers\n  "y", # why\n]'),
        ('a = [\n  "x", "y", # both\n  "z", "w",\n]', [1, 3], 'a = [\n  "x", # both\n  "z",\n]'),
        ("[[a]]\nx = 1\n\n[[a]]\nx = 2\n", [1], "[[a]]\nx = 1\n"),
    ],
)
def test_entries_leave_by_their_first_positions(text, indexes, expected):
    assert after(text, *(RemoveValue(FILE, ("a", index)) for index in indexes)) == expected


def test_a_key_is_renamed_wherever_it_is_spelt():
    text = "[envelops.a]\nx = 1\n[ envelops . b ]  # envelops\n"
    assert after(text, RenameKey(FILE, ("envelops",), "envelopes")) == (
        "[envelopes.a]\nx = 1\n[ envelopes . b ]  # envelops\n"
    )


def test_spans_count_without_the_bom_and_with_plain_line_ends():
    edits = ReplaceText(FILE, (4, 7), "2\nb"), ReplaceText(FILE, (8, 13), "3")
    assert after("\ufeffone\r\ntwo\r\nthree\n", *edits) == "\ufeffone\r\n2\r\nb\r\n3\n"


@pytest.mark.parametrize(
    ("text", "edit", "words"),
    [
        ('shell = "deny"', SetValue(FILE, ("shell", "blacklist"), []), "shell has no place for blacklist"),
        ('shell = "deny"', AppendItems(FILE, ("shell",), ("x",)), "shell is not a list"),
        ("a = 1\nb = 2", RenameKey(FILE, ("a",), "b"), "b is already set"),
        ("a = ", SetValue(FILE, ("b",), 1), "invalid TOML"),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(text, edit, words):
    with pytest.raises(Invalid, match=words):
        after(text, edit)


# The same data in each way that TOML can spell it.
SPELLINGS = [
    '[envelopes.dev] # c1\n# c2\nfiles.read.grant = "allow"\nfiles.read.deny_paths = ["a", "b"] # c3\nshell = "deny"\n',
    '# c1\n[envelopes.dev]\nfiles.read = { grant = "allow", deny_paths = ["a", "b"] } # c2\nshell = "deny" # c3\n',
    '[envelopes.dev]\n# c1\nshell = "deny"\nfiles = { read = { grant = "allow", deny_paths = ["a", "b"] } }\n# c2',
    '[envelopes.dev.files.read]\ngrant = "allow" # c1\ndeny_paths = [\n  # c2\n  "a", # c3\n  "b"\n]\n'
    '[envelopes.dev]\nshell = "deny"',
    '# c1\nenvelopes.dev.shell = "deny"\n'
    '"envelopes".\'dev\'.files = { read.grant = "allow", read.deny_paths = ["a", "b"] }\n',
    'envelopes = { dev = { shell = "deny", files.read = { grant = "allow", deny_paths = ["a", "b"] } } } # c1\n',
    '[envelopes]\n  dev.shell = "deny"\n\n  # c1\n  [envelopes.dev.files]\n  read.grant = "allow"\n'
    "  read.deny_paths = ['a',\n    'b']\n",
]
WORDS = st.text(st.sampled_from("ab *#\"'\\\n\té\u200b\x1b😀"), max_size=5) | st.sampled_from(LONG)
LISTS = st.lists(WORDS, min_size=1, max_size=5)
GRANTS = st.sampled_from(["ask", {"grant": "deny"}]) | st.fixed_dictionaries({"grant": WORDS, "list": LISTS})
COMMENTS = st.sampled_from(["", "note", "two\nlines\x1b"])


def setting(path, values):
    return st.builds(SetValue, st.just(FILE), st.just(path), values, COMMENTS)


def appending(path, items):
    return st.builds(AppendItems, st.just(FILE), st.just(path), items.map(tuple), COMMENTS)


EDITS = st.one_of(
    setting((*DEV, "shell"), GRANTS),
    setting((*DEV, "files", "write"), GRANTS),
    setting((*DEV, "network", "read"), GRANTS),
    setting((*DEV, "tools", "github.*"), GRANTS),
    setting((*READ, "deny_paths", 0), WORDS),
    setting((*READ, "approve_paths"), LISTS),
    setting(("envelopes", "new"), st.fixed_dictionaries({"shell": GRANTS, "always_deny": st.just([RULE])})),
    setting(("tools_policies", "local_fs", "_allowed_dir"), WORDS),
    setting(("version",), st.just(1)),
    appending((*READ, "deny_paths"), LISTS),
    appending((*DEV, "always_deny"), st.lists(st.just(RULE), min_size=1, max_size=2)),
)


def apply_plainly(data, edit):
    for step in edit.path[:-1]:
        data = data.setdefault(step, {})
    if isinstance(edit, SetValue):
        data[edit.path[-1]] = copy.deepcopy(edit.value)
    else:
        data.setdefault(edit.path[-1], []).extend(copy.deepcopy(edit.items))


@settings(max_examples=300)
@given(st.sampled_from(SPELLINGS), st.lists(EDITS, min_size=1, max_size=4), st.booleans(), st.booleans())
def test_every_spelling_takes_every_edit(text, edits, is_from_windows, drops_an_entry):
    expected = tomli.loads(text)
    for edit in edits:
        apply_plainly(expected, edit)
    if drops_an_entry:
        edits = [RemoveValue(FILE, (*READ, "deny_paths", 1)), *edits]
        del expected["envelopes"]["dev"]["files"]["read"]["deny_paths"][1]
    result = after("\ufeff" + text.replace("\n", "\r\n") if is_from_windows else text, *edits)
    assert tomli.loads(result.removeprefix("\ufeff")) == expected
    assert set(re.findall(r"# c\d", text)) <= set(re.findall(r"# c\d", result))
    assert result.startswith("\ufeff") == is_from_windows
    assert result.count("\r\n") == (result.count("\n") if is_from_windows else 0)


REPLACEMENTS = st.one_of(
    setting(READ, GRANTS),
    setting((*READ, "deny_paths"), st.lists(st.sampled_from("abc"), max_size=4)),
    setting((*DEV, "files"), st.fixed_dictionaries({"write": GRANTS})),
    setting(DEV, st.fixed_dictionaries({"shell": GRANTS}, optional={"always_deny": st.just([RULE])})),
)


@given(st.sampled_from(SPELLINGS), REPLACEMENTS)
def test_every_spelling_can_be_replaced_whole(text, edit):
    expected = tomli.loads(text)
    apply_plainly(expected, edit)
    assert tomli.loads(after(text, edit)) == expected


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_spelling_can_lose_a_table_and_have_one_renamed(text):
    result = after(text, RenameKey(FILE, DEV, "new name"), RemoveValue(FILE, (*DEV, "files")))
    assert tomli.loads(result) == {"envelopes": {"new name": {"shell": "deny"}}}


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_many_envelopes_edited_together_come_out_as_they_do_one_by_one(ws, newline):
    bodies = [
        'shell = "deny"  # why\n',
        'shell = "deny"\n\n# About the next.\n',
        "[envelopes.{}.shell]\ngrant = 'deny'\n",
    ]
    text = "".join(f"[envelopes.e{n}]\n{bodies[n % 3].format(f'e{n}')}" for n in range(7)) + "[envelopes.e0.tools]\n"
    file = str(ws.write("a.toml", text.replace("\n", newline).encode()))
    grant = {"grant": "approve", "blacklist": [f"program-{n}" for n in range(20)]}
    edits = [SetValue(file, ("envelopes", f"e{n}", "shell"), grant, "Added.") for n in range(7)]
    together = edited(ws.project().fs, edits)[file]
    for edit in edits:
        ws.write("a.toml", edited(ws.project().fs, [edit])[file])
    assert together == (ws.root / "a.toml").read_bytes()
