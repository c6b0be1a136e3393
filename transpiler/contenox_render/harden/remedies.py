"""From the routes that are open under one envelope to what must change in it."""

from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.harden.goals import FileAxis, Goal, in_every_spelling
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Rule, tool_name
from contenox_render.reach.routes import Route
from contenox_render.reach.vouches import Vouches
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import program_refusal

Globs = dict[tuple[Action, str], str]
"""The reason for each new path rule."""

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


def _needs_its_whole_pattern_closed(route: Route, rule: Rule) -> bool:
    """Of a built-in toolset that is allowed as a whole, the harmless tools stay allowed."""
    return route.means == "connected" or bool(route.words) or rule.tool != "*" or rule.tools == "*"


class Remedies:
    """For one envelope. `ask` is what a closed route gets: `deny` where `approve` would loosen another call."""

    def __init__(self, build: Build, name: str, ask: Action, vouches: Vouches) -> None:
        self.build, self.name, self.ask, self.vouches = build, name, ask, vouches
        self.envelope = build.envelopes[name].envelope
        self.globs: dict[FileAxis, Globs] = {"read": {}, "write": {}}
        self.patterns: dict[str, None] = {}
        self.entries: set[tuple[str, ...]] = set()
        self.standing_rules: dict[Origin, None] = {}
        self.closes_shell = self.closes_default = False
        self._withdrawn: dict[str, Withdrawn] = {}

    def close_files(self, goal: Goal, glob: str) -> None:
        """Against the tools of a file axis. What the user denies is denied; the rest asks."""
        globs = self.globs["read" if goal.question.operation == "read" else "write"]
        workspace = self.build.inputs.places.workspace
        if goal.form != "ability":
            spellings = in_every_spelling(glob, workspace)
            why = "These files are kept from agents." if spellings == [glob] else "Denied by its other paths too."
            globs |= {("deny", each): why for each in spellings}
        if goal.form == "ability" or goal.question.ignore_case:
            why = _WHY_PATHS.get(goal.text, "In any letter case.")
            globs |= {(self.ask, each): why for each in in_every_spelling(glob, workspace, goal.question.ignore_case)}

    def close(self, route: Route) -> None:
        """Any route but one through a tool of the file axes."""
        rule = route.rule
        if rule is None:
            return
        if rule.axis is None:
            self.closes_default = True
            self._withdraw("default_action", route)
        elif rule.axis == "shell" and not route.is_allowlisted:
            self.closes_shell = True
            self._withdraw("shell", route)
        elif rule.origin:
            self._close_rule(route, rule, rule.origin)
            self._withdraw(route.way if route.vouch else tool_name(route.tool), route, route.vouch)

    def _close_rule(self, route: Route, rule: Rule, origin: Origin) -> None:
        if rule.axis == "shell":
            self.entries.add(route.words)
        elif rule.axis == "always_allow" and origin.source.layer == "workspace" and origin.envelope == self.name:
            self.standing_rules[origin] = None
        elif rule.axis == "tools" and _needs_its_whole_pattern_closed(route, rule):
            self.patterns[str(origin.path[3])] = None
        else:
            self.patterns[tool_name(route.tool).replace("*.*", "*")] = None

    def _withdraw(self, what: str, route: Route, vouch: str = "") -> None:
        self._withdrawn.setdefault(what, Withdrawn(self.name, what, vouch, route))

    def refused_entries(self) -> list[str]:
        """The shipped entries that never ran. Restated in the user's file, each would be a finding of `lint`."""
        listed = self.envelope.shell.prefix_allowlist if self.envelope.shell and self.entries else ()
        kept = (entry for entry, origin in listed if not origin.by_user and tuple(entry.split()) not in self.entries)
        unvouched = (entry for entry in kept if not self.vouches.for_command(entry.split()))
        return [entry for entry in unvouched if program_refusal(root_access(self.build), entry.split()[0])]

    def withdrawn(self) -> list[Withdrawn]:
        if self.closes_default:
            return [self._withdrawn["default_action"]]
        return [*self._withdrawn.values(), *(Withdrawn(self.name, each, "", None) for each in self.refused_entries())]
