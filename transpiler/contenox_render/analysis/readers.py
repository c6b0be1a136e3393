"""The ways in which a policy lets a file be read unasked."""

from contenox_render.model.policy import Call
from contenox_render.targets.contenox.axes import READ_TOOLS, SHELL_TOOL
from contenox_render.targets.contenox.engine.evaluator import Evaluator

_READERS = (
    *((program,) for program in ("cat", "head", "tail", "less", "more", "sort", "uniq", "nl", "tac", "strings")),
    *((program,) for program in ("xxd", "od", "hexdump", "base64", "bat")),
    *((program, ".") for program in ("grep", "rg", "ag", "jq")),
    ("sed", "p"),
    ("awk", "1"),
    ("cut", "-c1-"),
    ("diff", "/dev/null"),
)


def file_tool_read(evaluator: Evaluator, path: str) -> Call | None:
    calls = (Call(*tool, {"path": path}) for tool in READ_TOOLS)
    return next((call for call in calls if evaluator.decide(call).action == "allow"), None)


def shell_read(evaluator: Evaluator, path: str) -> Call | None:
    """No path rule applies to the shell."""
    if (
        all(rule.action != "allow" for _, rule in evaluator.reachable(*SHELL_TOOL))
        and evaluator.policy.default_action != "allow"
    ):
        return None
    calls = (Call(*SHELL_TOOL, {"command": program, "args": [*options, path]}) for program, *options in _READERS)
    return next((call for call in calls if evaluator.decide(call).action == "allow"), None)
