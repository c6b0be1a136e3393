"""The edits of the workspace's `agents.toml` that carry out one envelope's remedies."""

from collections.abc import Iterator, Mapping

from contenox_render.edit.grants import grant_edits
from contenox_render.harden.goals import AXIS_TOOLS, FileAxis, file_grant
from contenox_render.harden.remedies import Globs, Remedies
from contenox_render.inventory.protect import dropped_by_appending, rule_table
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.edit import AppendItems, Edit, RemoveValue, SetValue
from contenox_render.model.envelope import Envelope, Grant, PathGrant
from contenox_render.model.origin import KeyPath
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import program_refusal

_FILE_TOOLSETS = tuple(dict.fromkeys(toolset for toolset, _ in READ_TOOLS))
_HARMLESS = ("ls", "pwd", "echo")
_EVERY_TOOL = ("*", "*.*")


def _grant_on_every_tool(envelope: Envelope) -> Grant | None:
    return next((envelope.tools[pattern] for pattern in _EVERY_TOOL if pattern in envelope.tools), None)


def _names_toolset(envelope: Envelope, toolset: str) -> bool:
    return toolset in envelope.tools or f"{toolset}.*" in envelope.tools


class _Editor:
    def __init__(self, remedies: Remedies) -> None:
        self.remedies, self.build, self.envelope = remedies, remedies.build, remedies.envelope
        self.file = self.build.inputs.places.state(CONFIG_NAME)

    def _path(self, *steps: str) -> KeyPath:
        return "envelopes", self.remedies.name, *steps

    def _descendants(self) -> Iterator[tuple[str, Envelope]]:
        family = self.build.envelopes.items()
        return ((name, each.envelope) for name, each in family if self.remedies.name in each.lineage[1:])

    def default_action(self) -> Iterator[Edit]:
        """The file tools stay as they were, here and in each child that has a default of its own."""
        comment, kept = "A tool that no rule names could do anything.", "As default_action had it."
        yield from grant_edits(self.build, self._path("default_action"), None, {"grant": "approve"}, comment)
        for name, envelope in ((self.remedies.name, self.envelope), *self._descendants()):
            action = envelope.default_action.grant.value if envelope.default_action else "approve"
            if name == self.remedies.name or action != "allow":
                unset = (axis for axis in AXIS_TOOLS if file_grant(envelope, axis) is None)
                yield from (SetValue(self.file, ("envelopes", name, "files", axis), action, kept) for axis in unset)

    def paths(self) -> Iterator[Edit]:
        standing: dict[tuple[str, str, str], str] = {}
        for axis, globs in self.remedies.globs.items():
            if grant := file_grant(self.envelope, axis):
                yield from self._path_lists(self.remedies.name, axis, grant, globs)
                yield from self._asks_for_children(axis, globs)
            else:  # To state the axis would change the calls that other rules decide now.
                tools = [("local_fs", "*")] if axis == "read" else WRITE_TOOLS
                standing |= {(*tool, glob): why for (_, glob), why in globs.items() for tool in tools}
        yield from self._standing_denies(standing)

    def _asks_for_children(self, axis: FileAxis, globs: Globs) -> Iterator[Edit]:
        """A child whose user-written grant replaces this one would drop them, which `lint` reports."""
        asks: Globs = {(action, glob): why for (action, glob), why in globs.items() if action == "approve"}
        for name, envelope in self._descendants():
            grant = file_grant(envelope, axis)
            if grant and grant.origin.envelope == name and grant.origin.by_user and grant.grant.value == "allow":
                yield from self._path_lists(name, axis, grant, asks)

    def _path_lists(self, name: str, axis: FileAxis, grant: PathGrant, globs: Globs) -> Iterator[Edit]:
        lists = {
            key: dict.fromkeys(each.value for each in getattr(grant, key)) for key in ("approve_paths", "deny_paths")
        }
        changed: dict[str, None] = {}
        reasons: dict[str, None] = {}
        for (action, glob), why in globs.items():
            key = "approve_paths" if action == "approve" and grant.grant.value != "deny" else "deny_paths"
            if glob not in lists[key]:
                lists[key][glob] = changed[key] = reasons[why] = None
        if changed:
            changes = {key: list(lists[key]) for key in changed}
            yield from grant_edits(self.build, ("envelopes", name, "files", axis), grant, changes, " ".join(reasons))

    def _standing_denies(self, wanted: Mapping[tuple[str, str, str], str]) -> Iterator[Edit]:
        stated = self.build.config.envelopes[self.remedies.name].always_deny
        present = [rule_table(rule) for rule in stated.value] if stated else []
        condition = {"when_key": "path", "when_op": "glob"}
        rules = ({"tools": toolset, "tool": tool, **condition, "when_value": glob} for toolset, tool, glob in wanted)
        if fresh := tuple(rule for rule in rules if rule not in present):
            if dropped := tuple(map(rule_table, dropped_by_appending(stated))):
                comment = "Restated, as the runtime replaces a weaker file's list with this one."
                yield AppendItems(self.file, self._path("always_deny"), dropped, comment)
            yield AppendItems(self.file, self._path("always_deny"), fresh, next(iter(wanted.values())))

    def shell(self) -> Iterator[Edit]:
        grant, remedies = self.envelope.shell, self.remedies
        changes: dict[str, object] = {"grant": "approve"} if remedies.closes_shell else {}
        # An allowlist is tried before ask_always, and so could let through a call that asks now.
        if grant and remedies.closes_shell and not grant.prefix_allowlist and not grant.ask_always:
            access, blacklist = root_access(self.build), {each.value for each in grant.blacklist}
            if kept := [each for each in _HARMLESS if each not in blacklist and not program_refusal(access, each)]:
                changes["prefix_allowlist"] = kept
        if grant and remedies.entries:
            going = remedies.entries | {tuple(entry.split()) for entry in remedies.refused_entries()}
            entries = (each.value for each in grant.prefix_allowlist)
            changes["prefix_allowlist"] = [entry for entry in entries if tuple(entry.split()) not in going]
        if changes:
            comment = "Path rules do not apply to the shell, so only what can neither read nor write runs unasked."
            yield from grant_edits(self.build, self._path("shell"), grant, changes, comment)

    def tools(self) -> Iterator[Edit]:
        comment = "No path rule holds these tools, so they do not run unasked."
        for pattern in self.remedies.patterns:
            if self._hides_the_shell_rules(pattern):
                yield RemoveValue(self.file, self._path("tools", pattern))
                continue
            yield from grant_edits(
                self.build, self._path("tools", pattern), None, {"grant": self.remedies.ask}, comment
            )
            comment = ""
        if self.remedies.patterns.keys() & _EVERY_TOOL:
            yield from self._file_toolsets_as_they_were()
        yield from (RemoveValue(self.file, origin.path) for origin in self.remedies.standing_rules)

    def _hides_the_shell_rules(self, pattern: str) -> bool:
        """If it asked instead, it would still come before the blacklist and the allowlist."""
        grant = self.envelope.tools.get(pattern)
        is_ours = grant and grant.origin.envelope == self.remedies.name and grant.origin.source.path == self.file
        return bool(is_ours and self.envelope.shell and pattern.partition(".")[0] == SHELL_TOOL[0])

    def _file_toolsets_as_they_were(self) -> Iterator[Edit]:
        """Here, and in each child that has a grant of its own on every tool."""
        for name, envelope in ((self.remedies.name, self.envelope), *self._descendants()):
            grant = _grant_on_every_tool(envelope)
            if grant and (name == self.remedies.name or grant.grant.value != "allow"):
                for toolset in (each for each in _FILE_TOOLSETS if not _names_toolset(envelope, each)):
                    path = "envelopes", name, "tools", toolset
                    yield SetValue(self.file, path, grant.grant.value, 'As "*" had it.')


def envelope_edits(remedies: Remedies) -> list[Edit]:
    """A default action goes by itself, as what is still open can only be told once it is closed."""
    editor = _Editor(remedies)
    if remedies.closes_default:
        return list(editor.default_action())
    return [*editor.paths(), *editor.shell(), *editor.tools()]
