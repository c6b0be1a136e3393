"""Compare two folders that `render --out` wrote. Files with equal bytes are not parsed."""

import os
from collections.abc import Iterator
from functools import cached_property

from contenox_render.diff.abilities import Abilities, subjects_in_files
from contenox_render.diff.change import NOT_COMPARED, Compared, Comparison, edited, with_renames
from contenox_render.diff.differ import Differ, digest_of, facts_of
from contenox_render.diff.version import FALLBACK, Version, falls_back
from contenox_render.model.diagnostic import Invalid, error, usage_error
from contenox_render.model.file_names import chain_file_name, chain_name, policy_file_name, policy_name
from contenox_render.model.origin import Origin
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.read.policy_file import read_chain
from contenox_render.syntax.json_file import MAX_JSON_BYTES

# Only an envelope's file has a header.
_HEADER_KEY = b'"//"'


class _Folder:
    def __init__(self, project: Project, written: str) -> None:
        self.project, self.written = project, written
        try:
            entries = project.fs.entries(project.path(written))
        except OSError as fault:
            origin = Origin(project.source(written))
            raise Invalid(error("unreadable", origin, f"cannot read this folder: {fault.strerror}")) from None
        self.files = {name for name, _ in entries if name.endswith(".json") and not name.startswith(".")}
        self.names = {name for file in self.files if (name := policy_name(file) or chain_name(file))}

    def origin(self, file_name: str) -> Origin | None:
        return Origin(self.project.source(os.path.join(self.written, file_name))) if file_name in self.files else None

    def content(self, file_name: str) -> bytes | None:
        if (origin := self.origin(file_name)) is None:
            return None
        try:
            data = self.project.fs.read(origin.source.path, MAX_JSON_BYTES)
        except OSError as fault:
            raise Invalid(error("unreadable", origin, f"cannot read this file: {fault.strerror}")) from None
        if len(data) > MAX_JSON_BYTES:
            raise Invalid(error("limit", origin, "the file is too large to compare"))
        return data

    def version(self, name: str) -> Version:
        policy, chain = self.origin(policy_file_name(name)), self.origin(chain_file_name(name))
        return Version(
            policy and self.project.policy_file(policy.source.label),
            chain and read_chain(chain.source, self.project.fs.read),
            origin_of=lambda setting: policy if setting == "policy" else chain,
            is_agents_own=bool(chain) and _HEADER_KEY not in (self.content(policy_file_name(name)) or b""),
        )

    @cached_property
    def fallback(self) -> Version:
        return self.version(FALLBACK)


def _policy(name: str, old: _Folder, new: _Folder, differ: Differ, abilities: Abilities) -> Compared:
    def digests() -> tuple[str, str]:
        return digest_of(facts_of(old.version(name))), digest_of(facts_of(new.version(name)))

    if all(old.content(file) == new.content(file) for file in (policy_file_name(name), chain_file_name(name))):
        return Compared(name, [], digests)
    was, now = old.version(name), new.version(name)
    fallback = new.fallback if falls_back(was, now) else None
    found = Compared(name, differ.compare(was, now, fallback), digests, compared_with=FALLBACK if fallback else "")
    return abilities.marked(found, subjects_in_files(was), subjects_in_files(fallback or now))


def _other_files(old: _Folder, new: _Folder) -> Iterator[Compared]:
    for name in sorted(old.files | new.files):
        if not (policy_name(name) or chain_name(name)) and old.content(name) != new.content(name):
            reason = f"it is neither a policy nor a chain; {NOT_COMPARED}"
            change = edited("unknown", "file", name in old.files, name in new.files, reason)
            change = change._replace(old_origin=old.origin(name), new_origin=new.origin(name))
            yield Compared(name, [change], lambda: ("", ""), "file")


def compare_folders(project: Project, old_folder: str, new_folder: str) -> Comparison:
    old, new, differ = _Folder(project, old_folder), _Folder(project, new_folder), Differ(each_entry=True)
    if not new.names:
        raise usage_error(f"{quote(new_folder)} holds no policy", "diff takes folders that render wrote, with --out")
    names, policies, abilities = sorted(old.names | new.names), [], Abilities(project)
    for number, name in enumerate(names, 1):
        project.progress(f"comparing {number} of {len(names)} policies")
        policies.append(_policy(name, old, new, differ, abilities))
    return Comparison([*with_renames(policies), *_other_files(old, new)])
