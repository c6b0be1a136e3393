"""A policy as our hook enforces it in another runtime, such as Claude Code.

The hook decides by the same rules as contenox, so routes are looked for in the same way. It is stricter in a few
known places, which a proof may count on: they are listed here. Every example is then put to the hook's own judge.
"""

from collections.abc import Collection, Sequence

from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import Action, Call, Policy, Tool
from contenox_render.project import Project
from contenox_render.resolve.tools import Toolbox
from contenox_render.runtimes.contenox.tool_access import EVERY_TOOL, ToolAccess, agent_accesses
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_COMMANDS, DENIED_COMMANDS
from contenox_render.runtimes.contenox.tools import built_in_tools
from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.policy import hook_policy
from contenox_render.runtimes.hooks.requests import JUDGED_AS, Ruling, adapter_of, request_for_call
from contenox_render.runtimes.permission_files import PERMISSION_GLOBS
from contenox_render.runtimes.permission_paths import extra_globs

READ, WRITE, SEARCH = JUDGED_AS["read"], JUDGED_AS["write"], JUDGED_AS["search"]


class Hook:
    """One policy under one runtime's hook, with its sandbox, if it has one, taken to be on."""

    def __init__(self, project: Project, name: str, runtime: str) -> None:
        self.policy = hook_policy(project, name)
        self.traits = adapter_of(runtime).TRAITS
        self.can_ask = not self.policy.never_asks
        self.guarded = (*PERMISSION_GLOBS, *extra_globs(project, self.policy.permission_paths), "**/.git/**")
        """The files that the hook never lets a file tool write unasked."""
        build = project.build()
        is_agent = self.policy.toolboxes is not None
        self.toolboxes: Sequence[Toolbox] = (
            [each.toolbox for each in agent_accesses(build, build.agents[name])] if is_agent else [EVERY_TOOL]
        )
        self._origin = Origin(project.inputs.files[0].origin.source)
        self._judges: dict[Collection[str], Judge] = {}

    def ruling(self, call: Call, files: tuple[str, ...] = ()) -> Ruling | None:
        """Return what the hook says of a call, in a workspace that holds just these files."""
        if files not in self._judges:
            self._judges[files] = Judge(self.policy, self.traits, files=files)
        request = request_for_call(call)
        return self._judges[files].decide(request) if request else None

    def _has(self, tool: Tool) -> bool:
        return any(each.offers(*tool) for each in self.toolboxes)

    def offers(self, tool: Tool, action: Action, policy: Policy) -> bool:
        """Whether a call that is judged by this tool's rules can get the action."""
        if tool in built_in_tools() and tool not in JUDGED_AS.values():
            return False
        loose_enough: tuple[Action, ...] = ("allow", action)
        if (
            tool == JUDGED_AS["fetch"]
            and self.policy.network_read
            and self.policy.network_read.value not in loose_enough
        ):
            return False
        if self._has(tool) or tool not in (READ, WRITE):
            return self._has(tool)
        # An agent without the file tools still has searches and redirects. One that writes needs the shell's grant.
        others = [each for each in ((SEARCH, SHELL_TOOL) if tool == READ else (SHELL_TOOL,)) if self._has(each)]
        return any(_can_get(policy, each, loose_enough, by_grant=tool == WRITE) for each in others)

    def access(self, action: Action) -> ToolAccess:
        """Return the user's own lists of programs as settings. One that is not listed asks, so it limits `allow`."""
        lists = {DENIED_COMMANDS: self.policy.denied_commands}
        lists |= {ALLOWED_COMMANDS: self.policy.allowed_commands} if action == "allow" else {}
        stated = {key: Stated(",".join(each.value), self._origin) for key, each in lists.items() if each}
        return ToolAccess(EVERY_TOOL, {SHELL_TOOL[0]: stated})


def _can_get(policy: Policy, tool: Tool, actions: Collection[Action], by_grant: bool) -> bool:
    """Whether some rule for the tool has one of the actions; or with `by_grant`, the one that takes all other calls."""
    for rule in (each for each in policy.rules if each.covers(*tool)):
        if not rule.when or (rule.action in actions and not by_grant):
            return rule.action in actions
    return policy.default_action in actions
