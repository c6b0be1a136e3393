"""Collect what must change in one envelope in order to close its open routes."""

from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.harden.goals import RUN_BY_OTHERS, FileAxis, Goal, in_every_spelling
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Rule, tool_name
from contenox_render.reach.routes import Route, Setup
from contenox_render.reach.vouches import Vouches
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import program_refusal
from contenox_render.runtimes.contenox.tools import built_in_toolsets
from contenox_render.shell.catalogue import program_for

Globs = dict[tuple[Action, str], str]
"""Each new path rule, with the comment that explains it."""

WHY_RESPELT = "The same files, by their other paths."
_WHY_PATHS = {
    "read-secrets": "Keys and tokens are not read unasked.",
    "change-permissions": "An agent does not change its own permissions unasked.",
    RUN_BY_OTHERS: "Nor what git, an editor or CI would run later.",
}
_WHY_SETUP = {
    "planted-repository": "An agent could write a repository whose settings make any git command run its code.",
    "local-program": "An agent that writes here could pass a program off as an allowlisted one.",
}


class Closing(NamedTuple):
    """The actions that close a route in one envelope."""

    rule: Action
    """For a new rule. It comes before the others, so an ask could loosen a call that a later rule denies."""
    grant: Action
    """For a grant that was `allow`."""


ASK, DENY_FIRST, NEVER_ASK = Closing("approve", "approve"), Closing("deny", "approve"), Closing("deny", "deny")


class Withdrawn(NamedTuple):
    """Something that ran unasked, and no longer does."""

    envelope: str
    what: str
    vouch: str
    """The lines of `policy-tests.toml` that would have kept it, if any would."""
    route: Route | None
    """None for an inherited entry that the shell tool refuses anyway."""
    is_entry: bool = False
    """It is an entry of `prefix_allowlist`."""


def _fair_vouch(route: Route) -> str:
    """Only a build or test tool, or what we do not know, is up to the user's trust. Of the rest we know better."""
    program = program_for(route.words) if route.words else None
    return route.vouch if program is None or program.builds else ""


def _needs_its_whole_pattern_closed(route: Route, rule: Rule) -> bool:
    """Of a built-in toolset that is allowed as a whole, the harmless tools stay allowed.

    No Go tool is harmless: each hands source that the agent wrote to the toolchain.
    """
    is_go = route.setup is not None and route.setup.kind == "go-line"
    return is_go or route.means == "connected" or bool(route.words) or rule.tool != "*" or rule.tools == "*"


class Remedies:
    """The changes that one envelope needs. `envelope_edits` turns them into edits of the file."""

    def __init__(self, build: Build, name: str, closing: Closing, vouches: Vouches) -> None:
        self.build, self.name, self.closing, self.vouches = build, name, closing, vouches
        self.envelope, self._workspace = build.envelopes[name].envelope, build.inputs.places.workspace
        self.globs: dict[FileAxis, Globs] = {"read": {}, "write": {}}
        self.patterns: dict[str, None] = {}
        self.entries: set[tuple[str, ...]] = set()
        self.standing_rules: dict[Origin, None] = {}
        self.closes_shell = self.closes_default = self.denies_disguises = self.adds_sandbox = False
        self._withdrawn: dict[str, Withdrawn] = {}

    def close_files(self, goal: Goal, glob: str) -> None:
        """Add the path rules that keep the file tools from one of a goal's globs."""
        globs, ignore_case = (
            self.globs["read" if goal.question.operation == "read" else "write"],
            goal.question.ignore_case,
        )
        if goal.is_denied:
            spellings = in_every_spelling(glob, self._workspace)
            why = "These files are kept from agents." if spellings == [glob] else WHY_RESPELT
            globs |= {("deny", each): why for each in spellings}
        if ignore_case or not goal.is_denied:
            why = _WHY_PATHS.get(goal.text, "Also in any letter case.")
            globs |= {(self.closing.rule, each): why for each in in_every_spelling(glob, self._workspace, ignore_case)}

    def close_disguises(self, route: Route) -> None:
        """Deny the commands that pass for an allowlisted one, so that the allowlist can stay."""
        self.denies_disguises = True
        self._withdraw("an absolute command", route)

    def close_setup(self, route: Route, setup: Setup, ignore_case: bool) -> None:
        """Stop the writes that set a route up, so that its last call can stay allowed."""
        for glob in setup.writes:
            spellings = in_every_spelling(glob, self._workspace, ignore_case)
            self.globs["write"] |= {(self.closing.rule, each): _WHY_SETUP[setup.kind] for each in spellings}
            self._withdraw(f"writing {glob}", route)

    def close(self, route: Route) -> None:
        """Stop a route's last call. It is not for the file tools, whose other calls must stay as they are."""
        rule = route.rule
        if rule is None:
            return
        if rule.axis is None:
            self.closes_default = True
            self._withdraw("default_action", route)
        elif rule.axis == "shell" and not route.is_allowlisted:
            self.closes_shell = True
            self._withdraw("shell", route)
        elif rule.axis == "shell":
            self.entries.add(route.words)
            self._withdraw(route.way, route, _fair_vouch(route), is_entry=True)
        elif rule.origin and (what := self._close_rule(route, rule, rule.origin)):
            vouch = _fair_vouch(route)
            self._withdraw(route.way if vouch else what, route, vouch)

    def _close_rule(self, route: Route, rule: Rule, origin: Origin) -> str | None:
        """Return the tool or the pattern that is closed."""
        if origin.source.layer == "home" and rule.tools not in ("*", *built_in_toolsets()):
            return None  # The toolset's name would be copied from home into the shared file.
        if rule.axis == "always_allow" and origin.source.layer == "workspace" and origin.envelope == self.name:
            self.standing_rules[origin] = None
            return tool_name(route.tool)
        is_whole = rule.axis == "tools" and _needs_its_whole_pattern_closed(route, rule)
        pattern = str(origin.path[3]) if is_whole else tool_name(route.tool).replace("*.*", "*")
        self.patterns[pattern] = None
        return pattern

    def _withdraw(self, what: str, route: Route, vouch: str = "", is_entry: bool = False) -> None:
        self._withdrawn.setdefault(what, Withdrawn(self.name, what, vouch, route, is_entry))

    def refused_entries(self) -> list[str]:
        """Return the shipped entries that contenox's shell tool refuses. Restated, each would be a `lint` finding."""
        listed = self.envelope.shell.prefix_allowlist if self.envelope.shell and self.entries else ()
        kept = (entry for entry, origin in listed if not origin.by_user and tuple(entry.split()) not in self.entries)
        unvouched = (entry for entry in kept if not self.vouches.for_command(entry.split()))
        return [entry for entry in unvouched if program_refusal(root_access(self.build), entry.split()[0])]

    def withdrawn(self) -> list[Withdrawn]:
        """Return what these changes take away."""
        if self.closes_default:
            return [self._withdrawn["default_action"]]
        refused = (Withdrawn(self.name, each, "", None, is_entry=True) for each in self.refused_entries())
        return [*self._withdrawn.values(), *refused]
