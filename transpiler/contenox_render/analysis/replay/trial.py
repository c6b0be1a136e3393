"""A candidate written into the user's file, on an overlay, so that what is measured is what would be pasted."""

from typing import Any, NamedTuple

from attrs import evolve

from contenox_render.analysis.envelope_to_edit import as_written
from contenox_render.analysis.replay.candidates import Candidate
from contenox_render.model.edit import Edit, SetValue
from contenox_render.model.policy import Condition, Policy, Rule
from contenox_render.project import Project
from contenox_render.read.places import CONFIG_NAME
from contenox_render.syntax.disk import MISSING
from contenox_render.syntax.edits import edited
from contenox_render.syntax.text_file import saved_lines
from contenox_render.syntax.toml_file import MAX_TOML_BYTES


class Paste(NamedTuple):
    file: str
    line: int
    """Where the text starts, counted from 1."""
    replaces: int
    """How many lines it takes the place of."""
    text: str


def _edit(project: Project, envelope: str, candidate: Candidate) -> Edit:
    file = project.places.state(CONFIG_NAME)
    if not candidate.prefix:
        return SetValue(file, ("envelopes", envelope, "tools", candidate.entry), "allow")
    # A grant replaces the inherited one whole, so all of it is said again. With none, the default action asked.
    grant = project.build().envelopes[envelope].envelope.shell
    shell: dict[str, Any] = as_written(grant) if grant else {"grant": "approve"}
    shell["prefix_allowlist"] = [*shell.get("prefix_allowlist", ()), candidate.entry]
    return SetValue(file, ("envelopes", envelope, "shell"), shell)


def _lines_in_common(one: list[str], other: list[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))


def _paste(file: str, before: list[str], after: list[str]) -> Paste:
    start = _lines_in_common(before, after)
    kept = _lines_in_common(before[start:][::-1], after[start:][::-1])
    text = "".join(f"{line}\n" for line in after[start : len(after) - kept])
    return Paste(file, start + 1, len(before) - start - kept, text)


def with_entry(project: Project, envelope: str, candidate: Candidate) -> tuple[Project, Paste]:
    """Raises `Invalid` if the file cannot take it."""
    edit, fs = _edit(project, envelope, candidate), project.fs
    before = b"" if fs.kind(edit.file) == MISSING else fs.read(edit.file, MAX_TOML_BYTES)
    files = edited(fs, [edit])
    paste = _paste(project.places.label(edit.file), saved_lines(before), saved_lines(files[edit.file]))
    return evolve(project.with_files(files), progress=lambda status: None), paste


def allowing_rule(candidate: Candidate) -> Rule:
    when = (Condition("command", "command_prefix_allowlist", candidate.entry),) if candidate.prefix else ()
    return Rule(*candidate.tool, "allow", when)


def with_rule(policy: Policy, rule: Rule) -> tuple[Policy, int]:
    """For a policy that no envelope makes: after every rule with a condition that could take the call."""
    own = [(index, each) for index, each in enumerate(policy.rules) if each.covers(rule.tools, rule.tool)]
    place = next((index for index, each in own if not each.when), len(policy.rules))
    return evolve(policy, rules=(*policy.rules[:place], rule, *policy.rules[place:])), place
