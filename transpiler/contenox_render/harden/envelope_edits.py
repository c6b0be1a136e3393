"""Turn one envelope's remedies into edits of the workspace's `agents.toml`."""

from collections.abc import Callable, Iterator

from contenox_render.edit.grants import add_denies, change_grant, shared_value
from contenox_render.engine.calls import AXIS_TOOLS
from contenox_render.harden.goals import FILE_AXES, FileAxis, file_grant, in_every_spelling
from contenox_render.harden.remedies import NEVER_ASK, WHY_RESPELT, Closing, Globs, Remedies
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.edit import Edit, RemoveValue, SetValue
from contenox_render.model.envelope import Envelope, Grant, PathGrant
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import is_wider
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import program_refusal

# Every absolute path (a leading `/**` would match relative ones too), and relative ones of four parts or more.
# contenox runs a disguised command only if it cleans to the absolute path of a listed program, so `./gradlew` and
# `.venv/bin/pytest`, which other runtimes do run, need not be denied.
ABSOLUTE_COMMAND = "{/*,/*/*,**/*/*/*/*}"

_FILE_TOOLSETS = tuple(dict.fromkeys(toolset for toolset, _ in READ_TOOLS))
_HARMLESS = ("ls", "pwd", "echo")
_EVERY_TOOL = ("*", "*.*")


def _grant_on_every_tool(envelope: Envelope) -> Grant | None:
    return next((envelope.tools[pattern] for pattern in _EVERY_TOOL if pattern in envelope.tools), None)


def _names_toolset(envelope: Envelope, toolset: str) -> bool:
    return toolset in envelope.tools or f"{toolset}.*" in envelope.tools


def _is_shared(grant: Grant | None) -> bool:
    """Whether its action may be written into the workspace's file, as it does not come from home."""
    return grant is None or grant.grant.origin.source.layer != "home" or not grant.grant.origin.by_user


def _standing_rule(toolset: str, tool: str, key: str, glob: str) -> dict[str, object]:
    return {"tools": toolset, "tool": tool, "when_key": key, "when_op": "glob", "when_value": glob}


class _Editor:
    def __init__(self, remedies: Remedies, closing_of: Callable[[str], Closing | None]) -> None:
        self.remedies, self.build, self.envelope = remedies, remedies.build, remedies.envelope
        self.file, self.closing_of = self.build.inputs.places.state(CONFIG_NAME), closing_of

    def _path(self, *steps: str) -> KeyPath:
        return "envelopes", self.remedies.name, *steps

    def _descendants(self) -> Iterator[tuple[str, Envelope]]:
        for name, each in self.build.envelopes.items():
            if self.remedies.name in each.lineage[1:] and shared_value(self.build, ("envelopes", name)) is not None:
                yield name, each.envelope

    def default_action(self) -> Iterator[Edit]:
        """The file tools stay as they were, here and in each child that has a default of its own."""
        comment, kept = "A tool that no rule names could do anything.", "As default_action had it."
        path, action = self._path("default_action"), self.remedies.closing.grant
        yield from change_grant(self.build, path, action=action, comment=comment)
        for name, envelope in ((self.remedies.name, self.envelope), *self._descendants()):
            action = envelope.default_action.grant.value if envelope.default_action else "approve"
            if (name == self.remedies.name or action != "allow") and _is_shared(envelope.default_action):
                unset = (axis for axis in FILE_AXES if file_grant(envelope, axis) is None)
                yield from (SetValue(self.file, ("envelopes", name, "files", axis), action, kept) for axis in unset)

    def paths(self) -> Iterator[Edit]:
        standing: list[dict[str, object]] = []
        reasons: dict[str, None] = {}
        for axis, globs in self.remedies.globs.items():
            grant = file_grant(self.envelope, axis)
            if grant and (edits := self._path_lists(self.remedies.name, axis, grant, globs)):
                yield from edits
                yield from self._same_for_children(axis, globs)
            elif grant is None or not _is_shared(grant):
                # To state the grant would change the calls that other rules decide now.
                tools = [("local_fs", "*")] if axis == "read" else WRITE_TOOLS
                standing += (_standing_rule(*tool, "path", glob) for _, glob in globs for tool in tools)
                reasons |= dict.fromkeys(globs.values())
        if standing:
            yield from add_denies(self.build, self._path(), standing, " ".join(reasons))

    def _same_for_children(self, axis: FileAxis, globs: Globs) -> Iterator[Edit]:
        """A child's own grant would drop the new rules, and a child that never asks must not inherit questions."""
        for name, envelope in self._descendants():
            grant, closing = file_grant(envelope, axis), self.closing_of(name)
            if grant is None or closing is None:
                continue
            is_its_own = grant.origin.envelope == name and grant.origin.source.layer == "workspace"
            parent = self.build.envelopes[name].lineage[1]
            is_first_to_never_ask = closing == NEVER_ASK != self.closing_of(parent)
            if is_its_own or (is_first_to_never_ask and grant is file_grant(self.envelope, axis)):
                workspace = self.build.inputs.places.workspace
                its_denies = {each for glob, _ in grant.deny_paths for each in in_every_spelling(glob, workspace)}
                dropped: Globs = {
                    ("deny" if action == "deny" else closing.rule, glob): why
                    for (action, glob), why in globs.items()
                    # A child may have dropped the user's deny on purpose, and so must not get its other spellings.
                    if not is_its_own
                    or (is_wider(grant.grant.value, action) and (why != WHY_RESPELT or glob in its_denies))
                }
                yield from self._path_lists(name, axis, grant, dropped)

    def _path_lists(self, name: str, axis: FileAxis, grant: PathGrant, globs: Globs) -> list[Edit]:
        present = {each.value for each in grant.deny_paths}
        asking = present | {each.value for each in grant.approve_paths}
        lists: dict[str, list[str]] = {}
        reasons: dict[str, None] = {}
        for (action, glob), why in globs.items():
            asks = action == "approve" and grant.grant.value != "deny"
            if glob not in (asking if asks else present):
                lists.setdefault("approve_paths" if asks else "deny_paths", []).append(glob)
                reasons[why] = None
        path = "envelopes", name, "files", axis
        in_effect = self._action_in_effect(name, axis) if lists and grant.origin.envelope != name else None
        return change_grant(self.build, path, action=in_effect, add=lists, comment=" ".join(reasons))

    def _action_in_effect(self, name: str, axis: FileAxis) -> str | None:
        """Where a tools pattern overrules an inherited grant, to restate the grant's own action would mislead."""
        rules = [rule for rule in self.build.policy(name).rules if not rule.when]
        first = [next(rule for rule in rules if rule.covers(*tool)) for tool in AXIS_TOOLS[axis]]
        is_overruled = all(
            rule.axis == "tools" and rule.origin and rule.origin.source.path == self.file for rule in first
        )
        return first[0].action if is_overruled and len({rule.action for rule in first}) == 1 else None

    def shell(self) -> Iterator[Edit]:
        grant, remedies = self.envelope.shell, self.remedies
        add: dict[str, list[str]] = {}
        remove: dict[str, list[str]] = {}
        # An allowlist is tried before ask_always, and so could let through a call that asks now.
        if (
            grant
            and remedies.closes_shell
            and not grant.prefix_allowlist
            and not grant.ask_always
            and _is_shared(grant)
        ):
            access, blacklist = root_access(self.build), {each.value for each in grant.blacklist}
            add["prefix_allowlist"] = [e for e in _HARMLESS if e not in blacklist and not program_refusal(access, e)]
        if grant and remedies.entries:
            going = remedies.entries | {tuple(entry.split()) for entry in remedies.refused_entries()}
            remove["prefix_allowlist"] = [entry for entry, _ in grant.prefix_allowlist if tuple(entry.split()) in going]
        comment = "Path rules do not apply to commands, so only those that can neither read nor write run unasked."
        action = remedies.closing.grant if remedies.closes_shell else None
        yield from change_grant(self.build, self._path("shell"), action=action, add=add, remove=remove, comment=comment)

    def disguises(self) -> Iterator[Edit]:
        if self.remedies.denies_disguises:
            comment = "With a crafted absolute path, an agent that writes files can pass any program off as `ls`."
            rule = _standing_rule(*SHELL_TOOL, "command", ABSOLUTE_COMMAND)
            yield from add_denies(self.build, self._path(), [rule], comment)

    def tools(self) -> Iterator[Edit]:
        comment = "Path rules do not apply to these tools, so they do not run unasked."
        for pattern in self.remedies.patterns:
            path = self._path("tools", pattern)
            if self._would_hide_other_rules(pattern):
                yield RemoveValue(self.file, path)
                if pattern in _EVERY_TOOL and self.remedies.closing == NEVER_ASK:  # It uncovers the default action.
                    yield from change_grant(self.build, self._path("default_action"), action="deny", comment=comment)
            else:
                yield from change_grant(self.build, path, action=self.remedies.closing.rule, comment=comment)
                comment = ""
        if self.remedies.patterns.keys() & _EVERY_TOOL:
            yield from self._file_toolsets_as_they_were()
        yield from (RemoveValue(self.file, origin.path) for origin in self.remedies.standing_rules)

    def _would_hide_other_rules(self, pattern: str) -> bool:
        """If it asked instead, it would still come before the shell's blacklist and allowlist."""
        grant = self.envelope.tools.get(pattern)
        is_ours = grant and grant.origin.envelope == self.remedies.name and grant.origin.source.path == self.file
        shell = self.envelope.shell
        if not (is_ours and shell) or (shell.asks and self.remedies.closing == NEVER_ASK):
            return False
        return pattern.partition(".")[0] in (SHELL_TOOL[0], "*")

    def _file_toolsets_as_they_were(self) -> Iterator[Edit]:
        """Here, and in each child that has a grant of its own on every tool."""
        for name, envelope in ((self.remedies.name, self.envelope), *self._descendants()):
            grant = _grant_on_every_tool(envelope)
            if grant and _is_shared(grant) and (name == self.remedies.name or grant.grant.value != "allow"):
                for toolset in (each for each in _FILE_TOOLSETS if not _names_toolset(envelope, each)):
                    path = "envelopes", name, "tools", toolset
                    yield SetValue(self.file, path, grant.grant.value, 'As "*" had it.')


def envelope_edits(remedies: Remedies, closing_of: Callable[[str], Closing | None]) -> list[Edit]:
    """Return the edits. `closing_of` says how another envelope may be edited, or None if it must stay as it is."""
    editor = _Editor(remedies, closing_of)
    if remedies.adds_sandbox:
        comment = "Commands run in a sandbox. They cannot read home or what files.read protects, and reach only these."
        return [SetValue(editor.file, ("sandbox", remedies.name), {"hosts": []}, comment)]
    if remedies.closes_default:  # By itself, as what else is open can be told only once it is closed.
        return list(editor.default_action())
    return [*editor.paths(), *editor.shell(), *editor.disguises(), *editor.tools()]
