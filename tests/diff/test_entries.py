"""Every list entry that was added or removed, and that changes a decision, is a change of its own."""

import json
import random

import pytest

from contenox_render.engine.calls import short_form_calls
from contenox_render.engine.evaluator import Evaluator
from support import CONFIG

GLOBS = ["**/hr/**", "**/hr/pay/**", "**/*.key", "hr/*.key", "**/{.env,.npmrc}", "**/.env", "docs/**", "**"]
PATHS = ["hr/a", "hr/pay/a", "a.key", "hr/a.key", "hr/pay/a.key", ".env", ".npmrc", "hr/.env", "docs/a", "docs/a.key"]
COMMANDS = ["git", "git status", "git push", "npm test", "npm publish", "ls", "rm -i"]
PROGRAMS = ["git", "npm", "rm", "curl", "ls"]
LISTS = {
    "files.read.deny_paths": GLOBS,
    "files.read.approve_paths": GLOBS,
    "files.write.deny_paths": GLOBS,
    "shell.prefix_allowlist": COMMANDS,
    "shell.blacklist": PROGRAMS,
    "shell.ask_always": PROGRAMS,
}
LINES = [*COMMANDS, *PROGRAMS, *(f"{first} && {second}" for first in COMMANDS for second in COMMANDS[1::2])]
CALLS = [
    short_form_calls(form, text)[0]
    for form, texts in (("read", PATHS), ("write", PATHS), ("run", LINES))
    for text in texts
]


def config(keys):
    return "[envelopes.e]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def decisions(ws, keys):
    project = ws.project().with_files({str(ws.root / CONFIG): config(keys).encode()})
    evaluator = Evaluator(project.build().policy("e"))
    return [evaluator.decide(call).action for call in CALLS]


def toggled(keys, name, entry):
    return keys | {
        name: [each for each in keys[name] if each != entry] if entry in keys[name] else [*keys[name], entry]
    }


def changes_of(ws, policy="e"):
    report = ws.run("diff", "--base", "HEAD", "--format", "json").json
    return next(each["changes"] for each in report["policies"] if each["name"] == policy)


@pytest.mark.parametrize("seed", range(25))
def test_each_entry_that_changes_a_decision_is_named(ws, seed):
    chance = random.Random(seed)
    old = {
        f"{axis}.grant": chance.choice(["allow", "approve", "deny"]) for axis in ("files.read", "files.write", "shell")
    }
    old |= {name: chance.sample(pool, chance.randint(0, 3)) for name, pool in LISTS.items()}
    edits = chance.sample([(name, entry) for name, pool in LISTS.items() for entry in pool], 12)
    new = old
    for edit in edits:
        new = toggled(new, *edit)
    ws.config(config(old))
    ws.commit()
    ws.config(config(new))
    named = {(each["list"], each["entry"]) for each in changes_of(ws) if "entry" in each}
    before, after = decisions(ws, old), decisions(ws, new)

    def matters(edit):
        """Some call changed, and this edit alone makes that change, or taking it back undoes it."""
        alone, undone = decisions(ws, toggled(old, *edit)), decisions(ws, toggled(new, *edit))
        rows = zip(before, after, alone, undone, strict=True)
        return any(was != now and (only == now or without == was) for was, now, only, without in rows)

    assert set(filter(matters, edits)) <= named <= set(edits)


def allowing(*entries):
    return config({"shell.grant": "approve", "shell.prefix_allowlist": entries})


def test_an_entry_that_another_already_covers_is_left_out(ws):
    ws.config(allowing("git"))
    ws.commit()
    ws.config(allowing("git", "git status", "ls"))
    assert [(each["entry"], each["added"], each["call"]["args"]["command"]) for each in changes_of(ws)] == [
        ("ls", True, "ls")
    ]


def test_a_glob_that_another_hides_is_named_when_both_go(ws):
    ws.config(config({"files.read.grant": "allow", "files.read.deny_paths": ["**/hr/**", "**/hr/pay/**"]}))
    ws.commit()
    ws.config(config({"files.read.grant": "allow"}))
    assert [each["entry"] for each in changes_of(ws)] == ["**/hr/**", "**/hr/pay/**"]


@pytest.mark.parametrize(
    ("template", "policy"),
    [
        ("envelopes.e.compute.model_allowlist = {}", "e"),
        ('envelopes.e.extends = "strict"\nsandbox.e.hosts = {}', "e"),
        ("envelopes.e.network.read = {{ grant = 'allow', deny_hosts = {} }}", "e"),
    ],
)
def test_each_entry_of_a_setting_has_its_own_direction(ws, template, policy):
    ws.config(template.format(["a.test", "b.test"]))
    ws.commit()
    ws.config(template.format(["b.test", "c.test", "d.test"]))
    adding, removing = ("narrower", "wider") if "deny" in template else ("wider", "narrower")
    found = {each["entry"]: each["direction"] for each in changes_of(ws, policy)}
    assert found == {"a.test": removing, "c.test": adding, "d.test": adding}


def test_text_names_what_opens_an_ability_and_counts_the_rest(ws):
    ws.config(allowing())
    ws.commit()
    ws.config(allowing(*(f"pwd -{letter}" for letter in "abcdefghijkl"), "make a", "make b", "make c"))
    lines = ws.run("diff", "--base", "HEAD").out.partition("\nWider\n")[2].splitlines()
    assert [f"`make {target}`" in "".join(lines) for target in "abc"] == [True] * 3
    assert lines[3].startswith("    and 13 more changes, among them ")


def test_markdown_folds_the_long_tail_and_says_when_it_is_cut(ws, monkeypatch):
    entries = [f"make job{number}x" for number in range(60)]
    ws.config(allowing())
    ws.commit()
    ws.config(allowing(*entries))
    whole = ws.run("diff", "--base", "HEAD", "--format", "markdown").out
    assert [entry for entry in entries if entry not in whole] == []
    assert "<summary>55 more changes</summary>" in whole
    monkeypatch.setattr("contenox_render.cli.diff_markdown.MOST_BYTES", 3000)
    cut = ws.run("diff", "--base", "HEAD", "--format", "markdown").out
    assert f"cut to fit GitHub, and lacks {60 - cut.count('was asked about')} changes" in cut.splitlines()[2]
    assert (cut.count("<details>"), cut.count("</details>"), len(cut.encode()) < 3600) == (1, 1, True)
