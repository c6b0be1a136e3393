"""`write-bypass`: an allowlisted program that writes files, or a path that can be written although not read."""

from collections.abc import Iterator

from contenox_render.edit.grants import change_grant
from contenox_render.engine.calls import call_in_words
from contenox_render.engine.glob_syntax import sample_patterns
from contenox_render.lint.finding import Finding, Remedy, finding, place_of, removing
from contenox_render.lint.rules.unsafe_allowlist import way_to_run_anything
from contenox_render.lint.subject import ReadDeny, Subject, Use, chosen_entries, read_denies
from contenox_render.model.axes import SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Related
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PARTICIPLES, Call
from contenox_render.model.text import quote
from contenox_render.runtimes.contenox.tool_checks import refusal
from contenox_render.shell.catalogue import program_for
from contenox_render.solver.examples import example_of

CODE: Code = "write-bypass"

_A_FILE = "notes.txt"
# It can run anything too, but people list it to edit or to print, and writing is what they overlook.
_EDITOR = "sed"
_IN_PLACE = {"-w", "--write", "--fix"}


def _gets_through(subject: Subject, use: Use, call: Call) -> bool:
    accesses = (each for each in subject.accesses(use.name) if each.offers((call.tools, call.tool)))
    return use.evaluator.decide(call).action == "allow" and any(not refusal(each, call) for each in accesses)


def _is_there_to_write(words: tuple[str, ...]) -> bool:
    """Whether writing is the command's purpose. `git log --output` can write too, but that is for `audit` to show."""
    program = program_for(words)
    if program is None or program.builds or "writes" not in program.examples:
        return False
    if way_to_run_anything(" ".join(words)):
        return words[0] == _EDITOR
    if _IN_PLACE & set(words):
        return True
    firsts = [example[0] if example else "" for example in program.examples["writes"]]
    return len(program.words) == 1 or any(not first.startswith("-") or first in words for first in firsts)


def _writing_calls(subject: Subject, words: tuple[str, ...]) -> Iterator[Call]:
    from contenox_render.reach.command_effects import ways_to
    from contenox_render.reach.questions import Question
    from contenox_render.reach.vouches import Vouches

    question = Question("write", ("**",), but_not=("**/.git/**",), examples=(_A_FILE,))
    for way in ways_to(question, words, Vouches(subject.effects).for_command(words))[0]:
        if way.means == "command":
            yield Call(*SHELL_TOOL, {"command": way.argv[0], "args": list(way.argv[1:])})


def _writers(subject: Subject) -> Iterator[Finding]:
    found: set[Origin] = set()
    for use, (entry, origin) in chosen_entries(subject, subject.uses("command_prefix_allowlist")):
        if origin in found or not _is_there_to_write(words := tuple(entry.split())):
            continue
        writing = use.evaluator.decide(Call(*WRITE_TOOLS[0], {"path": _A_FILE}))
        # A sandbox makes the workspace read-only where files.write is denied.
        is_harmless = writing.action == "allow" or (writing.action == "deny" and subject.is_read_only_sandbox(use.name))
        calls = () if is_harmless else _writing_calls(subject, words)
        if call := next((each for each in calls if _gets_through(subject, use, each)), None):
            found.add(origin)
            message = (
                f"{quote(entry)} writes files: under {use.name}, writing is {PARTICIPLES[writing.action]}, "
                f"but {call_in_words(call)} is allowed"
            )
            related = [Related(rule, "this decides writing") for rule in (use.evaluator.origin(writing),) if rule]
            help = "take it off prefix_allowlist: files.write does not apply to the shell"
            yield finding(CODE, origin, message, help, related=related, remedy=removing(origin, entry))


def _denying_writes(subject: Subject, denies: list[ReadDeny]) -> Remedy | None:
    name = denies[0].use.name
    envelope = subject.build.envelopes.get(name) if subject.build else None
    grant = envelope.envelope.files.write if envelope and envelope.envelope.files else None
    if subject.build is None or grant is None or grant.origin.source.layer != "workspace":
        return None
    globs = [each.glob for each in denies if each.origin.source.layer != "home"]
    return Remedy(
        "deny writing there too", tuple(change_grant(subject.build, grant.origin.path, add={"deny_paths": globs}))
    )


def _unguarded_write(subject: Subject, deny: ReadDeny) -> Call | None:
    tools = [tool for tool in WRITE_TOOLS if not deny.use.rule.covers(*tool)]
    paths = (example_of(pattern) for pattern in sample_patterns(deny.glob))
    calls = (Call(*tool, {"path": path}) for path in paths for tool in tools)
    return next((call for call in calls if _gets_through(subject, deny.use, call)), None)


def _writable(subject: Subject) -> Iterator[Finding]:
    for denies in read_denies(subject).values():
        by_opener: dict[Origin | None, list[tuple[ReadDeny, Call]]] = {}
        for deny in denies:
            if call := _unguarded_write(subject, deny):
                evaluator = deny.use.evaluator
                by_opener.setdefault(evaluator.origin(evaluator.decide(call)), []).append((deny, call))
        for opener, found in by_opener.items():
            remedy = _denying_writes(subject, [deny for deny, _ in found])
            related = [Related(opener, "this allows writing")] if opener else []
            # A bare action and a table's grant are one cause.
            cause = "writable", place_of(opener and opener._replace(path=opener.path[:4]))
            for deny, call in found:
                message = (
                    f"{quote(deny.use.condition.value)} cannot be read, but can be overwritten: "
                    f"under {deny.use.name}, {call_in_words(call)} is allowed"
                )
                help = "add it to the deny_paths of files.write too"
                yield finding(CODE, deny.origin, message, help, cause=cause, related=related, remedy=remedy)


def check(subject: Subject) -> Iterator[Finding]:
    yield from _writers(subject)
    yield from _writable(subject)
