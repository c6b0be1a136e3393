"""Judge a search by the files that it would really reach."""

import os
from collections.abc import Iterable, Iterator, Sequence

from contenox_render.engine.glob import glob_pieces
from contenox_render.runtimes.hook_rules import HookRule
from contenox_render.runtimes.judge_files import FileJudge, folded
from contenox_render.runtimes.project_folders import is_within
from contenox_render.runtimes.requests import Kind, Request, Ruling, Traits, strictest
from contenox_render.runtimes.searched_files import MAX_ENTRIES, Search, TooManyFilesError


def search_rulings(files: FileJudge, traits: Traits, request: Request, root: str, *, walks: bool) -> Iterator[Ruling]:
    """Yield what stands against a search of the real path `root`. A folder is looked through only if `walks`."""
    if os.path.isfile(root) if files.imagined is None else files.folders.relative(root) in files.imagined:
        yield files.by_rules("read", root)
        return
    kinds: tuple[Kind, ...] = ("read", request.kind)
    clues = _clues(files, traits, kinds, root) if walks else []
    if not clues:
        return
    sees_ignored = request.kind == "list" and traits.lists_ignored_files
    search = Search(root, request.globs, request.file_type, uses_ignore_files=not sees_ignored)
    try:
        folders = list(search.folders()) if files.imagined is None else _imagined_folders(files, root)
    except TooManyFilesError:
        yield Ruling("approve", f"the search covers more than {MAX_ENTRIES} files, too many to check: search less")
        return
    for folder, name in _suspects(folders, clues, root):
        if search.reads(folder, name):
            rulings = [files.by_rules(kind, os.path.join(folder, name), request.arguments) for kind in kinds]
            ruling = strictest(*rulings)
            is_left_out = any(
                each.rule is not None and _is_left_out(files.policy.rules[each.rule], traits) for each in rulings
            )
            if ruling.action != "allow" and not is_left_out:
                why = f"the search would reach a file that is not free to read: {ruling.why}. Narrow its path or glob"
                yield ruling._replace(action="approve", why=why)
                return


def _is_left_out(rule: HookRule, traits: Traits) -> bool:
    """Return whether the runtime has a deny rule of its own for this one, as an export gives it."""
    is_plain = [each[:2] for each in rule.when] in ([("path", "glob")], [("path", "eq")])
    is_exported = is_plain and ".." not in rule.when[0].value and rule.tool != "find_files"
    return traits.search_skips_denied and rule.action == "deny" and is_exported


def _clues(files: FileJudge, traits: Traits, kinds: Iterable[Kind], root: str) -> list[list[str]]:
    """Return lists of texts. The path of a file that could stop the search, from `root`, holds all of one list."""
    found = []
    for kind in kinds:
        rules, guards = files.rules(kind)
        grant = next((index for index, rule in rules if not rule.when), None)
        if files.policy.ruling(grant, "").action != "allow":
            return [[]]
        for _, rule in guards:
            _, op, value = next(each for each in rule.when if each.key == "path")
            if not _is_left_out(rule, traits):
                found += glob_pieces(value) if op == "glob" else [[]]
    # A piece may lie in the part of the path that all files share.
    shared = folded(f"{root}/{files.folders.top}")
    return [list(each) for each in dict.fromkeys(tuple(p for p in pieces if p not in shared) for pieces in found)]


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
    return [(os.path.dirname(path), [os.path.basename(path)]) for path in paths if is_within(path, root)]
