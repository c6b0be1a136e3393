"""Judge a read, a write or a search of one path, in every spelling that the path has."""

import os
from collections.abc import Collection, Iterator, Mapping

from contenox_render.engine.conditions import Arguments, first_match
from contenox_render.files.paths import is_within
from contenox_render.model.call import Condition
from contenox_render.runtimes.hooks.project_folders import ProjectFolders
from contenox_render.runtimes.hooks.requests import JUDGED_AS, Kind, Ruling, strictest
from contenox_render.runtimes.hooks.rules import HookPolicy, HookRule, code
from contenox_render.runtimes.permission_files import sets_permissions

_VERBS = {"read": "reading", "write": "writing", "edit": "editing", "search": "searching", "list": "listing"}
# No system opens a longer path, and resolving one takes time for each of its parts.
_MAX_PATH_CHARACTERS = 4096

Numbered = list[tuple[int, HookRule]]


def folded(text: str) -> str:
    """Return text as a disk that ignores letter case, and how accents are encoded, compares it."""
    if text.isascii():
        return text.lower()
    from unicodedata import normalize

    return normalize("NFC", text.casefold())


def _folded_rule(rule: HookRule) -> HookRule:
    when = (Condition(key, op, folded(value) if key == "path" else value) for key, op, value in rule.when)
    return rule._replace(when=tuple(when))


class FileJudge:
    """Judges paths by a policy's rules. With `imagined`, those files of the project stand in for the disk."""

    def __init__(self, policy: HookPolicy, project: str, imagined: Collection[str] | None = None) -> None:
        self.policy, self.imagined = policy, imagined
        self.folders = ProjectFolders(project, on_disk=imagined is None)
        self._rules: dict[Kind, tuple[Numbered, Numbered]] = {}

    def rules(self, kind: Kind) -> tuple[Numbered, Numbered]:
        """Return the rules for a kind of request; and those that deny or ask by path, folded to one letter case."""
        if kind not in self._rules:
            rules = self.policy.rules_for(JUDGED_AS[kind])
            guards = [
                (index, _folded_rule(rule)) for index, rule in rules if rule.action != "allow" and rule.is_on_path
            ]
            self._rules[kind] = rules, guards
        return self._rules[kind]

    def real(self, path: str) -> str:
        return os.path.realpath(path) if self.imagined is None else os.path.normpath(path)

    def forms(self, written: str, cwd: str) -> list[str]:
        """Return the absolute paths that a written one may lead to: as text, and with its links resolved."""
        path = os.path.join(cwd, written)
        tidy = os.path.normpath("/" + path.lstrip("/") if path.startswith("//") else path)
        # Behind a link, `..` leads to one place as text and to another on the disk.
        return list(dict.fromkeys((tidy, self.real(tidy), *([self.real(path)] if ".." in path else []))))

    def tool_paths(self, written: str) -> list[str]:
        """Return what a file tool may make of its argument: it may cut off blanks, and expand `~`."""
        paths = dict.fromkeys((written, written.strip()))
        return [*(self.policy.home + each[1:] for each in paths if each == "~" or each.startswith("~/")), *paths]

    def judge(self, kind: Kind, written: str, cwd: str, arguments: Mapping[str, object] = {}) -> Ruling:
        """Return the strictest ruling over all the forms of a path."""
        if len(written) > _MAX_PATH_CHARACTERS:
            return Ruling("deny", f"the path is longer than {_MAX_PATH_CHARACTERS} characters")
        return strictest(*(each for path in self.forms(written, cwd) for each in self._rulings(kind, path, arguments)))

    def by_rules(self, kind: Kind, path: str, arguments: Mapping[str, object] = {}) -> Ruling:
        """Return what the rules alone say of one tidy absolute path."""
        relative, policy = self.folders.relative(path), self.policy
        subject = f"{_VERBS[kind]} {code(relative or path)}"
        # In a worktree, the absolute form is that of the same path in the project.
        absolute = path if relative is None else os.path.normpath(os.path.join(self.folders.top, relative))
        others = {absolute, os.path.relpath(absolute, policy.workspace)}
        others |= {path} if relative and self.real(path) == absolute else set()
        rules, guards = self.rules(kind)
        rulings: list[Ruling] = []
        for spelling in (relative or path, *sorted(others - {relative or path})):
            ruling = policy.decide(rules, Arguments({**arguments, "path": spelling}), subject)
            # Another spelling counts only where a rule on the path takes it, or no relative allow could ever hold.
            if not rulings or (ruling.rule is not None and policy.rules[ruling.rule].is_on_path):
                rulings.append(ruling)
        # On a disk that ignores letter case, the project's own folder can be spelt otherwise too.
        spellings = {folded(each) for each in (relative or path, *others, self.folders.relative(path, folded)) if each}
        deciding = rulings[0].rule
        earlier = [each for each in guards if deciding is None or each[0] < deciding]
        for spelling in sorted(spellings):
            index, _ = first_match(earlier, Arguments({**arguments, "path": spelling}))
            rulings += [] if index is None else [policy.ruling(index, subject)]
        return strictest(*rulings)

    def _rulings(self, kind: Kind, path: str, arguments: Mapping[str, object]) -> Iterator[Ruling]:
        yield self.by_rules(kind, path, arguments)
        relative, writes = self.folders.relative(path), kind in ("write", "edit")
        if writes and _is_within_any(path, self.policy.own_folders):
            yield Ruling("deny", "only contenox-render writes its cache and its log")
        if relative is None:
            yield Ruling("approve", f"{code(path)} is outside the project")
        elif writes:
            absolute = os.path.join(self.folders.top, relative)
            if sets_permissions(relative) or _is_within_any(absolute, self.policy.permission_paths):
                yield Ruling("approve", f"{code(relative)} sets what agents may do")
            elif "/.git/" in f"/{relative.lower()}/":
                yield Ruling("approve", f"{code(relative)} can make git run a command")


def _is_within_any(path: str, folders: Collection[str]) -> bool:
    return is_within(folded(path), map(folded, folders))
