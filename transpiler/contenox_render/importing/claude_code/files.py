"""Translate Claude Code's rules on files into the grants `files.read` and `files.write`."""

from collections.abc import Sequence
from typing import NamedTuple

from contenox_render.importing.claude_code import ledger as built_ins
from contenox_render.importing.claude_code import path_rules
from contenox_render.importing.claude_code.ledger import Ledger, Meant, in_words, strictest
from contenox_render.importing.claude_code.path_rules import BELOW, LEVELS_BELOW, Cover, Whereabouts, any_of
from contenox_render.importing.draft import DraftEnvelope, DraftGrant, ImportResult, Standing
from contenox_render.model.axes import WRITE_TOOLS
from contenox_render.model.credentials import holds_credential
from contenox_render.model.policy import PARTICIPLES, Action, Condition, Tool
from contenox_render.runtimes.permission_files import PERMISSION_GLOBS

FILE_TOOLS = (*built_ins.READING_TOOLS, *built_ins.WRITING_TOOLS)

_OWN_TOOLS: dict[str, Sequence[Tool]] = {
    "Grep": [("native-fs-browse", "grep")],
    "Glob": [("native-fs-browse", "find_files")],
    "LS": [("native-fs-browse", "list_dir")],
    "Edit": [("local_fs", "edit_file"), ("local_fs", "sed")],
    "Write": [("local_fs", "write_file")],
}
_NOTEBOOK_TOOLS = {"NotebookRead": "Read", "NotebookEdit": "Edit"}
_GUARDS = [
    *any_of([f"**/{folder}" for folder in built_ins.GUARDED_FOLDERS], "/**"),
    *(glob for names in built_ins.GUARDED_FILES for glob in any_of([f"**/{name}" for name in names])),
    *PERMISSION_GLOBS,
]
_LISTS: dict[Action, str] = {"deny": "deny_paths", "approve": "approve_paths"}


class PathDenies(NamedTuple):
    """The denies on paths, which no allowed command may bypass."""

    reading: list[Meant]
    writing: list[Meant]
    unreadable: list[str]
    """The globs of the files that may not be read."""


class _Files:
    def __init__(self, ledger: Ledger, draft: DraftEnvelope, where: Whereabouts) -> None:
        self.ledger, self.draft, self.where = ledger, draft, where
        self.bare = [rule for rule in ledger.on(*FILE_TOOLS) if rule.spec is None]
        self.read_stops = [rule for rule in self.bare if rule.restricts and rule.tool == "Read"]
        self.write_stops = [
            rule
            for rule in self.bare
            if (rule.restricts and rule.tool in ("Edit", "Write", "MultiEdit")) or rule[1:3] == ("deny", "Read")
        ]
        self.may_write_unasked = not self.write_stops and ledger.settings.mode != "plan"
        allowed = {rule.tool for rule in self.bare if not rule.restricts}
        writes_freely = self.may_write_unasked and (
            ledger.settings.mode == "acceptEdits" or allowed >= {"Edit", "Write"} or self._allows_every_path()
        )
        self.read = DraftGrant(strictest(["allow", *(rule.action for rule in self.read_stops)]))
        self.write = DraftGrant(
            strictest(["allow" if writes_freely else ledger.asking, *(rule.action for rule in self.write_stops)])
        )
        self.covers: list[tuple[DraftGrant, Action, Cover]] = []
        self.denies = PathDenies([rule for rule in self.read_stops if rule.action == "deny"], [], [])

    def _allows_every_path(self) -> bool:
        specs = (rule.spec for rule in self.ledger.on("Edit") if not rule.restricts and rule.spec)
        return any(path_rules.within(spec) == ("**", True) for spec in specs if not path_rules.is_outside(spec))

    def _restrict_tool(self, rule: Meant) -> None:
        if rule.tool in _NOTEBOOK_TOOLS:
            self._restrict_paths(rule._replace(tool=_NOTEBOOK_TOOLS[rule.tool]), "*.ipynb")
            self.ledger.settle(rule, "stricter", "contenox has no tool for notebooks, so it applies to *.ipynb files")
        elif rule.tool in ("Grep", "Glob", "LS"):
            for tool in _OWN_TOOLS[rule.tool]:
                if rule.action == "deny":  # A pattern would come after approve_paths.
                    self.draft.always_deny.append(Standing(*tool))
                elif self.read.action == "allow" and all(e[1:3] != ("deny", rule.tool) for e in self.bare):
                    self.draft.tools[".".join(tool)] = DraftGrant(rule.action)
            self.ledger.settle(rule, "carried", f"{'.'.join(_OWN_TOOLS[rule.tool][0])} is {PARTICIPLES[rule.action]}")
        else:
            axis = "files.read" if rule.tool == "Read" else "files.write"
            is_whole = {"Edit", "Write"} <= {each.tool for each in self.bare if each.action == rule.action}
            fate: ImportResult = "carried" if axis == "files.write" and is_whole else "stricter"
            self.ledger.settle(rule, fate, f"every tool of {axis} is {PARTICIPLES[rule.action]}")

    def _restrict_paths(self, rule: Meant, pattern: str) -> None:
        if pattern.startswith("!"):
            self.ledger.settle(
                rule, "stricter", "an envelope cannot make exceptions, so the earlier rules apply in full"
            )
            return
        if why := path_rules.why_dead(pattern):
            self.ledger.mark_dead(rule.written, why)
        cover = path_rules.cover(pattern, self.where)
        if any(map(holds_credential, cover.globs)):
            self.ledger.settle(rule, "lost", "it holds what looks like a credential, which is never written")
            return
        stops_reading = rule.tool == "Read"
        is_deny = rule.written.list == "deny"
        grants = [self.read, self.write] if stops_reading and is_deny else [self.read if stops_reading else self.write]
        self.covers += ((grant, rule.action, cover) for grant in grants)
        if is_deny:
            (self.denies.reading if stops_reading else self.denies.writing).append(rule)
        if stops_reading and rule.action == "deny":
            self.denies.unreadable.extend(cover.globs)
        if cover.means_wild_folder:
            why = f"no glob covers all below a folder with a wildcard in its name: only {LEVELS_BELOW} levels are"
            self.ledger.settle(rule, "lost", f"{why} covered. Name the folders instead")
        elif cover.is_broader:
            self.ledger.settle(rule, "stricter", "it applies in every folder, so that it also matches absolute paths")
        else:
            self.ledger.settle(rule, "carried", f"it is in {_LISTS[rule.action]}")

    def _why_no_write(self) -> str:
        return f"it would bypass {in_words(self.write_stops)}" if self.write_stops else "in plan mode, edits ask"

    def _allow_reading(self, rule: Meant) -> None:
        if rule.spec and path_rules.is_outside(rule.spec):
            self.ledger.settle(rule, "dropped", "contenox's file tools stay inside the workspace")
        elif self.read.action == "allow":
            self.ledger.settle(rule, "carried", "reading is allowed")
        else:
            self.ledger.settle(rule, "dropped", f"it would bypass {in_words(self.read_stops)}")

    def _allow_tool(self, rule: Meant) -> None:
        if not self.may_write_unasked:
            self.ledger.settle(rule, "dropped", self._why_no_write())
        elif self.write.action == "allow":
            self.ledger.settle(rule, "carried", "writing is allowed")
        elif rule.tool in _OWN_TOOLS:
            self.draft.tools |= {".".join(tool): DraftGrant("allow") for tool in _OWN_TOOLS[rule.tool]}
            self.ledger.settle(rule, "carried", "it is under tools")
        else:
            self.ledger.settle(rule, "dropped", "contenox has no such tool")

    def _allow_paths(self, rule: Meant, pattern: str) -> None:
        found = path_rules.within(pattern)
        guarded = {*built_ins.GUARDED_FOLDERS, *(name for names in built_ins.GUARDED_FILES for name in names)}
        if pattern.startswith("!"):
            self.covers.append((self.write, self.ledger.asking, path_rules.cover(pattern[1:] or "!", self.where)))
            self.ledger.settle(rule, "stricter", "these paths are taken out of every allow, not only the earlier ones")
        elif not self.may_write_unasked:
            self.ledger.settle(rule, "dropped", self._why_no_write())
        elif path_rules.is_outside(pattern):
            self.ledger.settle(rule, "dropped", "contenox's file tools stay inside the workspace")
        elif guarded & set(pattern.split("/")):
            self.ledger.settle(rule, "dropped", "a write there asks, as Claude Code's own guard does")
        elif self.write.action == "allow":
            self.ledger.settle(rule, "carried", "writing is allowed")
        elif found is None:
            self.ledger.settle(rule, "dropped", "no glob of contenox matches only these paths")
        else:
            tools = [("local_fs", "*")] if self.read.action == "allow" else WRITE_TOOLS
            self.draft.always_allow += (Standing(*tool, Condition("path", "glob", found[0])) for tool in tools)
            if found[1]:
                self.ledger.settle(rule, "carried", "it is in always_allow")
            else:
                self.ledger.settle(rule, "stricter", f"it applies only to {LEVELS_BELOW} levels below the folder")

    def _allow(self, rule: Meant) -> None:
        pattern = rule.spec or ""
        why_dead = "an allow that starts with # matches nothing" if pattern.startswith("#") else None
        if pattern and (why := why_dead or path_rules.why_dead(pattern)):
            self.ledger.mark_dead(rule.written, why)
        elif rule.tool in built_ins.READING_TOOLS:
            self._allow_reading(rule)
        elif pattern:
            self._allow_paths(rule, pattern)
        else:
            self._allow_tool(rule)

    def _fill(self, grant: DraftGrant, has_allows: bool) -> None:
        """An ask is left out under a grant that denies, as it would open its paths."""
        for action, key in _LISTS.items():
            covers = [cover for each, taken, cover in self.covers if each is grant and taken == action]
            if grant.action != "deny" or (has_allows and action == "deny"):
                grant.extend(key, [glob for cover in covers for glob in cover.globs])
                grant.extend(key, any_of([glob for cover in covers for glob in cover.wild_folders], BELOW))

    def translate(self) -> PathDenies:
        for rule in self.ledger.on(*FILE_TOOLS):
            if not rule.restricts:
                self._allow(rule)
            elif rule.spec is None:
                self._restrict_tool(rule)
            else:
                self._restrict_paths(rule, rule.spec)
        patterns = (grant.action for grant in self.draft.tools.values())
        writes_unasked = "allow" in (self.write.action, *patterns) or bool(self.draft.always_allow)
        self._fill(self.read, has_allows=False)
        self._fill(self.write, writes_unasked)
        if writes_unasked:
            key = _LISTS[self.ledger.asking]
            self.write.extend(key, _GUARDS)
            self.draft.comments[f"files.write.{key}"] = (
                "This includes the files that Claude Code always protects, and those that set permissions."
            )
        self.draft.axes |= {"files.read": self.read, "files.write": self.write}
        return self.denies


def import_files(ledger: Ledger, draft: DraftEnvelope, where: Whereabouts) -> PathDenies:
    """Add the rules on files to an empty draft, and return the denies among them."""
    return _Files(ledger, draft, where).translate()
