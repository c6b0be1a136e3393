"""Judge a search by the files that it would really reach."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence

from contenox_render.engine.glob import glob_pieces
from contenox_render.files.paths import is_within
from contenox_render.model.call import Condition
from contenox_render.runtimes.hooks.judge_files import FileJudge, folded
from contenox_render.runtimes.hooks.requests import Kind, Request, Ruling, Traits, strictest
from contenox_render.runtimes.hooks.searched_files import MAX_ENTRIES, Search, TooManyFilesError


class SearchJudge:
    """`left_out` has the conditions of the deny rules whose files the runtime itself keeps out of the results."""

    def __init__(self, files: FileJudge, traits: Traits, left_out: Collection[tuple[Condition, ...]]) -> None:
        self._files, self._traits, self._rules = files, traits, files.policy.rules
        self._skipped = {at for at, rule in enumerate(self._rules) if rule.action == "deny" and rule.when in left_out}

    def rulings(self, request: Request, root: str, *, walks: bool) -> Iterator[Ruling]:
        """Yield what stands against a search of the real path `root`. A folder is looked through only if `walks`."""
        files = self._files
        if os.path.isfile(root) if files.imagined is None else files.folders.relative(root) in files.imagined:
            yield files.by_rules("read", root)
            return
        kinds: tuple[Kind, ...] = ("read", request.kind)
        if not walks or not (clues := self._clues(kinds, root)):
            return
        sees_ignored = request.kind == "list" and self._traits.lists_ignored_files
        search = Search(root, request.globs, request.file_type, uses_ignore_files=not sees_ignored)
        try:
            folders = list(search.folders()) if files.imagined is None else _imagined_folders(files, root)
        except TooManyFilesError:
            why = f"the search covers more than {MAX_ENTRIES:,} files, too many to check. Search a smaller folder"
            yield Ruling("approve", why)
            return
        for folder, name in _suspects(folders, clues, root):
            if search.reads(folder, name):
                rulings = [files.by_rules(kind, os.path.join(folder, name), request.arguments) for kind in kinds]
                ruling = strictest(*rulings)
                if ruling.action != "allow" and self._skipped.isdisjoint(each.rule for each in rulings):
                    why = f"the search would reach a protected file: {ruling.why}. Narrow its path or its glob"
                    yield ruling._replace(action="approve", why=why)
                    return

    def _clues(self, kinds: Iterable[Kind], root: str) -> list[list[str]]:
        """Return lists of texts. The path of a file that could stop the search holds all the texts of one list."""
        found = []
        for kind in kinds:
            rules, guards = self._files.rules(kind)
            grant = next((index for index, rule in rules if not rule.when), None)
            if self._files.policy.ruling(grant, "").action != "allow":
                return [[]]
            for index, rule in guards:
                _, op, value = next(each for each in rule.when if each.key == "path")
                if index not in self._skipped:
                    found += glob_pieces(value) if op == "glob" else [[]]
        # A text may lie in the part of the path that all the files share, which is not looked through.
        shared = folded(f"{root}/{self._files.folders.top}")
        return list(map(list, dict.fromkeys(tuple(text for text in texts if text not in shared) for texts in found)))


def _suspects(folders: Sequence[tuple[str, list[str]]], clues: list[list[str]], root: str) -> Iterator[tuple[str, str]]:
    """Yield the files whose paths hold a clue. One scan of all paths for each clue is far quicker than matching."""
    skipped = len(root)
    texts = [folded(f"{folder[skipped:]}/{'/'.join(names)}") for folder, names in folders]
    everything = "/".join(texts)
    clues = [pieces for pieces in clues if all(piece in everything for piece in pieces)]
    for (folder, names), text in zip(folders, texts, strict=True):
        likely = [pieces for pieces in clues if all(piece in text for piece in pieces)]
        for name in sorted(names) if likely else ():
            path = folded(f"{folder[skipped:]}/{name}")
            if any(all(piece in path for piece in pieces) for pieces in likely):
                yield folder, name


def _imagined_folders(files: FileJudge, root: str) -> list[tuple[str, list[str]]]:
    paths = (os.path.join(files.folders.top, name) for name in files.imagined or ())
    return [(os.path.dirname(path), [os.path.basename(path)]) for path in paths if is_within(path, [root])]
