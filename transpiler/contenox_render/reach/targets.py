"""The files that a question is about, as one tool sees them from its root."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import parse_glob
from contenox_render.reach.gate import Gate
from contenox_render.reach.questions import Question
from contenox_render.reach.spellings import below_root, is_skipped, last_name, resolved_root
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_DIR, DENIED_SUBSTRINGS
from contenox_render.runtimes.contenox.tools import known_setting
from contenox_render.solver.examples import example_of

# No substring is likely to hide both this and the usual example.
_OTHER_NAME = "0"


@lru_cache(maxsize=1024)
def example_files(question: Question) -> tuple[str, ...]:
    """Return files that the question is about, the plainest first."""
    patterns = [pattern for glob in question.globs for pattern in parse_glob(glob)]
    return tuple(dict.fromkeys((*question.examples, *map(example_of, patterns))))


def example_file(question: Question) -> str:
    """Return the plainest file that the question is about, if it is about files."""
    return next(iter(example_files(question)), "")


def _made_up_files(texts: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each pattern with files that are likely to match it."""
    for folder in ("", "src/"):
        yield from ((text, example_of(pattern, folder)) for text in texts for pattern in parse_glob(text))
    for text in texts:
        spelt_out = f"{text}/*" if text.endswith("**") else text
        yield from ((text, example_of(pattern, word=_OTHER_NAME)) for pattern in parse_glob(spelt_out))
    # `x/**` also matches a file that is itself named x.
    for text in (each for each in texts if each.endswith("/**")):
        yield from ((text, example_of(pattern)) for pattern in parse_glob(text.removesuffix("/**")))


class Targets(NamedTuple):
    """A question's files, as patterns from one tool's root."""

    question: Question
    root: str
    by_glob: dict[str, list[str]]
    """For each of the question's globs, its patterns from the root."""
    substrings: list[str]
    """The tool refuses a path that holds one."""

    @property
    def patterns(self) -> list[str]:
        return list(dict.fromkeys(text for texts in self.by_glob.values() for text in texts))

    def includes(self, path: str, among: Iterable[str] = ()) -> bool:
        is_excepted = any(glob_matches(glob, path) for glob in self.question.but_not)
        return not is_excepted and any(glob_matches(text, path) for text in among or self.patterns)

    def is_refused(self, path: str) -> bool:
        return any(part in path for part in self.substrings)

    def examples(self) -> Iterator[str]:
        yield from filter(self.includes, self.question.examples)
        yield from (file for text, file in _made_up_files(self.patterns) if self.includes(file, [text]))

    def _less(self, is_hidden: Callable[[str], bool]) -> "Targets":
        return self._replace(by_glob={g: [t for t in texts if not is_hidden(t)] for g, texts in self.by_glob.items()})

    def for_naming(self) -> "Targets":
        """Return the files that the tool does not refuse under every name. Its substrings miss another letter case."""
        if self.question.ignore_case:
            return self
        return self._less(lambda text: is_skipped(text, self.substrings, self.question.secrets))

    def for_searching(self) -> "Targets":
        """Return the files that some search reaches. The caller spells the folders above, in any case it likes."""
        fixed_part = last_name if self.question.ignore_case else str
        return self._less(lambda text: is_skipped(fixed_part(text), self.substrings, self.question.secrets))


def _root(gate: Gate) -> str | None:
    setting = known_setting(gate.tool[0], ALLOWED_DIR)
    # Git's setting bounds where the repository may be, and is no start for its paths.
    stated = gate.access.value(gate.tool[0], ALLOWED_DIR) if setting and setting.unset else "."
    return resolved_root(stated, gate.workspace, gate.home)


def _patterns(glob: str, question: Question, root: str, workspace: str) -> list[str]:
    texts = (pattern.text for pattern in parse_glob(glob))
    return [each for text in texts for each in below_root(text, root, workspace, question.in_workspace)]


def targets_of(gate: Gate, question: Question) -> Targets | None:
    """Return the question's files as the gate's tool sees them, or None if only the runtime knows its root."""
    toolset, root = gate.tool[0], _root(gate)
    if root is None:
        return None
    substrings = gate.access.entries(toolset, DENIED_SUBSTRINGS) if known_setting(toolset, DENIED_SUBSTRINGS) else []
    globs = (*question.globs, *question.elsewhere)
    by_glob = {glob: _patterns(glob, question, root, gate.workspace) for glob in globs}
    return Targets(question, root, by_glob, substrings)
