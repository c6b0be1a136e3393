"""From the routes that are open under one envelope to the edits that close them."""

from collections.abc import Iterator
from typing import NamedTuple

from contenox_render.analysis.harden.goals import AXIS_TOOLS, FileAxis, Goal
from contenox_render.analysis.harden.grant_edits import grant_edits
from contenox_render.analysis.reach.routes import Route
from contenox_render.analysis.reach.spellings import in_any_case, is_floating
from contenox_render.model.edit import AppendItems, Edit, RemoveValue, SetValue
from contenox_render.model.envelope import PathGrant
from contenox_render.model.origin import KeyPath, Origin
from contenox_render.model.policy import Action
from contenox_render.model.wording import tool_name
from contenox_render.read.places import CONFIG_NAME
from contenox_render.targets.contenox.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.glob_syntax import parse_glob
from contenox_render.targets.contenox.tool_access import root_access
from contenox_render.targets.contenox.tool_checks import program_refusal

_WHY_PATHS = {
    "read-secrets": "Keys and tokens are not read unasked.",
    "change-permissions": "An agent does not change its own permissions unasked.",
}


class Withdrawn(NamedTuple):
    """Something that ran unasked, and no longer does."""

    envelope: str
    what: str
    vouch: str
    """The lines that would have kept it, if any would."""
    route: Route | None
    """None for an inherited entry that the shell tool refuses anyway."""


def in_every_spelling(glob: str, ignore_case: bool) -> list[str]:
    """A relative pattern misses the same file by its absolute path, and any pattern misses another letter case."""
    patterns = [pattern.text for pattern in parse_glob(glob)]
    anchored = [text if is_floating(text) or text.startswith("/") else f"**/{text}" for text in patterns]
    globs = [glob] if anchored == patterns else anchored
    return [each for text in globs for each in in_any_case(text)] if ignore_case else globs


class Remedies:
    """For one envelope. `ask` is what a closed route gets: `deny` where `approve` would loosen another call."""

    def __init__(self, build: Build, name: str, ask: Action) -> None:
        self.build, self.name, self.ask = build, name, ask
        self.envelope = build.envelopes[name].envelope
        self.file = build.inputs.places.state(CONFIG_NAME)
        self.withdrawn: dict[str, Withdrawn] = {}
        self._globs: dict[tuple[FileAxis, Action], dict[str, str]] = {}
        self._patterns: dict[str, None] = {}
        self._entries: set[tuple[str, ...]] = set()
        self._standing: set[Origin] = set()
        self._closes_shell = self._closes_default = False

    def path(self, *steps: str) -> KeyPath:
        return "envelopes", self.name, *steps

    def add_globs(self, axis: FileAxis, action: Action, globs: list[str], why: str) -> None:
        self._globs.setdefault((axis, action), {}).update(dict.fromkeys(globs, why))

    def close_files(self, goal: Goal, open_globs: list[str]) -> None:
        axis: FileAxis = "read" if goal.question.deed == "read" else "write"
        for glob in open_globs:
            if goal.form != "ability":
                why = (
                    "Denied by its absolute path too."
                    if in_every_spelling(glob, False) != [glob]
                    else "These files are kept from agents."
                )
                self.add_globs(axis, "deny", in_every_spelling(glob, False), why)
            if goal.form == "ability" or goal.question.ignore_case:
                why = _WHY_PATHS.get(goal.text, "In any letter case.")
                self.add_globs(axis, self.ask, in_every_spelling(glob, goal.question.ignore_case), why)

    def close(self, route: Route) -> None:
        """Any route but one through a tool of the file axes."""
        rule, origin = route.rule, route.rule.origin if route.rule else None
        if rule is None or origin is None:
            return
        if rule.axis is None:
            self._closes_default = True
        elif rule.axis == "shell" and route.is_allowlisted:
            self._entries.add(route.words)
        elif rule.axis == "shell":
            self._closes_shell = True
        elif rule.axis == "always_allow" and origin.source.path == self.file and origin.envelope == self.name:
            self._standing.add(origin)
        elif rule.axis == "tools" and (
            route.means == "connected" or route.words or rule.tool != "*" or rule.tools == "*"
        ):
            self._patterns[str(origin.path[3])] = None
        else:
            self._patterns[tool_name(route.tool).replace("*.*", "*")] = None
        what = {None: "default_action", "shell": "shell"}.get(rule.axis) if not route.is_allowlisted else None
        what = what or route.way
        self.withdrawn.setdefault(what, Withdrawn(self.name, what, route.vouch if what == route.way else "", route))

    def _grant(self, axis: FileAxis) -> PathGrant | None:
        files = self.envelope.files
        return (files.read if axis == "read" else files.write) if files else None

    def _default_edits(self) -> Iterator[Edit]:
        comment = "A tool that no rule names could do anything."
        yield from grant_edits(self.build, self.path("default_action"), None, {"grant": "approve"}, comment)
        for axis in AXIS_TOOLS:
            if self._grant(axis) is None:
                yield SetValue(self.file, self.path("files", axis), "allow", "As default_action had it.")

    def _path_edits(self, axis: FileAxis) -> Iterator[Edit]:
        grant, changes, reasons = self._grant(axis), dict[str, list[str]](), dict[str, None]()
        for (each, action), globs in self._globs.items():
            if each != axis:
                continue
            if grant is None:  # To state the axis would change the calls that other rules decide now.
                tools = [("local_fs", "*")] if axis == "read" else WRITE_TOOLS
                condition = {"when_key": "path", "when_op": "glob"}
                rules = tuple({"tools": s, "tool": t, **condition, "when_value": g} for g in globs for s, t in tools)
                yield AppendItems(self.file, self.path("always_deny"), rules, next(iter(globs.values())))
                continue
            key = "approve_paths" if action == "approve" and grant.grant.value == "allow" else "deny_paths"
            listed = [entry.value for entry in getattr(grant, key)]
            if fresh := [glob for glob in globs if glob not in listed]:
                changes[key] = list(dict.fromkeys((*changes.get(key, listed), *fresh)))
                reasons |= dict.fromkeys(globs[glob] for glob in fresh)
        if changes:
            yield from grant_edits(self.build, self.path("files", axis), grant, changes, " ".join(reasons))

    def _shell_edits(self) -> Iterator[Edit]:
        grant, changes = self.envelope.shell, dict[str, object]()
        if grant is None:
            return
        if self._closes_shell:
            changes["grant"] = "approve"
        if self._entries:
            access, kept = root_access(self.build), []
            for entry, origin in grant.prefix_allowlist:
                words = tuple(entry.split())
                if words not in self._entries and not origin.by_user and program_refusal(access, words[0]):
                    self.withdrawn[entry] = Withdrawn(self.name, entry, "", None)
                elif words not in self._entries:
                    kept.append(entry)
            changes["prefix_allowlist"] = kept
        comment = "Path rules do not apply to the shell, so only what can neither read nor write runs unasked."
        yield from grant_edits(self.build, self.path("shell"), grant, changes, comment) if changes else ()

    def _tool_edits(self) -> Iterator[Edit]:
        comment = "No path rule holds these tools, so they do not run unasked."
        for pattern in self._patterns:
            yield from grant_edits(self.build, self.path("tools", pattern), None, {"grant": self.ask}, comment)
            comment = ""
        for toolset in dict.fromkeys(tool[0] for tool in READ_TOOLS) if self._patterns.keys() & {"*", "*.*"} else ():
            if not {toolset, f"{toolset}.*"} & self.envelope.tools.keys():
                yield SetValue(self.file, self.path("tools", toolset), "allow", 'As "*" had it.')
        yield from (RemoveValue(self.file, origin.path) for origin in self._standing)

    def edits(self) -> list[Edit]:
        """A default action goes by itself, as what is still open can only be told once it is closed."""
        if self._closes_default:
            self.withdrawn = {"default_action": self.withdrawn["default_action"]}
            return list(self._default_edits())
        return [*self._path_edits("read"), *self._path_edits("write"), *self._shell_edits(), *self._tool_edits()]
