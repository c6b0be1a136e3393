"""Routes through the tools that take a path: naming a file, or searching a folder above it."""

import posixpath
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from contenox_render.analysis.reach.gate import Args, Gate
from contenox_render.analysis.reach.questions import Question
from contenox_render.analysis.reach.routes import Means, Opening
from contenox_render.analysis.reach.spellings import (
    FROM_OUTSIDE,
    below_root,
    folders_above,
    in_any_case,
    is_floating,
    is_skipped,
    resolved_root,
)
from contenox_render.analysis.solver.example_paths import example_of
from contenox_render.analysis.solver.solver import Conditions
from contenox_render.model.policy import Condition
from contenox_render.targets.contenox.engine.glob import glob_matches
from contenox_render.targets.contenox.engine.glob_syntax import parse_glob
from contenox_render.targets.contenox.tool_checks import ALLOWED_DIR, DENIED_SUBSTRINGS
from contenox_render.targets.contenox.tools import built_in_tools, built_in_toolsets, known_setting

_NO_EXAMPLE = "the rules do not rule it out, though no example gets past them"


def _path_is(*globs: str) -> Conditions:
    return tuple(Condition("path", "glob", glob) for glob in globs)


@lru_cache(maxsize=1024)
def example_files(question: Question) -> tuple[str, ...]:
    """Files that the question is about, the plainest first."""
    patterns = [pattern for glob in question.globs for pattern in parse_glob(glob)]
    return tuple(dict.fromkeys((*question.examples, *map(example_of, patterns))))


class _Files(NamedTuple):
    """A question's files that one tool does not refuse, from that tool's root."""

    root: str
    by_glob: dict[str, list[str]]
    substrings: list[str]

    @property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys(text for texts in self.by_glob.values() for text in texts))

    def has(self, path: str) -> bool:
        return any(glob_matches(text, path) for text in self.patterns) and not any(s in path for s in self.substrings)


def _files(gate: Gate, question: Question, root: str, skipping: bool) -> _Files:
    toolset = gate.tool[0]
    checks = skipping and known_setting(toolset, DENIED_SUBSTRINGS)
    substrings = gate.access.entries(toolset, DENIED_SUBSTRINGS) if checks else []
    by_glob = {
        glob: [
            text
            for pattern in parse_glob(glob)
            for text in below_root(pattern.text, root, gate.workspace)
            if not is_skipped(text, substrings, question.secrets)
        ]
        for glob in question.globs
    }
    return _Files(root, by_glob, substrings)


def _examples(files: _Files, question: Question) -> list[str]:
    made = (example_of(pattern, folder) for folder in ("", "src/") for t in files.patterns for pattern in parse_glob(t))
    return list(dict.fromkeys((*filter(files.has, question.examples), *made)))


def _spellings(gate: Gate, root: str, path: str, ignore_case: bool = False) -> Iterator[str]:
    """Texts that the tool takes for one path below its root, the plainest first."""
    for text in (path, path.upper(), path.swapcase(), path.title()) if ignore_case else (path,):
        yield text
        if built_in_toolsets()[gate.tool[0]].trims_paths:
            yield from (f" {text}", f"{text} ", f" {text} ")
        if root != "/":
            yield posixpath.normpath(f"{root}/{text}")
            yield posixpath.normpath(f"../{posixpath.basename(root)}/{text}")


def _complete(gate: Gate, path: str, found: Args | None = None) -> Args:
    return {"path": path, **built_in_tools()[gate.tool].example, **(found or {})} | {"path": path}


def _possible_names(gate: Gate, question: Question, files: _Files) -> Iterator[tuple[int, Args]]:
    failing = _path_is(*question.but_not)
    blind_to = "path" if built_in_toolsets()[gate.tool[0]].trims_paths else ""
    for glob, texts in files.by_glob.items():
        as_written = {pattern.text for pattern in parse_glob(glob)}
        is_whole = not question.ignore_case and all(is_floating(text) and text in as_written for text in texts)
        # A rule often has the very glob, and the solver sees that at once.
        if not texts or (is_whole and next(gate.possible(_path_is(glob), failing, blind_to), None) is None):
            continue
        for text in texts:
            for spelt in in_any_case(text) if question.ignore_case else (text,):
                yield from gate.possible(_path_is(spelt), failing, blind_to)
                if not is_floating(spelt):
                    yield from gate.possible(_path_is(f"**/{spelt}", FROM_OUTSIDE), failing, blind_to)


def _by_name(gate: Gate, question: Question, root: str) -> Opening | None:
    # The tool compares substrings letter by letter, so another case gets past them.
    files = _files(gate, question, root, skipping=not question.ignore_case)

    def attempt(path: str, found: Args | None = None) -> Opening | None:
        if any(glob_matches(glob, path) for glob in question.but_not):
            return None
        calls = (_complete(gate, text, found) for text in _spellings(gate, root, path, question.ignore_case))
        passed = gate.first_to_pass(calls)
        return passed and Opening(passed[0], "file", passed[1])

    examples, doubtful = None, None
    for position, found in _possible_names(gate, question, files):
        solved = str(found.get("path", ""))
        is_usable = solved and not glob_matches(FROM_OUTSIDE, solved)
        is_usable = is_usable and (files.has(solved) or (question.ignore_case and files.has(solved.lower())))
        untried = _examples(files, question) if examples is None else []
        examples = examples or untried
        for path in (*untried, *([solved] if is_usable else [])):
            if opening := attempt(path, found):
                return opening
        doubtful = doubtful or Opening(position, "file", doubt=_NO_EXAMPLE)
    return doubtful


def _by_search(gate: Gate, question: Question, root: str) -> Opening | None:
    files = _files(gate, question, root, skipping=True)
    if not files.patterns:
        return None
    examples = [path for path in _examples(files, question) if files.has(path)]

    def attempt(folder: str, found: Args | None = None) -> Opening | None:
        inside = (
            f"{folder}/{path}" if folder != "." and not path.startswith(f"{folder}/") else path for path in examples
        )
        if not any(map(files.has, inside)):
            return None
        passed = gate.first_to_pass(_complete(gate, text, found) for text in _spellings(gate, root, folder))
        return passed and Opening(passed[0], "search", passed[1])

    if opening := attempt("."):
        return opening
    doubtful = None
    above = dict.fromkeys((*(folder for text in files.patterns for folder in folders_above(text)), FROM_OUTSIDE))
    # With no path at all, no rule on a path applies.
    for holding, failing in (*((_path_is(each), ()) for each in above), ((), _path_is("**"))):
        for position, found in gate.possible(holding, failing):
            solved = str(found.get("path", "."))
            for folder in dict.fromkeys((posixpath.dirname(solved) or ".", solved)):
                if not glob_matches(FROM_OUTSIDE, folder) and (opening := attempt(folder, found)):
                    return opening
            doubtful = doubtful or Opening(position, "search", doubt=_NO_EXAMPLE)
    return doubtful


def file_openings(gate: Gate, question: Question) -> list[Opening]:
    """At most one by name and one by a search."""
    searches = "searches" in built_in_tools()[gate.tool].effects
    root = resolved_root(gate.access.value(gate.tool[0], ALLOWED_DIR) or ".", gate.workspace, gate.home)
    if root is None:
        means: Means = "search" if searches else "file"
        doubt = f"only the runtime can tell which folder its {ALLOWED_DIR} is"
        return [Opening(position, means, doubt=doubt) for position, _ in gate.possible()][:1]
    found = (_by_name(gate, question, root), _by_search(gate, question, root) if searches else None)
    return [opening for opening in found if opening]
