"""Find the file that contenox loads for a policy's name."""

import os
from typing import NamedTuple

from contenox_render.files.disk import FILE, MISSING
from contenox_render.model.file_names import GENERATED_FOLDER, policy_file_name, policy_name
from contenox_render.model.origin import Source
from contenox_render.project import Project
from contenox_render.read.installed import copy_path, has_installed_form, installed_name, read_record
from contenox_render.read.places import STATE_FOLDER, Places
from contenox_render.runtimes.contenox.entry_points import LOOKUP_ORDER, EntryPoint


class Candidate(NamedTuple):
    """A file in which contenox may find a policy."""

    source: Source
    is_generated: bool
    """Whether contenox rewrites it at each start, as long as its configuration has that name."""


def _candidate(places: Places, name: str, in_home: bool, is_generated: bool) -> Candidate:
    steps = (STATE_FOLDER, *([GENERATED_FOLDER] if is_generated else []), policy_file_name(name))
    path = os.path.join(places.real_home if in_home else places.workspace, *steps)
    label = ("~/" if in_home else "") + "/".join(steps)
    return Candidate(Source(path, label, "home" if in_home else "workspace"), is_generated)


def candidates(places: Places, name: str, entry_point: EntryPoint) -> list[Candidate]:
    """Return the files that contenox tries for a name, in order."""
    found = (
        _candidate(places, name, folder == "home" or not entry_point.reads_workspace, kind == "generated")
        for folder, kind in LOOKUP_ORDER
    )
    return list({each.source.path: each for each in found}.values())


def shadow_of_copy(places: Places, copy_name: str) -> Source | None:
    """Return the workspace's file with an installed copy's name, which contenox may load in place of the copy."""
    own, home = (_candidate(places, copy_name, in_home, False).source for in_home in (False, True))
    fs = places.fs
    is_one_folder = fs.real(os.path.dirname(own.path)) == fs.real(os.path.dirname(home.path))
    return None if is_one_folder or fs.kind(own.path) == MISSING else own


def resolve_installed_name(project: Project, word: str) -> str:
    """Return what a word stands for if it is an installed name, or a copy's file name; otherwise the word itself.

    That is the policy's own name if the copy is this workspace's and up to date, so that rules keep their lines.
    Otherwise, as when it starts with a sandbox's rules, it is the path of the copy: that is what contenox enforces.
    """
    places, name = project.places, policy_name(word) or word
    record, path = read_record(places, name), copy_path(places, name)
    if record is None or places.fs.kind(path) != FILE:
        policies = project.build().enforced_names if has_installed_form(name) else ()
        return next((each for each in policies if installed_name(places.workspace, each) == name), word)
    build = project.build()
    if record.workspace != places.workspace or record.policy not in build.enforced_names:
        return path
    content = build.enforced_content(record.policy)
    return record.policy if places.fs.read(path, len(content)) == content else path
