"""Rules from elsewhere as an envelope: proved no wider than a policy, or with the fate of each rule."""

import os
import re
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from contenox_render.analysis.diff.change import Change, Verdict, verdict
from contenox_render.analysis.diff.comparison import Compared
from contenox_render.analysis.diff.differ import Differ
from contenox_render.analysis.diff.version import Version
from contenox_render.analysis.importing.drafts import without_dead_entries
from contenox_render.analysis.importing.importers import importer_for
from contenox_render.analysis.importing.surroundings import (
    refused_commands,
    search_notes,
    skipped_by_searches,
)
from contenox_render.analysis.search_setting import search_edits
from contenox_render.analysis.solver.solver import Solver
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.edit import Edit, ReplaceText, SetValue
from contenox_render.model.origin import KeyPath, Source
from contenox_render.model.text import dotted, listing, quote
from contenox_render.operations.diff import DiffReport
from contenox_render.operations.documents import Document, origin_document
from contenox_render.operations.saving import file_changes, save
from contenox_render.project import Project
from contenox_render.read.places import CONFIG_NAME
from contenox_render.syntax.edits import edited
from contenox_render.syntax.nodes import Node, lookup
from contenox_render.syntax.toml_text import pair
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.draft import Draft
from contenox_render.targets.contenox.tool_checks import DENIED_SUBSTRINGS
from contenox_render.targets.importing import Request, RuleFate, Translation, without_home

_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,199}")
_WHY_SKIPPED = "A search reads all below its folder, so the files that an imported rule denies are skipped."


class ImportReport(NamedTuple):
    name: str
    file: str
    """The one that was read."""
    toml: str | None
    """None when it could not be proved no wider."""
    verdict: Verdict | None
    """None for a file that has no policy to compare with."""
    changes: list[Change]
    rules: Sequence[RuleFate]
    notes: list[str]
    written: str | None
    home: str

    @property
    def compared(self) -> Compared:
        return Compared(self.name, self.changes, lambda: ("", ""))

    @property
    def is_complete(self) -> bool:
        return self.toml is not None and all(rule.fate != "lost" for rule in self.rules)

    def to_json(self) -> Document:
        rules = [
            {"rule": rule, "list": kind, "fate": fate, "why": why, "source": origin_document(origin)}
            for rule, kind, fate, why, origin in self.rules
        ]
        return {
            "name": self.name,
            "toml": self.toml,
            "verdict": self.verdict,
            "changes": DiffReport([self.compared]).to_json()["policies"][0]["changes"],
            "rules": rules,
            "notes": self.notes,
            "written": self.written,
        }


def _name_from(stem: str, build: Build) -> str:
    name = re.sub(r"[^a-z0-9_-]+", "-", stem.lower()).strip("-_")[:100] or "imported"
    return f"{name}-imported" if name in build.defaults.envelopes else name


def _owner(name: str, build: Build, imported: Source) -> str | None:
    """What has the name already. A hand-written file is about to give it up, if it is the one being imported."""
    if name in build.envelopes:
        return f"the envelope at {build.config.envelopes[name].origin.place()}"
    if name in build.agents:
        return f"the agent in {build.agents[name].declared.origin.source.label}"
    file, real = build.inputs.hand_written.get(name), build.inputs.places.fs.real
    return file.label if file and real(file.path) != real(imported.path) else None


def _own_config(project: Project) -> Node | None:
    path = project.places.state(CONFIG_NAME)
    return next((file for file in project.inputs.files if file.origin.source.path == path), None)


def _with_envelope(project: Project, name: str, draft: Draft, text: str, searches: list[SetValue]) -> dict[str, bytes]:
    """The text goes in as it is printed, comments and all, unless the file's own layout rules that out."""
    path, own = project.places.state(CONFIG_NAME), _own_config(project)
    present = own.origin.source.text if own else ""
    gap = "\n" * (2 - min(2, len(present) - len(present.rstrip("\n")))) if present else ""
    envelopes = lookup(own, ("envelopes",)) if own else None
    edits: list[Edit] = [ReplaceText(path, (len(present), len(present)), gap + text)]
    if envelopes and envelopes.origin.is_inline_table:
        edits = [SetValue(path, ("envelopes", name), draft.data())]
    return edited(project.fs, [*edits, *searches])


def _is_open(own: Node | None, table: KeyPath) -> bool:
    """A table can be opened only once, and an inline one takes nothing more."""
    *above, itself = (own and lookup(own, table[:length]) for length in range(1, len(table) + 1))
    return itself is not None or any(each and each.origin.is_inline_table for each in above)


def _as_pasted(own: Node | None, setting: SetValue) -> str:
    table, line = setting.path[:-1], pair((DENIED_SUBSTRINGS,), setting.value)
    return (
        f"\n# Under your [{dotted(table)}], set:\n# {line}" if _is_open(own, table) else f"\n[{dotted(table)}]\n{line}"
    )


def _verdict(changes: Sequence[Change]) -> Verdict:
    """A doubt about whether a call got stricter leaves it proved that none got looser."""
    found = verdict(changes)
    may_be_wider = any(each.direction == "unknown" and each.may_be_wider for each in changes)
    return "narrower" if found == "unknown" and not may_be_wider else found


def _lost_remarks(translation: Translation, home: str) -> list[str]:
    lost = (rule for rule in translation.rules if rule.fate == "lost")
    return [without_home(f"LOST, from {rule.list}: {rule.rule}: {rule.why}.", home) for rule in lost]


def import_rules(project: Project, file: str, name: str | None = None, *, write: bool = False) -> ImportReport:
    """Raises `Invalid`. With `write`, it is added to the workspace's `agents.toml`, unless it may be wider."""
    if name is not None and not _NAME.fullmatch(name):
        raise usage_error(f"{quote(name)} cannot name an envelope", "use a-z, 0-9, _ and -, and start with a letter")
    source, read = project.source(file), cache(project.fs.read_named)  # A pipe can be read only once.
    importer, build = importer_for(source, read), project.build("runtime")
    name = name or _name_from(importer.envelope_name(os.path.basename(file)), build)
    owner = _owner(name, build, source)
    if owner and write:
        raise usage_error(f"the name {quote(name)} is taken by {owner}", "choose another with --name")
    project.progress(f"importing {importer.reads}")
    translation = importer.translate(Request(source, read, build, project.home))
    draft, remarks = translation.draft, _lost_remarks(translation, project.home)
    if translation.original is None:
        draft = without_dead_entries(draft, Solver())

    free = next(each for n in count() if (each := f"imported-{n}") not in build.enforced_names) if owner else name
    skipped = skipped_by_searches(translation.unsearchable)
    searches, own = list(search_edits(build, skipped, _WHY_SKIPPED)), _own_config(project)
    files = _with_envelope(project, free, draft, draft.toml(free, remarks), searches)
    after = project.with_files(files).build("runtime")
    policy = after.policy(free)
    changes = Differ().compare(Version(translation.original), Version(policy)) if translation.original else []
    result = _verdict(changes) if translation.original else None
    if result in ("wider", "unknown"):
        return ImportReport(name, file, None, result, changes, (), [], None, project.home)

    notes = [*search_notes(after, translation.unsearchable), *refused_commands(after, policy, free)]
    if searches:
        parts = listing(map(quote, skipped), "or", most=8)
        notes.append(f"To keep denied files out of searches, every agent's searches skip any path that holds {parts}.")
    if not write and any(_is_open(own, each.path[:-1]) for each in searches):
        notes.append("Until you set what the last comments say, searches can see denied files.")
    if owner:
        notes.insert(0, f"The name {name} is taken by {owner}: choose another with --name before you paste this.")
    elif name in build.inputs.hand_written:
        notes.insert(0, f"The runtime goes on using {build.inputs.hand_written[name].label} until you remove it.")
    if write:
        save(file_changes(project.fs, files))
    written = project.places.label(project.places.state(CONFIG_NAME)) if write else None
    text = draft.toml(name, remarks) + "".join(_as_pasted(own, each) for each in searches)
    return ImportReport(
        name, file, text, result, changes, translation.rules, [*notes, *translation.notes], written, project.home
    )
