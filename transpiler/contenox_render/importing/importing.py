"""`import`: turn a contenox policy or Claude Code's settings into an envelope.

A policy's envelope is proved no wider than the policy. For settings there is no proof, so each rule is accounted for.
"""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from attrs import evolve

from contenox_render.diff.change import Change, Compared, Verdict, verdict
from contenox_render.diff.diff import DiffReport
from contenox_render.diff.differ import Differ
from contenox_render.diff.version import Version
from contenox_render.edit.edits import edited
from contenox_render.edit.saving import file_changes, save
from contenox_render.edit.snapshot import for_editing
from contenox_render.emit.build import Build
from contenox_render.engine.evaluator import Evaluator
from contenox_render.importing.by_tool import without_dead_entries
from contenox_render.importing.claude_code.importer import CLAUDE_CODE_SETTINGS
from contenox_render.importing.draft import DraftEnvelope, ImportedRule, Importer, Request, Translation, without_home
from contenox_render.importing.from_policy import CONTENOX_POLICY
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.diagnostic import Invalid, error, usage_error
from contenox_render.model.edit import Edit, ReplaceText, SetValue
from contenox_render.model.origin import KeyPath, Origin, Source
from contenox_render.model.policy import Policy, list_entries
from contenox_render.model.text import dotted, listing, quote
from contenox_render.project import Project
from contenox_render.reach.search_setting import SEARCH_TOOLSET, search_edits
from contenox_render.reach.spellings import search_substrings, without_redundant
from contenox_render.read.places import CONFIG_NAME
from contenox_render.report import Document, origin_document
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, DENIED_SUBSTRINGS, program_refusal
from contenox_render.solver.solver import Solver
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import Node, lookup
from contenox_render.syntax.toml_text import pair, table_sections

IMPORTERS = (CONTENOX_POLICY, CLAUDE_CODE_SETTINGS)


def importer_for(source: Source, read: Callable[[str, int], bytes]) -> Importer:
    """Choose the importer by the file's keys, or else by its name. Raises `Invalid`, quoting none of its lines."""
    root = read_json(evolve(source, private=True), read, accept_bom=True)
    by_content = [each for each in IMPORTERS if each.knows_content(root)]
    by_name = [each for each in by_content or IMPORTERS if each.knows_file_name(os.path.basename(source.path))]
    for found in (by_content, by_name):
        if len(found) == 1:
            return found[0]
    if by_content:
        message = f"this file has keys of both {listing(each.reads for each in by_content)}"
    else:
        message = f"this file is neither {listing((each.reads for each in IMPORTERS), 'nor')}"
    help = 'a policy has the key "rules", and settings have the key "permissions"'
    raise Invalid(error("unknown-format", Origin(source), message, help))


SEARCH_TOOL = (SEARCH_TOOLSET, "grep")


def skipped_by_searches(globs: Sequence[str]) -> list[str]:
    return list(without_redundant(part for glob in globs for part in search_substrings(glob) or ()))


def search_notes(build: Build, globs: Sequence[str]) -> Iterator[str]:
    """Yield a note for the denied files that searches can still see, once the setting is added."""
    if vague := [glob for glob in globs if search_substrings(glob) is None]:
        yield f"Searches can still read these, whose names are too vague to filter by: {listing(vague, most=5)}."
    needed = skipped_by_searches(globs)

    def lacks_some(access: ToolAccess) -> bool:
        present = access.entries(SEARCH_TOOLSET, DENIED_SUBSTRINGS)
        others = set(needed).difference(present)
        return access.offers(SEARCH_TOOL) and not all(any(each in part for each in present) for part in others)

    if lacks_some(root_access(build)):
        wanted = listing(map(quote, needed), most=8)
        yield f"Searches can still read denied files: add {wanted} to {DENIED_SUBSTRINGS} in ~/.contenox/agents.toml."
        return
    chains = {*build.agents, *build.inputs.hand_written_chains} if needed else ()
    if exposed := sorted(name for name in chains if any(map(lacks_some, accesses_of(build, name)))):
        yield f"{listing(exposed, most=5)} can still search denied files: add them to its own {DENIED_SUBSTRINGS}."


def refused_commands(build: Build, policy: Policy, name: str) -> Iterator[str]:
    """Yield a note for allowed commands that the shell tool's own lists refuse. Only a person should widen those."""
    access, refused = root_access(build), dict[str, dict[str, None]]()
    rules = [rule for _, rule in Evaluator(policy).reachable(*SHELL_TOOL) if rule.action == "allow"]
    own = [rule for rule in rules if rule.origin and rule.origin.envelope == name]
    values = (each.value for rule in own for each in rule.when if each.op == "command_prefix_allowlist")
    for program in (entry.split()[0] for value in values for entry in list_entries(value)):
        if key := program_refusal(access, program):
            refused.setdefault(key, {})[program] = None
    for key, programs in refused.items():
        yield (
            f"The shell tool refuses {listing(programs, most=12)}, whatever the envelope allows: "
            f"see {key} under [tools_policies.local_shell], which is left as it is."
        )
    if any(not rule.when for rule in own) and access.entries(SHELL_TOOL[0], ALLOWED_COMMANDS):
        yield f"The shell tool runs only the programs in {ALLOWED_COMMANDS}, whatever the envelope allows."


_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,199}")
# Leaving out entries that never apply changes no decision, and takes quadratic time.
_MOST_RULES_TIDIED = 1000
_WHY_SKIPPED = "A search ignores path rules, so this keeps it out of the files that the imported rules deny."


class ImportReport(NamedTuple):
    """The imported envelope, and how it compares with the file that it came from."""

    name: str
    file: str
    """The file that was imported."""
    toml: str | None
    """None when it could not be proved no wider."""
    verdict: Verdict | None
    """None for a file that has no policy to compare with."""
    changes: list[Change]
    rules: Sequence[ImportedRule]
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
    """Describe what already has this name. The hand-written file that is being imported does not count."""
    if name in build.envelopes:
        return f"the envelope at {build.config.envelopes[name].origin.place()}"
    if name in build.agents:
        return f"the agent in {build.agents[name].declared.origin.source.label}"
    file, real = build.inputs.hand_written.get(name), build.inputs.places.fs.real
    return file.label if file and real(file.path) != real(imported.path) else None


def _own_config(project: Project) -> Node | None:
    path = project.places.state(CONFIG_NAME)
    return next((file for file in project.inputs.files if file.origin.source.path == path), None)


def _with_envelope(
    project: Project, name: str, draft: DraftEnvelope, text: str, searches: list[SetValue]
) -> dict[str, bytes]:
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
    """Whether pasting this header would break the file: the table is there already, or lies in an inline one."""
    *above, itself = (own and lookup(own, table[:length]) for length in range(1, len(table) + 1))
    return itself is not None or any(each and each.origin.is_inline_table for each in above)


def _as_pasted(own: Node | None, setting: SetValue) -> str:
    """The setting as TOML to paste or, if the file has that table already, as a comment to act on."""
    table = setting.path[:-1]
    if not _is_open(own, table):
        return "\n" + "".join(table_sections(table, {DENIED_SUBSTRINGS: setting.value}))
    lines = [f"Under your [{dotted(table)}], set:", *pair((DENIED_SUBSTRINGS,), setting.value).split("\n")[:-1]]
    return "\n" + "".join(f"# {line}\n" for line in lines)


def _verdict(changes: Sequence[Change]) -> Verdict:
    """Doubt about whether a call got stricter does not spoil the proof that none got looser."""
    found = verdict(changes)
    may_be_wider = any(each.direction == "unknown" and each.may_be_wider for each in changes)
    return "narrower" if found == "unknown" and not may_be_wider else found


def _lost_remarks(translation: Translation, home: str) -> list[str]:
    lost = (rule for rule in translation.rules if rule.fate == "lost")
    return [without_home(f"LOST, from {rule.list}: {rule.rule}: {rule.why}.", home) for rule in lost]


def import_rules(project: Project, file: str, name: str | None = None, *, write: bool = False) -> ImportReport:
    """Import a file as an envelope. Raises `Invalid`.

    With `write`, add it to the workspace's `agents.toml`, unless it may be wider than the file.
    """
    if name is not None and not _NAME.fullmatch(name):
        raise usage_error(f"{quote(name)} cannot name an envelope", "use a-z, 0-9, _ and -, and start with a letter")
    project = for_editing(project)
    source, read = project.source(file), cache(project.fs.read_named)  # A pipe can be read only once.
    importer, build = importer_for(source, read), project.build("runtime")
    name = name or _name_from(importer.envelope_name(os.path.basename(file)), build)
    owner = _owner(name, build, source)
    if owner and write:
        raise usage_error(f"the name {quote(name)} is taken by {owner}", "choose another with --name")
    project.progress(f"importing {importer.reads}")
    translation = importer.translate(Request(source, read, build, project.home))
    draft, remarks = translation.draft, _lost_remarks(translation, project.home)
    if translation.original is None and len(translation.rules) <= _MOST_RULES_TIDIED:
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
        notes.append("Searches can read denied files until you make the change in the comment at the end.")
    if owner:
        notes.insert(0, f"The name {name} is taken by {owner}: choose another with --name before you paste this.")
    elif name in build.inputs.hand_written:
        notes.insert(0, f"The runtime goes on using {build.inputs.hand_written[name].label} until you remove it.")
    if write:
        save(file_changes(project.fs, files), project)
    written = project.places.label(project.places.state(CONFIG_NAME)) if write else None
    text = draft.toml(name, remarks) + "".join(_as_pasted(own, each) for each in searches)
    return ImportReport(
        name, file, text, result, changes, translation.rules, [*notes, *translation.notes], written, project.home
    )
