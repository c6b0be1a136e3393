"""Routes through the tools that take a path: naming a file, or searching a folder above it."""

import posixpath
from collections.abc import Iterator
from itertools import chain, islice

from contenox_render.engine.glob_syntax import clean, parse_glob
from contenox_render.model.text import quote
from contenox_render.reach.gate import Args, Gate, Passed, path_is
from contenox_render.reach.questions import Question
from contenox_render.reach.routes import NO_EXAMPLE, Means, PossibleRoute
from contenox_render.reach.spellings import folders_above, from_outside, in_any_case, is_floating
from contenox_render.reach.targets import Targets, targets_of
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_DIR, DENIED_SUBSTRINGS
from contenox_render.runtimes.contenox.tools import built_in_tools, built_in_toolsets
from contenox_render.solver.solver import Conditions

_TOP = "."
_MOST_EXAMPLES = 8


def _trims_paths(gate: Gate) -> bool:
    return built_in_toolsets()[gate.tool[0]].trims_paths


def _letter_cases(path: str, question: Question) -> tuple[str, ...]:
    return (path, path.upper(), path.swapcase(), path.title()) if question.ignore_case else (path,)


def _spellings(gate: Gate, root: str, path: str) -> Iterator[str]:
    """Texts that the tool takes for one path below its root, the plainest first."""
    yield path
    if _trims_paths(gate):
        yield from (f" {path}", f"{path} ", f" {path} ")
    if root != "/":
        yield clean(f"{root}/{path}")
        yield clean(f"../{posixpath.basename(root)}/{path}")


def _try_path(gate: Gate, root: str, path: str, found: Args) -> Passed | None:
    """Try each spelling of a path. `found` holds the other arguments that a rule needs."""
    others = {key: value for key, value in {**built_in_tools()[gate.tool].example, **found}.items() if key != "path"}
    return gate.first_to_pass({"path": text, **others} for text in _spellings(gate, root, path))


def _solved_path(found: Args) -> list[str]:
    """The path that the solver found, if it starts at the root."""
    path = clean(str(found.get("path", _TOP)))
    return [] if path.startswith(("/", "../")) or path == ".." else [path]


def _from_outside(targets: Targets) -> str:
    return "**" if targets.question.ignore_case else from_outside(targets.root)


def _names_for(text: str, targets: Targets) -> Iterator[Conditions]:
    """Together, every way in which a call can name a pattern's files."""
    for spelt in in_any_case(text) if targets.question.ignore_case else (text,):
        yield path_is(spelt)
        if not is_floating(spelt):
            yield path_is(f"**/{spelt}", _from_outside(targets))


def _covers_every_name(glob: str, texts: list[str], question: Question) -> bool:
    as_written = {pattern.text for pattern in parse_glob(glob)}
    return not question.ignore_case and all(is_floating(text) and text in as_written for text in texts)


def _rules_that_may_admit_a_name(gate: Gate, targets: Targets) -> Iterator[tuple[int, Args]]:
    question, blind_to = targets.question, "path" if _trims_paths(gate) else ""
    excepted = path_is(*question.but_not)
    for glob, texts in targets.by_glob.items():
        # A rule often has the very glob, and the solver sees that at once.
        is_whole = texts and _covers_every_name(glob, texts, question)
        if is_whole and not any(gate.possible(path_is(glob), excepted, blind_to)):
            continue
        for names in (names for text in texts for names in _names_for(text, targets)):
            yield from gate.possible(names, excepted, blind_to)


def _by_name(gate: Gate, targets: Targets) -> PossibleRoute | None:
    """Return a call that names one of the files; failing that, a rule that may admit one."""
    doubtful = None
    for position, found in _rules_that_may_admit_a_name(gate, targets):
        solved = [path for path in _solved_path(found) if path != _TOP and _is_a_name_for(targets, path)]
        for file in solved if doubtful else chain(targets.examples(), solved):
            for path in _letter_cases(file, targets.question):
                if passed := _try_path(gate, targets.root, path, found):
                    return PossibleRoute(passed.position, "file", passed.call)
        doubtful = doubtful or PossibleRoute(position, "file", doubt=NO_EXAMPLE)
    return doubtful


def _is_a_name_for(targets: Targets, path: str) -> bool:
    return targets.includes(path) or (targets.question.ignore_case and targets.includes(path.lower()))


def _pattern_for(file: str) -> dict[str, object]:
    """Return a search pattern for the file. A search stops at 100 matches, so it must miss `.contenox/`'s files."""
    is_dotenv = posixpath.basename(file).startswith(".env")
    return {"pattern": r"^\w+=" if is_dotenv else r'^\w[^"]*$'}


class _Search:
    """Looks for a folder whose search comes upon one of the files."""

    def __init__(self, gate: Gate, targets: Targets) -> None:
        self.gate, self.targets = gate, targets

    def _file_found_in(self, folder: str, spelt: str) -> str | None:
        """Return a file that a search of the folder reaches. Substrings are compared with the folder as spelt."""
        for example in islice(self.targets.examples(), None if folder == _TOP else _MOST_EXAMPLES):
            below = example.removeprefix(f"{folder}/")
            is_skipped = self.targets.is_refused(clean(f"{spelt}/{below}"))
            if not is_skipped and self.targets.includes(file := clean(f"{folder}/{below}")):
                return file
        return None

    def _surprise(self, file: str) -> str:
        is_named_like_a_skipped_folder = self.targets.is_refused(f"{file}/")
        said = f"{DENIED_SUBSTRINGS} keeps it out of a folder {quote(file)}, but not out of a file of that name"
        return said if is_named_like_a_skipped_folder else ""

    def _try_folder(self, folder: str, found: Args) -> PossibleRoute | None:
        for spelt in _letter_cases(folder, self.targets.question):
            file = self._file_found_in(folder, spelt)
            if file and (passed := _try_path(self.gate, self.targets.root, spelt, _pattern_for(file) | dict(found))):
                return PossibleRoute(passed.position, "search", passed.call, doubt=self._surprise(file))
        return None

    def _rules_that_may_admit_a_folder(self) -> Iterator[tuple[int, Args]]:
        above = [folder for text in self.targets.patterns for folder in folders_above(text)]
        if self.targets.question.ignore_case:
            above = [each for folder in above for each in in_any_case(folder)]
        for glob in dict.fromkeys((*above, _from_outside(self.targets))):
            yield from self.gate.possible(path_is(glob))
        # With no path at all, no rule on a path applies.
        yield from self.gate.possible(failing=path_is("**"))

    def opening(self) -> PossibleRoute | None:
        parents = (posixpath.dirname(each) for each in islice(self.targets.examples(), _MOST_EXAMPLES))
        # The nearer the folder, the fewer other files can use up the matches.
        for folder in filter(None, chain(islice(parents, 1), [_TOP], parents)):
            if opening := self._try_folder(folder, {}):
                return opening
        doubtful = None
        for position, found in self._rules_that_may_admit_a_folder():
            for folder in (each for path in _solved_path(found) for each in (posixpath.dirname(path) or _TOP, path)):
                if opening := self._try_folder(folder, found):
                    return opening
            doubtful = doubtful or PossibleRoute(position, "search", doubt=NO_EXAMPLE)
        return doubtful


def file_openings(gate: Gate, question: Question) -> list[PossibleRoute]:
    """Return the routes through a tool that takes a path: at most one by name, and one by a search."""
    searches = "searches" in built_in_tools()[gate.tool].effects
    targets = targets_of(gate, question)
    if targets is None:
        means: Means = "search" if searches else "file"
        doubt = f"only the runtime can tell which folder its {ALLOWED_DIR} is"
        return [PossibleRoute(position, means, doubt=doubt) for position, _ in gate.possible()][:1]
    openings = [_by_name(gate, targets.for_naming())]
    if searches and (unskipped := targets.for_searching()).patterns:
        openings.append(_Search(gate, unskipped).opening())
    return [opening for opening in openings if opening]
