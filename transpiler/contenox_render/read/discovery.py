"""Find the declarations, trees and skills in the agent folders."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from attrs import evolve

from contenox_render.files.disk import FOLDER, MISSING
from contenox_render.model.declaration import Declaration, DeclaredAgent, Dialect, Skill, TreeNode
from contenox_render.model.diagnostic import Diagnostic, Invalid, Severity, error, note
from contenox_render.model.edit import respelt
from contenox_render.model.origin import Origin
from contenox_render.model.text import asking_if, listing, nearest, quote
from contenox_render.read.config import source_in
from contenox_render.read.declaration import detect_dialect, read_declaration
from contenox_render.read.places import STATE_FOLDER, Places
from contenox_render.syntax.frontmatter import read_markdown
from contenox_render.syntax.nodes import MAX_DEPTH

# A link to / must not send us through the whole disk.
MAX_FOLDER_ENTRIES = 50_000
TREE_FILE = "agent.md"

SHARED_FOLDER = ".agents"
AGENT_FOLDERS = (STATE_FOLDER, ".claude", SHARED_FOLDER)


class FoundAgents(NamedTuple):
    """Agents in order of precedence, with what there is to say about each. Refusals stand apart."""

    agents: list[tuple[DeclaredAgent, list[Diagnostic]]]
    diagnostics: list[Diagnostic]


def refusal(faults: Iterable[Diagnostic], imported: bool) -> list[Diagnostic]:
    """Reword errors as the refusal of an agent. In another tool's folder they are only warnings."""
    severity: Severity = "warning" if imported else "error"
    return [evolve(fault, severity=severity, message=f"agent refused: {fault.message}") for fault in faults]


def is_markdown(name: str) -> bool:
    return name.lower().endswith(".md") and name.lower() != "readme.md"


class _Folder:
    """One of the folders that agents are declared in."""

    def __init__(self, places: Places, root: str, tool_folder: str, scoped: bool, found: FoundAgents) -> None:
        self.places, self.root, self.scoped, self.found = places, root, scoped, found
        self.imported = tool_folder != STATE_FOLDER
        self.is_shared = tool_folder == SHARED_FOLDER
        self.entries_left = MAX_FOLDER_ENTRIES
        self.remarks: list[Diagnostic] = []

    def origin(self, path: str) -> Origin:
        return Origin(source_in(self.places, self.root, path))

    def scope(self, name: str, dialect: Dialect) -> str:
        return f"{dialect}-{name}" if self.imported and self.scoped else name

    def enter(self, path: str, parents: tuple[str, ...]) -> tuple[list[tuple[str, bool]], tuple[str, ...]]:
        """A folder's entries, and the real folders that lead to them."""
        real = self.places.fs.real(path)
        if any(os.path.commonpath((real, parent)) == real for parent in parents):
            raise Invalid(
                error("link-loop", self.origin(path), "this link leads back to a folder above it", "remove it")
            )
        if len(parents) > MAX_DEPTH:
            raise Invalid(error("limit", self.origin(path), f"folders are nested more than {MAX_DEPTH} deep"))
        try:
            entries = self.places.fs.entries(path)
        except OSError as fault:
            message = f"cannot read this folder: {fault.strerror}"
            raise Invalid(error("unreadable", self.origin(path), message)) from None
        self.entries_left -= len(entries)
        if self.entries_left < 0:
            message = f"more than {MAX_FOLDER_ENTRIES} files and folders to search; the rest is not read"
            raise Invalid(error("limit", self.origin(path), message))
        return entries, (*parents, real)

    def search(self, path: str, is_folder: bool = True, parents: tuple[str, ...] = ()) -> None:
        self.remarks = []
        try:
            if not is_folder:
                self.add(self.single(path))
                return
            entries, inside = self.enter(path, parents)
            if parents and (TREE_FILE, False) in entries:
                self.add(self.tree(path, entries, inside))
                return
        except Invalid as invalid:
            self.found.diagnostics.extend(refusal(invalid.diagnostics, self.imported))
            return
        for name, leads_to_folder in entries:
            if self.entries_left >= 0 and (leads_to_folder or is_markdown(name)):
                self.search(os.path.join(path, name), leads_to_folder, inside)

    def add(self, agent: DeclaredAgent) -> None:
        if agent.id == "agent-planner" or not agent.stem:
            message = f"the id {quote(agent.id)} is reserved by the runtime"
            raise Invalid(error("bad-name", agent.origin.child("name"), message, "write another:\nname: my-planner"))
        self.found.agents.append((agent, self.remarks))

    def declaration(self, path: str, detect: bool = False, is_router: bool = False) -> tuple[Declaration, Dialect]:
        markdown = read_markdown(source_in(self.places, self.root, path), self.places.fs)
        dialect = detect_dialect(markdown) if detect else "claude-code"
        declaration, remarks = read_declaration(markdown, dialect, is_router)
        self.remarks += remarks
        return declaration, dialect

    def single(self, path: str) -> DeclaredAgent:
        declaration, dialect = self.declaration(path, detect=self.is_shared)
        agent_id = self.scope(declaration.name, dialect)
        return DeclaredAgent(agent_id, agent_id, TreeNode(declaration, recovery=declaration), self.imported)

    def tree(self, path: str, entries: list[tuple[str, bool]], parents: tuple[str, ...]) -> DeclaredAgent:
        has_failure = ("failure.md", False) in entries
        root = self.node(path, [entry for entry in entries if entry != ("failure.md", False)], parents)
        _check_task_ids(root, root.declaration.name, {})
        failure = self.declaration(os.path.join(path, "failure.md"))[0] if has_failure else None
        section = self.scope(root.label, "claude-code")
        return DeclaredAgent(root.declaration.name, section, root, self.imported, True, failure)

    def branches(self, path: str, entries: list[tuple[str, bool]], parents: tuple[str, ...]) -> Iterator[TreeNode]:
        for name, is_folder in entries:
            child = os.path.join(path, name)
            if is_folder:
                child_entries, inside = self.enter(child, parents)
                if (TREE_FILE, False) in child_entries:
                    yield self.node(child, child_entries, inside)
                    continue
            if is_folder or (is_markdown(name) and name not in (TREE_FILE, "recovery.md")):
                message = "not read: a tree takes agent.md, recovery.md, folders with an agent.md, and one failure.md"
                self.remarks.append(note("not-carried", self.origin(child), message))

    def node(self, path: str, entries: list[tuple[str, bool]], parents: tuple[str, ...]) -> TreeNode:
        label = os.path.basename(path)
        if not label.isprintable():
            message = "the folder's name holds a control character, or is not UTF-8"
            raise Invalid(error("bad-name", self.origin(path), message, "rename it: it becomes part of task ids"))
        branches = tuple(self.branches(path, entries, parents))
        declaration, _ = self.declaration(os.path.join(path, TREE_FILE), is_router=bool(branches))
        recovery_path = os.path.join(path, "recovery.md")
        has_recovery = ("recovery.md", False) in entries
        if not branches:
            return TreeNode(declaration, label, (), self.declaration(recovery_path)[0] if has_recovery else None)
        if has_recovery:
            message = "this file is never used: a folder with branches only chooses among them"
            raise Invalid(error("bad-tree", self.origin(recovery_path), message, "move it into a leaf's folder"))
        _check_default(declaration, [branch.label for branch in branches])
        return TreeNode(declaration, label, branches)


def _check_default(router: Declaration, labels: list[str]) -> None:
    default, choices = router.default_branch, listing(map(quote, labels), "or", most=10)
    if default is None and len(labels) > 1:
        help = f"name the branch for a request that fits none ({choices}):\ndefault: {labels[0]}"
        raise Invalid(
            error(
                "bad-tree", router.origin.child("name"), "an agent.md with several branch folders needs a default", help
            )
        )
    if default and default.value not in labels:
        guess = nearest(default.value, labels)
        help = f"{asking_if(guess)}write a subfolder's name: {choices}"
        fault = error("bad-tree", default.origin, f"default: {quote(default.value)} is not a branch", help)
        raise Invalid(evolve(fault, fixes=respelt(default.origin, guess)))


def _check_task_ids(node: TreeNode, prefix: str, owners: dict[str, TreeNode]) -> None:
    """Task ids join folder names with dashes, so `a/b` and `a-b` would share theirs."""
    loops = ("agent", "tools", "recovery", "recovery-tools") if node.recovery else ("agent", "tools")
    for role in ("route",) if node.branches else loops:
        task_id = f"{prefix}-{role}"
        if (owner := owners.setdefault(task_id, node)) is not node:
            message = f"this branch and {owner.declaration.origin.source.label} both get the task {quote(task_id)}"
            raise Invalid(error("bad-tree", node.declaration.origin.child("name"), message, "rename either folder"))
    for branch in node.branches:
        _check_task_ids(branch, f"{prefix}-{branch.label}", owners)


def discover(places: Places, scoped: bool) -> FoundAgents:
    """Read every declaration in the workspace, then in home. `scoped` prefixes the ids of imported agents."""
    found = FoundAgents([], [])
    for root in places.roots:
        for tool_folder in AGENT_FOLDERS:
            path = os.path.join(root, tool_folder, "agents")
            if places.fs.kind(path) != MISSING:
                _Folder(places, root, tool_folder, scoped, found).search(path)
    return found


def _read_skill(places: Places, path: str, fallback_name: str) -> Skill:
    origin, fields, body = read_markdown(source_in(places, places.workspace, path), places.fs)

    def field(key: str) -> str:
        value = (fields or {}).get(key)
        return " ".join(value.split()) if isinstance(value, str) else ""

    prose = next((line.strip() for line in body.split("\n") if line.strip()[:1] not in ("", "#")), "")
    return Skill(field("name") or fallback_name, field("description") or prose, origin.source.label)


def read_skills(places: Places) -> tuple[list[Skill], list[Diagnostic]]:
    """Return the skills that `{{skills}}` lists, and a warning for each that cannot be read."""
    folder = places.state("skills")
    skills: list[Skill] = []
    warnings: list[Diagnostic] = []
    for name, is_folder in places.fs.entries(folder) if places.fs.kind(folder) == FOLDER else ():
        path = os.path.join(folder, name, "SKILL.md") if is_folder else os.path.join(folder, name)
        if not (places.fs.kind(path) != MISSING if is_folder else is_markdown(name)):
            continue
        try:
            skills.append(_read_skill(places, path, name if is_folder else name[: -len(".md")]))
        except Invalid as invalid:
            for fault in invalid.diagnostics:
                warnings.append(evolve(fault, severity="warning", message=f"skill left out: {fault.message}"))
    return sorted(skills), warnings
