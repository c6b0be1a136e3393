"""Routes through the file tools of a runtime that calls our hook.

The hook resolves a path before it judges it, so no spelling gets past a rule, and a search is judged by the files
that it reaches. It asks at best about a path outside the workspace, and about a write that sets permissions.
"""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import parse_glob, pattern_texts
from contenox_render.files.paths import is_inside
from contenox_render.model.policy import Rule
from contenox_render.reach.gate import Args, Gate, path_is
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import NO_EXAMPLE, PossibleRoute
from contenox_render.reach.spellings import below_root, in_any_case, is_floating
from contenox_render.reach.targets import example_file
from contenox_render.runtimes.contenox.tools import built_in_tools
from contenox_render.solver.examples import example_of

if TYPE_CHECKING:
    from contenox_render.reach.hooked import Hook


def _is_on_path(rule: Rule) -> bool:
    return any(each.key == "path" for each in rule.when)


def _patterns(gate: Gate, question: Question, globs: Iterable[str]) -> Iterator[str]:
    """Yield the files as the hook spells them: from the top of the workspace, or else by their absolute paths."""
    for text in (text for glob in globs for text in pattern_texts(glob)):
        yield from below_root(text, gate.workspace, gate.workspace, question.in_workspace)
        absolute = posixpath.normpath(posixpath.join(gate.workspace, text))
        if gate.action == "approve" and text.startswith(("/", "../")) and not is_inside(absolute, gate.workspace):
            yield absolute


def _candidates(question: Question, text: str, found: Args) -> Iterator[str]:
    yield from (each for each in question.examples if glob_matches(text, each))
    yield from (example_of(pattern, folder) for folder in ("", "src/") for pattern in parse_glob(text))
    yield from [str(found["path"])] if "path" in found else ()


def _possible(gate: Gate, question: Question, excepted: Sequence[str]) -> Iterator[tuple[str, int, Args]]:
    """Yield each pattern of the question, with each rule that is not proved to admit none of its files."""
    failing = path_is(*excepted)
    # Denies and asks hold in any letter case. So another case helps only to meet a rule that lets some paths through.
    on_paths = gate._replace(positions=[at for at in gate.positions if _is_on_path(gate.options[at].rule)])
    for glob in (*question.globs, *question.elsewhere):
        is_whole = all(map(is_floating, pattern_texts(glob)))
        may_pass = glob not in excepted and (not is_whole or any(gate.possible(path_is(glob), failing)))
        for text in _patterns(gate, question, [glob]):
            for position, found in gate.possible(path_is(text), failing) if may_pass else ():
                yield text, position, found
            for spelt in in_any_case(text) if question.ignore_case and on_paths.positions else ():
                for position, found in on_paths.possible(path_is(spelt), failing):
                    yield text, position, found


def named_file(gate: Gate, hook: "Hook", question: Question) -> list[PossibleRoute]:
    """Return the route on which a call names one of the files, if the rules leave one."""
    is_capped = question.operation == "write" and gate.action == "allow"
    if is_capped and question.permissions:
        return []
    excepted = (*question.but_not, *(hook.guarded if is_capped else ()))
    example, doubtful = built_in_tools()[gate.tool].example, list[PossibleRoute]()
    for text, position, found in _possible(gate, question, excepted):
        paths = (
            each for each in _candidates(question, text, found) if not any(glob_matches(g, each) for g in excepted)
        )
        # A file that may be read or written in the workspace asks anywhere else.
        elsewhere = (f"{gate.home}/{each}" for each in _candidates(question, text, {}) if is_floating(text))
        tried = chain(paths, () if question.in_workspace or gate.action == "allow" else elsewhere)
        if passed := gate.first_to_pass({**example, **found, "path": path} for path in tried):
            return [PossibleRoute(passed.position, "file", passed.call)]
        doubtful = doubtful or [PossibleRoute(position, "file", doubt=NO_EXAMPLE)]
    return doubtful


def asking_search(gate: Gate, denying_reads: Gate, hook: "Hook", question: Question) -> list[PossibleRoute]:
    """Return the route on which a search that a person approves shows a file that may not be read.

    A runtime that leaves denied files out of a search does so only for a deny of their paths.
    """
    patterns = list(_patterns(gate, question, question.globs))
    others = [at for at in denying_reads.positions if not _is_on_path(denying_reads.options[at].rule)]
    otherwise_denied = (any(denying_reads._replace(positions=others).possible(path_is(text))) for text in patterns)
    is_shown = not hook.traits.search_skips_denied or any(otherwise_denied)
    possible = next(gate.possible(), None) if patterns and is_shown else None
    if possible is None:
        return []
    file = example_file(question)
    folders = (posixpath.dirname(file) or ".", ".")
    if passed := gate._replace(files=(file,)).first_to_pass({"path": each, "pattern": "."} for each in folders):
        return [PossibleRoute(passed.position, "search", passed.call)]
    return [PossibleRoute(possible[0], "search", doubt="a search shows every file below its folder")]
