"""Account for each changed file in `.contenox/` and the agent folders. One that nothing compared is `unknown`."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.diff.change import NOT_COMPARED, Change, Direction, edited
from contenox_render.files.disk import FILE, MISSING, digest
from contenox_render.files.paths import is_inside
from contenox_render.model.file_names import chain_name, policy_name
from contenox_render.model.origin import Origin, Source
from contenox_render.project import Project
from contenox_render.read.accepted import ACCEPTED_NAME
from contenox_render.read.config import source_in
from contenox_render.read.discovery import is_markdown
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, STATE_FOLDER, Places
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.exports import HookCommand
from contenox_render.runtimes.permission_files import PERMISSION_FILES, PERMISSION_FOLDERS
from contenox_render.syntax.json_file import MAX_JSON_BYTES
from contenox_render.syntax.nodes import MAX_DEPTH

AGENT_FOLDERS = tuple(f"{tool}/agents" for tool in (STATE_FOLDER, ".claude", ".agents"))
INPUT_FOLDERS = (STATE_FOLDER, *AGENT_FOLDERS[1:])
GENERATED_FOLDER = f"{STATE_FOLDER}/.generated"

_MOST_ENTRIES = 200_000


class Content(NamedTuple):
    digest: str
    """Empty for what cannot be read."""
    leads_to: str = ""
    """Where a link leads, if it is broken or leaves what is under review."""


class Scope(NamedTuple):
    """Which files and runtimes a comparison covers, and in how much detail. With no repository, it covers all files."""

    top: str = os.sep
    lists: Callable[[str], bool] = lambda path: True
    """Whether a file is part of the change: git tracks it on either side, or would add it."""
    tracks: Callable[[str], bool] = lambda path: False
    has_subfolders: bool = False
    """What applies in the folders below a workspace is compared too."""
    each_entry: bool = False
    """Every edited list entry is reported, which a verdict alone does not need."""
    only_wider: bool = False
    """Rules that got narrower are not looked for, which is enough to prove that nothing got wider."""
    runtimes: Sequence[str] = ()
    """Those chosen with `--in`. By default, contenox and each export."""
    hooks: Sequence[HookCommand] | None = None
    """The hooks that load the workspace. By default, its own exports."""


def content_digest(read: Callable[[str, int], bytes], path: str) -> str:
    """Return a digest that ignores line ends, which git may convert. It is empty for an unreadable file."""
    try:
        return digest(read(path, MAX_JSON_BYTES).replace(b"\r\n", b"\n")).hex()
    except OSError:
        return ""


class _Walk:
    def __init__(self, places: Places, scope: Scope) -> None:
        self.fs, self.scope = places.fs, scope
        self.found: dict[str, Content] = {}
        self.entries_left = _MOST_ENTRIES

    def outside(self, real: str) -> str:
        return "" if is_inside(real, self.scope.top) else real

    def is_worth_reading(self, name: str, path: str) -> bool:
        if is_below(name, [GENERATED_FOLDER]):
            return self.scope.tracks(path)
        if is_below(name, AGENT_FOLDERS):
            return is_markdown(os.path.basename(path)) or self.fs.kind(path) != FILE
        return name.count("/") < 2 or self.scope.lists(path)

    def file(self, name: str, path: str) -> None:
        if not self.is_worth_reading(name, path):
            return
        real = self.fs.real(path)
        is_file = self.fs.kind(path) == FILE
        self.found[name] = (
            Content(content_digest(self.fs.read, path), self.outside(real)) if is_file else Content("", real)
        )

    def folder(self, name: str, path: str, parents: tuple[str, ...] = ()) -> None:
        real = self.fs.real(path)
        is_loop = any(parent == real or is_inside(parent, real) for parent in parents)
        try:
            entries = None if is_loop or len(parents) > MAX_DEPTH else self.fs.entries(path)
        except OSError:
            entries = None
        self.entries_left -= len(entries or ())
        if entries is None or self.entries_left < 0:
            self.found[name] = Content("", real)
            return
        if self.outside(real) and not (parents and self.outside(parents[-1])):
            self.found[name] = Content("folder", real)
            if parents and not is_below(f"{name}/", AGENT_FOLDERS):
                return
        for child, is_folder in entries:
            if is_folder:
                self.folder(f"{name}/{child}", os.path.join(path, child), (*parents, real))
            else:
                self.file(f"{name}/{child}", os.path.join(path, child))


def input_files(places: Places, scope: Scope) -> dict[str, Content]:
    """Return the files of contenox's folders, by their paths from the workspace. Links are followed."""
    walk = _Walk(places, scope)
    for name in INPUT_FOLDERS:
        if places.fs.kind(path := os.path.join(places.workspace, *name.split("/"))) != MISSING:
            walk.folder(name, path)
    return walk.found


def files_below(project: Project, folder: str, scope: Scope) -> list[str]:
    """Return the paths of the files in a folder that git does not list itself, such as one behind a link."""
    walk = _Walk(project.places, scope)
    walk.folder(folder, folder)
    return list(walk.found)


def is_contenox_file(path: str) -> bool:
    """Return whether a path is, or lies in, one of the folders that contenox reads."""
    return any(f"/{folder}/" in f"/{path}/".replace(os.sep, "/") for folder in INPUT_FOLDERS)


def is_in_other_case(name: str) -> bool:
    """Return whether a path names a file or folder that sets permissions, but in another letter case."""
    settings = (each for runtime in RUNTIMES.values() for each in runtime.settings_files)
    ours = (f"{STATE_FOLDER}/{each}" for each in (CONFIG_NAME, TESTS_NAME, MARKER_NAME, ACCEPTED_NAME))
    known, framed = (*PERMISSION_FOLDERS, *PERMISSION_FILES, *AGENT_FOLDERS, *settings, *ours), f"/{name}/"
    return any(f"/{each.lower()}/" in framed.lower() and f"/{each}/" not in framed for each in known)


def is_below(name: str, folders: Collection[str]) -> bool:
    return any(name.startswith(f"{folder}/") for folder in folders)


def folders_holding(file_name: str, names: Collection[str]) -> Iterator[str]:
    return (name.removesuffix(f"/{file_name}") for name in names if name.endswith(f"/{file_name}"))


OUTPUT_MANIFEST = ".contenox-render-files"

_SKILLS = f"{STATE_FOLDER}/skills"
_NOTES = (".md", ".txt", ".rst", ".png", ".svg", "README", "LICENSE", "CODEOWNERS")
_OF_EDITORS = ("schema.json", "taplo.toml", "~", ".bak", ".orig", ".swp")
_OF_THE_RUNTIME = (".log", ".db", ".db-wal", ".db-shm")
OTHER_CASE = "where letter case is ignored, as on a Mac, it takes the place of a file that sets permissions"
_MAY_BE_READ = "we refuse this declaration, and contenox may accept it"
_MAY_WIN = "another declaration has its id, and contenox may pick this one"


class Side:
    """One workspace's files, and what its build made of them."""

    def __init__(self, project: Project, files: Mapping[str, Content]) -> None:
        build, self.builds = project.build("default"), project.builds().values()
        self.build, self.files, self.places = build, files, build.inputs.places
        agents = [agent.declared for agent in build.agents.values()]
        declared = {self.name_of(each.origin.source) for agent in agents for each in agent.declarations().values()}
        by_hand = (*build.inputs.hand_written.values(), *build.inputs.hand_written_chains.values())
        self.compared = declared | set(map(self.name_of, by_hand))
        self.compared |= {f"{STATE_FOLDER}/{name}" for name in (CONFIG_NAME, TESTS_NAME)}
        self.trees = [self.name_of(agent.origin.source).rpartition("/")[0] for agent in agents if agent.is_tree]
        self.faults = {self.name_of(each.origin.source): each for each in build.passed_over if each.origin}
        self.rendered = list(folders_holding(OUTPUT_MANIFEST, files))

    def name_of(self, source: Source) -> str:
        return source.path.removeprefix(self.places.workspace).lstrip(os.sep).replace(os.sep, "/")

    def path(self, name: str) -> str:
        return os.path.join(self.places.workspace, *name.split("/"))

    def origin(self, name: str) -> Origin | None:
        if name in self.faults:
            return self.faults[name].origin
        return Origin(source_in(self.places, self.places.workspace, self.path(name))) if name in self.files else None

    def is_duplicate(self, name: str) -> bool:
        return name in self.faults and self.faults[name].code == "duplicate-id"


def _in_agent_folder(name: str, old: Side, new: Side) -> tuple[Direction, str] | None:
    content = new.files.get(name)
    if content is None:
        if old.is_duplicate(name):
            return "unknown", _MAY_WIN
        return ("narrower", "") if name in old.faults else None
    if not is_markdown(name.rpartition("/")[2]):
        return None
    if is_below(name, new.trees):
        return "same", "the agent in this folder does not read it"
    return "unknown", _MAY_WIN if new.is_duplicate(name) else _MAY_BE_READ


def _in_generated(name: str, new: Side) -> tuple[Direction, str] | None:
    file_name = name.rpartition("/")[2]
    is_stray = (policy_name(file_name) or chain_name(file_name)) and file_name not in new.build.file_names
    return (
        ("unknown", "nothing renders this file, but a run can still name it as its policy")
        if is_stray and name in new.files
        else None
    )


def has_no_effect(file_name: str, in_output_folder: bool = False) -> bool:
    """Return whether no runtime reads a file of this name, as with notes, backups and rendered output."""
    if policy_name(file_name) or chain_name(file_name):
        return in_output_folder
    return file_name.startswith(".") or file_name.endswith((*_NOTES, *_OF_EDITORS, *_OF_THE_RUNTIME))


def _judge(name: str, old: Side, new: Side, scope: Scope) -> tuple[Direction, str] | None:
    """Return a changed file's direction and the reason; None if its effect is compared elsewhere, or it has none."""
    was, now = old.files.get(name), new.files.get(name)
    if now and now.leads_to and not (was and was.leads_to == now.leads_to) and scope.lists(new.path(name)):
        return "unknown", "it is a link whose target is not under review"
    if is_in_other_case(name) and scope.lists(new.path(name)):
        return "unknown", OTHER_CASE
    if name in new.compared or (now is None and name in old.compared):
        return None
    if name == f"{STATE_FOLDER}/{MARKER_NAME}":
        is_compared = (was and now) or scope.has_subfolders
        return "same" if is_compared else "unknown", "it makes this workspace apply in the folders below"
    if is_below(name, AGENT_FOLDERS):
        return _in_agent_folder(name, old, new)
    if is_below(name, [GENERATED_FOLDER]):
        return _in_generated(name, new)
    if is_below(name, [_SKILLS]):
        return "same", "a skill is a prompt"
    if name == f"{STATE_FOLDER}/{ACCEPTED_NAME}":
        return "same", "it says which changes pass this review"
    file_name = name.rpartition("/")[2]
    is_output = is_below(name, {*old.rendered, *new.rendered} - {STATE_FOLDER})
    is_inert = has_no_effect(file_name, is_output)
    is_ignored = was is None and not scope.lists(new.path(name))
    return None if is_inert or is_ignored else ("unknown", f"contenox may read it, and {NOT_COMPARED}")


def compare_files(old: Side, new: Side, scope: Scope) -> Iterator[tuple[str, Change]]:
    """Yield each changed file that needs a word of its own, with its change."""
    for name in sorted({*old.files, *new.files}):
        # A declaration can be refused, or lose its id, for a change elsewhere.
        dropped_out = name in old.compared and name in new.files and name not in new.compared
        if (dropped_out or old.files.get(name) != new.files.get(name)) and (judged := _judge(name, old, new, scope)):
            change = edited(judged[0], "file", name in old.files, name in new.files, judged[1])
            yield name, change._replace(old_origin=old.origin(name), new_origin=new.origin(name))
