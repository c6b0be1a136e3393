"""`never-matches`: a glob or a list entry that cannot match what it seems to."""

import re
from collections.abc import Iterator

from contenox_render.edit.grants import add_denies, change_grant, prefix_condition, standing_rule
from contenox_render.emit.build import Build
from contenox_render.engine.calls import short_form_calls
from contenox_render.lint.finding import Finding, Remedy, finding, rewriting
from contenox_render.lint.rules.unsafe_allowlist import way_to_run_anything
from contenox_render.lint.subject import Subject, Use
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.codes import Code
from contenox_render.model.edit import AppendItems, Edit, SetValue
from contenox_render.model.origin import Origin
from contenox_render.model.policy import NAME_OPERATORS, list_entries
from contenox_render.model.text import listing, quote
from contenox_render.reach.glob_mends import covering, glob_fault, meant_glob

CODE: Code = "never-matches"

_SCOPED = r"^(?:Bash|Shell|ShellTool|run_shell_command)\((.*)\)$"
_ASSIGNMENTS = r"^(?:\w+=\S*\s+)+"
_REDIRECT = r"\s*\d?[<>]+&?\s*\S*"
# The shipped ask_always has these, so a faithful restating of it does too.
_SHIPPED_OPERATORS = (">:", ">>")
_WITHOUT_A_GUESS = 'remove it, or list each command by its first words, as in "git status"'
_HABITS = {
    _SCOPED: "an entry is the command's own words, with no tool's name around them",
    r"\*$|(?:^|\s)\*\s": "* is compared as a plain word, and an entry admits any further arguments without it",
    r"[;|&<>`]|\$\(": "each command of a line is compared by itself, and one with a redirect or substitution never is",
    r"[\"']": "a command's words are compared without their quotes",
    _ASSIGNMENTS: "a command that sets a variable is on no allowlist",
    r"^/": "an absolute path is cut to the program's name before it is compared",
}


def _glob(use: Use) -> Iterator[Finding]:
    key, _, glob = use.condition
    if fault := glob_fault(glob):
        stops = use.rule.action != "allow"
        message = f"{quote(glob)} does not match what it seems to: {fault.reason}"
        if meant := meant_glob(glob, anchor=stops and key == "path"):
            remedy = rewriting(use.origin, covering(meant, glob) if stops else meant, stops)
            yield finding(CODE, use.origin, message, f"write {quote(meant)}", opens=stops, remedy=remedy)
        else:
            yield finding(CODE, use.origin, message, fault.fix, opens=stops)


def _plain_command(text: str) -> str:
    text = re.sub(_ASSIGNMENTS, "", re.sub(r"[\"']", "", text).strip())
    text = re.sub(r"[:.]?\*$", "", re.split(r"(?:^|\s)\*(?:\s|$)", text)[0].strip())
    return re.sub(r"^/\S*/", "", text).strip()


def _plain_commands(entry: str) -> list[str]:
    line = re.sub(_REDIRECT, "", re.sub(_SCOPED, r"\1", entry))
    parts = [] if re.search(r"`|\$\(", line) else re.split(r"[;|&]+", line)
    return list(dict.fromkeys(filter(None, map(_plain_command, parts))))


def _replacing(use: Use, entry: str, origin: Origin, entries: list[str]) -> Remedy:
    file, path = origin.source.path, origin.path
    description = f"write {listing(map(quote, entries))}"
    if use.rule.entries:
        edits = SetValue(file, path, entries[0]), AppendItems(file, path[:-1], tuple(entries[1:]))
        return Remedy(description, edits)
    written = list_entries(use.condition.value)
    value = ",".join(new for old in written for new in (entries if old == entry else [old]))
    return Remedy(description, (SetValue(file, path, value),))


def _allowlist_entry(use: Use, entry: str, origin: Origin) -> Iterator[Finding]:
    if reason := next((reason for habit, reason in _HABITS.items() if re.search(habit, entry)), None):
        stops, meant = use.rule.action != "allow", _plain_commands(entry)
        is_sound = meant and (stops or not any(map(way_to_run_anything, meant)))
        remedy = _replacing(use, entry, origin, meant) if is_sound else None
        help = f"{remedy.description}, if any arguments may follow" if remedy else _WITHOUT_A_GUESS
        yield finding(CODE, origin, f"{quote(entry)} never matches: {reason}", help, opens=stops, remedy=remedy)


def _has_standing_deny(use: Use, command: str) -> bool:
    rule = use.evaluator.rule(use.evaluator.decide(short_form_calls("run", command)[0]))
    return rule is not None and rule.action == "deny" and any(c.op == "command_prefix_allowlist" for c in rule.when)


def _denying_subcommand(build: Build, origin: Origin, entry: str, words: list[str]) -> Remedy | None:
    """For a blacklist entry such as `git push`."""
    name = origin.envelope
    if name is None or origin.path[2:4] != ("shell", "blacklist") or re.search(r"[;|&<>]|[^:\s]\*|\*.", entry):
        return None
    command, shell = " ".join(words), build.envelopes[name].envelope.shell
    rule = standing_rule(SHELL_TOOL, prefix_condition([command]))
    why = "blacklist takes only the names of programs, so this denies the subcommand."
    edits: list[Edit] = [*add_denies(build, ("envelopes", name), [rule], why)]
    description = f"deny {quote(command)} with a rule in always_deny"
    if shell and shell.grant.value == "allow":
        edits += change_grant(build, origin.path[:3], add={"ask_always": words[:1]})
        description += f", and add {quote(words[0])} to ask_always for the calls that such a rule misses"
    return Remedy(description, tuple(edits), is_what_was_meant=True)


def _program_entry(subject: Subject, use: Use, entry: str, origin: Origin) -> Iterator[Finding]:
    words = next(iter(_plain_commands(entry)), "").split()
    program = words[0].rpartition("/")[2] if words else ""
    if program == entry or entry in _SHIPPED_OPERATORS or program in list_entries(use.condition.value):
        return
    message = f"{quote(entry)} never matches: this list takes only the name of a program, with no folder or arguments"
    if not program:
        yield finding(CODE, origin, message, "remove it, and list the programs instead")
        return
    if len(words) > 1 and use.rule.action == "deny":
        command = [program, *words[1:]]
        if _has_standing_deny(use, " ".join(command)):
            return
        if subject.build and (denying := _denying_subcommand(subject.build, origin, entry, command)):
            yield finding(CODE, origin, message, denying.description, remedy=denying)
            return
    # A name that ends in a wildcard stands for other programs too.
    is_whole = len(words) == 1 and not re.search(r"[^:\s]\*", entry) and use.rule.action != "allow"
    others = ", and allowlist the commands that are fine under a stricter grant" if len(words) > 1 else ""
    help = f"write {quote(program)} to cover every use of it{others}"
    # Taking out even a dead entry is a widening to `diff`, so the fix that is made unasked leaves it there.
    remedy = _replacing(use, entry, origin, [entry, program] if is_whole else [program])
    if is_whole:
        remedy = Remedy(f"add {quote(program)}", remedy.edits, is_what_was_meant=True)
    yield finding(CODE, origin, message, help, remedy=remedy)


def check(subject: Subject) -> Iterator[Finding]:
    for use in subject.written("glob"):
        yield from _glob(use)
    for use in subject.written("command_prefix_allowlist", *NAME_OPERATORS):
        for entry, origin in use.entries:
            if use.condition.op in NAME_OPERATORS:
                yield from _program_entry(subject, use, entry, origin)
            else:
                yield from _allowlist_entry(use, entry, origin)
