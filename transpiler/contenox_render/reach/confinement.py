"""What a sandbox leaves open to the commands that run inside it.

A confined command can still do whatever its arguments allow, but only to what the profile does not hide. So each
question about such a command becomes a narrower one (about a file that is not hidden, or a listed host), or none.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from contenox_render.emit.sandbox import Profile, provisions
from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import parse_glob, pattern_texts
from contenox_render.files.disk import FILE, FOLDER, MISSING
from contenox_render.files.file_system import FileSystem
from contenox_render.files.paths import is_inside, is_within
from contenox_render.model.text import listing
from contenox_render.reach.questions import Question
from contenox_render.reach.spellings import below_root, is_floating, literal_glob
from contenox_render.reach.targets import example_file, example_files
from contenox_render.shell.catalogue import ENVIRONMENT_FILE
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.examples import example_of
from contenox_render.solver.path_search import find_path

_TEMPORARY_FOLDER = "/tmp"
_UNSURE = ""
"""In place of a file: one may exist, but none was found."""


class Gap(NamedTuple):
    """Something that the sandbox does not stop."""

    question: Question
    """What to ask about commands."""
    reason: str = ""
    is_certain: bool = True


def _witness(inside: Sequence[str], outside: Sequence[str]) -> Iterator[str]:
    """Yield a path that matches all of `inside` and none of `outside`, unless it is proved that there is none."""
    try:
        path = find_path(inside, outside, Budget()) if inside[0] not in outside else None
    except Undecided:
        path = _UNSURE
    if path is not None:
        yield path


def _examples(text: str) -> Iterator[str]:
    return (example_of(pattern, folder) for folder in ("", "src/") for pattern in parse_glob(text))


class Confinement:
    """Narrows the questions about commands under one profile."""

    def __init__(self, profile: Profile, fs: FileSystem) -> None:
        self.profile, self._fs = profile, fs

    def _from(self, root: str, globs: Iterable[str], in_workspace: bool = False) -> list[str]:
        """Return the globs' patterns as paths from a folder."""
        texts = (text for glob in globs for text in pattern_texts(glob))
        return [each for text in texts for each in below_root(text, root, self.profile.workspace, in_workspace)]

    def _readable_in(self, root: str, globs: Sequence[str]) -> Iterator[str]:
        """Yield a file of the globs that no read rule hides, in a folder that the sandbox shows."""
        hiding: list[str] = []
        rules = [(rule.glob, rule.action) for rule in self.profile.read_rules]
        default = self.profile.read_default if root == self.profile.workspace else "allow"
        for rule_glob, action in (*rules, ("**", default)):
            if action != "allow":
                hiding += [rule_glob, *(self._from(root, [rule_glob]) if not is_floating(rule_glob) else ())]
                continue
            for text in self._from(root, [glob for glob in globs if glob not in hiding]):
                for allowed in self._from(root, [rule_glob]):
                    for path in _witness([text, allowed], hiding):
                        yield from (os.path.join(root, each) for each in _examples(text))
                        yield path and os.path.join(root, path)
                        yield _UNSURE

    def _readable_outside(self, text: str) -> Iterator[str]:
        """The same for an absolute pattern. Home is hidden but for some folders, and the rest of the disk is shown."""
        profile, offered = self.profile, provisions()
        if is_inside(text, profile.home):
            usual = (os.path.join(profile.home, name) for name in (*offered.toolchains, *offered.settings))
            for folder in (*usual, *profile.readable, *profile.writable):
                yield from [folder] if glob_matches(text, folder) else self._readable_in(folder, [text])
        elif not is_inside(text, profile.workspace):
            denies = [rule.glob for rule in profile.read_rules if rule.action != "allow" and rule.glob[0] in "/{"]
            for path in _witness([text], denies):
                yield from (*_examples(text), path, _UNSURE)

    def _readable(self, question: Question) -> Iterator[str]:
        """Yield files that may be readable, the plainest first. `_UNSURE` follows wherever some surely or maybe are."""
        profile = self.profile
        yield from (each for each in question.examples if any(glob_matches(glob, each) for glob in question.globs))
        yield from self._readable_in(profile.workspace, question.globs)
        for text in (text for glob in question.globs for text in pattern_texts(glob)):
            if text.startswith(("/", "../")):
                yield from self._readable_outside(profile.absolute(text))
        for opened in profile.opened_secrets:
            yield from self._readable_in_opened(opened, question.globs)

    def _readable_in_opened(self, opened: str, globs: Sequence[str]) -> Iterator[str]:
        """The same for a secret that the sandbox names as readable: no rule hides it, or anything in it."""
        kind = self._fs.kind(opened)
        for path in (opened,) if kind == FILE else (os.path.join(opened, "credentials"), opened):
            yield from [path] if any(self.profile.matches(glob, path) for glob in globs) else ()
        # What does not exist may be meant as a file, so it is a folder only to a glob that says so.
        texts = [text for glob in globs for text in pattern_texts(glob) if kind == FOLDER or not is_floating(text)]
        for text in self._from(opened, texts) if kind != FILE else ():
            yield from (*(os.path.join(opened, each) for each in _examples(text)), _UNSURE)

    def _writable(self, question: Question) -> Iterator[str]:
        """Yield files that may be writable, in the same way."""
        profile = self.profile
        # The sandbox holds these names at the top of the workspace, and wherever they exist.
        globs = [glob for glob in question.globs if glob not in profile.read_only_globs]
        for root in () if question.permissions else profile.writable_roots:
            held = (os.path.relpath(path, root) for path in profile.read_only if is_inside(path, root))
            outside = [*question.but_not, *(glob for path in held for glob in (literal_glob(path), f"{path}/**"))]
            for text in () if is_within(root, profile.read_only) else self._from(root, globs, question.in_workspace):
                for path in _witness([text], outside):
                    examples = (*(each for each in question.examples if glob_matches(text, each)), *_examples(text))
                    yield from (each and os.path.join(root, each) for each in (*examples, path, _UNSURE))

    def _can_write(self, path: str) -> bool:
        is_hidden = self._fs.kind(self.profile.absolute(path)) != MISSING and self.profile.hides(path)
        return self.profile.can_write(path) and not is_hidden

    def _first(self, question: Question, candidates: Iterable[str], reason: str) -> list[Gap]:
        is_unsure = False
        for path in candidates:
            is_unsure |= path == _UNSURE
            if path and (self._can_write(path) if question.operation == "write" else not self.profile.hides(path)):
                shown = path.removeprefix(f"{self.profile.workspace}/")
                return [Gap(question._replace(examples=(shown,)), reason)]
        return [Gap(question, "the sandbox is not proved to cover all of these files", False)] if is_unsure else []

    def _reading(self, question: Question, held: Sequence[str]) -> list[Gap]:
        gaps = self._first(question, self._readable(question), "the sandbox does not hide that file")
        if question.secrets and self.profile.env:
            environment = Question("read", (ENVIRONMENT_FILE,), untracked=True, secrets=True)
            gaps.append(Gap(environment, f"the sandbox's env passes on {listing(self.profile.env, most=3)}"))
        present = [path for path in held if self._fs.kind(self.profile.absolute(path)) != MISSING]
        from_git = question._replace(examples=(*present, *held, example_file(question))[:1], only_in_git=not present)
        return [*gaps, Gap(from_git, "git holds that file, so the sandbox cannot hide it" if held else "")]

    def _writing(self, question: Question) -> list[Gap]:
        reason = "" if question.but_not else "the sandbox holds only write denies that have no wildcard"
        gaps = self._first(question, self._writable(question), reason)
        own = (self.profile.workspace, self.profile.home)
        temporary = (each for each in example_files(question) if is_inside(each, _TEMPORARY_FOLDER))
        if path := next((each for each in temporary if not is_within(each, own)), None):
            gaps.append(Gap(question._replace(examples=(path,)), "the sandbox has a temporary folder", False))
        return gaps

    def gaps(self, question: Question, held: Sequence[str]) -> list[Gap]:
        """Return what is left of a question for confined commands. `held` are its files that git holds."""
        profile = self.profile
        if question.operation == "read":
            return self._reading(question, held)
        if question.operation == "stage":
            return self._first(question, self._readable(question), "")
        if question.operation == "write":
            return self._writing(question)
        if question.operation == "network":
            reason = f"the sandbox's hosts has {listing(profile.hosts, most=3)}"
            return [Gap(question._replace(host=host.replace("*", "www")), reason) for host in profile.hosts[:1]]
        return [Gap(question)] if question.operation == "run" or profile.writes_workspace else []
