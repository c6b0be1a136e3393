import re
import tomllib
from pathlib import Path

import pytest

from contenox_render.read.places import shipped_file
from contenox_render.shell.catalogue import EFFECTS, catalogue, fill, program_for, reading_commands

FLAGS = ("complete", "builds", "interprets", "reader", "appendable", "builtin", "only_changes", "writes_anywhere")
TABLES = [
    (words, table)
    for path in sorted(Path(shipped_file("commands")).glob("*.toml"))
    for words, table in tomllib.loads(path.read_text()).items()
]
EXAMPLES = [
    (program.words, effect, example)
    for program in catalogue().values()
    for effect, examples in program.examples.items()
    for example in examples
]
REFUSED_BY_AN_ALLOWLIST = re.compile(r"[;|&><`\n]|\$[(\[]")


def is_words(value):
    return isinstance(value, list) and all(isinstance(word, str) for word in value)


def is_well_formed(key, value):
    if key in EFFECTS:
        return isinstance(value, list) and len(value) > 0 and all(map(is_words, value))
    if key == "maybe":
        return set(value) <= set(EFFECTS)
    if key == "doubt":
        return isinstance(value, str)
    return is_words(value) if key in ("also", "unless") else key in FLAGS and value is True


def test_tables_hold_only_known_keys_of_the_right_type():
    assert [(words, key) for words, table in TABLES for key in table if not is_well_formed(key, table[key])] == []


def test_no_command_is_described_twice():
    names = [name for words, table in TABLES for name in [words, *table.get("also", [])]]
    assert sorted(names) == sorted(" ".join(words) for words in catalogue())


def test_build_tools_and_interpreters_run_anything():
    runners = [program for program in catalogue().values() if program.builds or program.interprets]
    assert runners
    assert [program.words for program in runners if not ("runs" in program.examples and program.complete)] == []


def test_examples_use_only_the_placeholders_of_their_effect():
    meaningful = {
        "reads": {"file", "url"},
        "tracked": {"file"},
        "stages": {"file"},
        "writes": {"file"},
        "network": {"url", "host", "port"},
        "runs": {"command", "argv", "url"},
        "environment": set(),
        "links": {"file"},
    }
    for words, effect, example in EXAMPLES:
        used = set(re.findall(r"\{(\w+)\}", " ".join(example)))
        assert used <= meaningful[effect], words
        assert "file" in used or effect not in ("reads", "stages"), words
        assert all(word == "{argv}" for word in example if "{argv}" in word), words


def test_the_first_example_of_an_effect_gets_past_a_prefix_allowlist():
    firsts = [
        (program.words, examples[0]) for program in catalogue().values() for examples in program.examples.values()
    ]
    assert [words for words, example in firsts if REFUSED_BY_AN_ALLOWLIST.search(" ".join(example))] == []


def test_every_shipped_command_has_its_own_entry():
    shipped = tomllib.loads(Path(shipped_file("agents.toml")).read_text())
    admitted = shipped["tools_policies"]["local_shell"]["_allowed_commands"].split(",")
    allowlist = shipped["envelopes"]["default"]["shell"]["prefix_allowlist"]
    assert [entry for entry in admitted + allowlist if tuple(entry.split()) not in catalogue()] == []


def test_a_program_with_subcommands_makes_no_claim_for_those_not_listed():
    multi_tools = ["git", "gh", "go", "npm", "cargo", "docker", "kubectl", "pip", "terraform", "aws", "ruff", "uv"]
    for name in multi_tools:
        program = program_for([name, "unlisted"])
        assert not program.appendable, name
        assert not program.builds, name
        assert "runs" in program.examples or not program.complete, name


@pytest.mark.parametrize(
    ("command", "effects"),
    [
        ("ls", set()),
        ("echo", set()),
        ("git branch --show-current", set()),
        ("git status", {"tracked"}),
        ("git log", {"tracked", "writes"}),
        ("wc", {"reads"}),
        ("cp", {"reads", "writes", "links"}),
    ],
)
def test_everyday_commands_are_known_in_full(command, effects):
    program = program_for(command.split())
    assert (set(program.examples), program.complete) == (effects, True)


@pytest.mark.parametrize(
    ("command", "entry"),
    [
        ("git log --oneline", ("git", "log")),
        ("git diff --cached --stat", ("git", "diff", "--cached")),
        ("git -C .. log", ("git",)),
        ("/usr/bin/git log", ("git", "log")),
        ("./ls", None),
        ("bin/ls", None),
        ("lsof", None),
        ("", None),
    ],
)
def test_the_longest_entry_is_found(command, entry):
    program = program_for(command.split())
    assert (program.words if program else None) == entry


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("git remote -v", "runs"),
        ("git commit -m", "stages"),
        ("git merge", "runs"),
        ("go version", "network"),
        ("go env", "network"),
        ("npm ls", "environment"),
        ("patch", "links"),
        ("ps aux", "environment"),
        ("shred", "reads"),
        ("unzip", "links"),
    ],
)
def test_an_effect_that_is_easy_to_miss_is_not_ruled_out(command, effect):
    program = program_for(command.split())
    assert effect in {*program.examples, *program.unsettled}


def test_an_entry_that_narrows_down_its_further_effects_gives_the_reason():
    assert [words for words, table in TABLES if "maybe" in table and "doubt" not in table] == []


def test_the_ordinary_readers_start_with_cat_and_leave_out_roundabout_ones():
    commands = reading_commands(".env")
    assert commands[0] == ["cat", ".env"]
    assert ["grep", "-e", "", ".env"] in commands
    assert {"wc", "date", "git"}.isdisjoint(command[0] for command in commands)


def test_fill_replaces_every_placeholder():
    example = ["--out={file}", "{url}", "{host}:{port}", "!{command} #", "{argv}", "{}", "BEGIN{print}"]
    assert fill(example, file="a b", url="https://example.com/x", command=["cat", "a b"]) == [
        *("--out=a b", "https://example.com/x", "example.com:443"),
        *("!cat 'a b' #", "cat", "a b", "{}", "BEGIN{print}"),
    ]


def test_fill_leaves_what_it_put_in_alone():
    filled = fill(["{file}", "{argv}"], file=r"{url}\1", url="http://example.com", command=["{file}"])
    assert filled == [r"{url}\1", "{file}"]
