"""Answering Claude Code's hook: each of its tools is judged as the contenox call that does the same."""

from contenox_render.model.policy import WILDCARDS, Call
from contenox_render.targets.claude_code.hook_event import Event, read_event
from contenox_render.targets.claude_code.hook_files import FILE_TOOLS, FileJudge
from contenox_render.targets.claude_code.hook_reply import reply
from contenox_render.targets.claude_code.hook_shell import judge_line
from contenox_render.targets.portable_policy import PortablePolicy, Ruling, strictest

__all__ = ["answer", "read_event"]

OWN_TOOLSET = "claude-code"

_ALIASES = {"Task": "Agent"}
# These only steer the conversation. What a subagent or a skill then does comes to the hook call by call.
_STEERING_TOOLS = (
    *("Agent", "Skill", "AskUserQuestion", "ToolSearch", "EnterPlanMode", "ExitPlanMode"),
    *("TodoWrite", "TodoRead", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate"),
)
_MCP_PREFIX, _MCP_JOINT = "mcp__", "__"


def _mcp_calls(event: Event, policy: PortablePolicy) -> list[Call]:
    """A server's name may hold the joint too, so each longer one that a rule knows is tried as well."""
    parts = event.tool.removeprefix(_MCP_PREFIX).split(_MCP_JOINT, 16)
    tools = [(_MCP_JOINT.join(parts[:at]), _MCP_JOINT.join(parts[at:])) for at in range(1, len(parts))]
    known = {rule.tools for rule in policy.evaluator.policy.rules}
    return [Call(*tool, event.arguments) for tool in [each for each in tools if each[0] in known] or tools[:1]]


def _is_named(tool: str, policy: PortablePolicy) -> bool:
    return any(rule.tools == OWN_TOOLSET and rule.tool in (tool, *WILDCARDS) for rule in policy.evaluator.policy.rules)


def _judge(event: Event, policy: PortablePolicy) -> Ruling | None:
    tool = event.tool
    if tool in FILE_TOOLS:
        return FileJudge(event, policy).judge()
    if tool in ("Bash", "Monitor", "PowerShell"):
        ruling = judge_line(policy, event.text("command"))
        return strictest(ruling, Ruling("approve", "PowerShell cannot be read")) if tool == "PowerShell" else ruling
    if tool == "WebFetch":
        from contenox_render.targets.claude_code.hook_web import judge_fetch  # Only this needs a parser of URLs.

        return judge_fetch(policy, event.text("url"))
    if tool.startswith(_MCP_PREFIX) and (calls := _mcp_calls(event, policy)):
        return strictest(*map(policy.judge, calls))
    tool = _ALIASES.get(tool, tool)
    if tool in _STEERING_TOOLS and not _is_named(tool, policy):
        return None
    return policy.judge(Call(OWN_TOOLSET, tool, event.arguments))


def answer(event: Event, policy: PortablePolicy) -> str:
    ruling = _judge(event, policy)
    return reply(ruling.action, f"policy {policy.name}: {ruling.why}") if ruling else ""
