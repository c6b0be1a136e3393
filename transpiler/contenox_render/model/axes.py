"""Which tools `files.read`, `files.write`, `shell` and `missions.fire` make rules for. Each of these is an axis."""

from collections.abc import Sequence

from contenox_render.model.policy import Tool, tool_name

READ_TOOLS: tuple[Tool, ...] = (
    *(("local_fs", tool) for tool in ("read_file", "read_file_range", "list_dir")),
    *(("native-fs-browse", tool) for tool in ("grep", "find_files", "stat_file", "count_stats", "list_dir")),
)
WRITE_TOOLS: tuple[Tool, ...] = tuple(("local_fs", tool) for tool in ("write_file", "edit_file", "sed"))
SHELL_TOOL: Tool = ("local_shell", "local_shell")
AXIS_NAMES: dict[tuple[Tool, ...], str] = {READ_TOOLS: "files.read", WRITE_TOOLS: "files.write", (SHELL_TOOL,): "shell"}
MISSION_START: Tool = ("mission", "mission_start")
MISSION_TOOLS: tuple[Tool, ...] = tuple(
    ("mission", tool) for tool in ("mission_report", "mission_plan", "mission_ask_attention", "mission_finish")
)


def tools_in_words(tools: Sequence[Tool]) -> str:
    if tuple(tools) in AXIS_NAMES:
        return AXIS_NAMES[tuple(tools)]
    toolsets = {toolset for toolset, _ in tools}
    if len(tools) > 1 and len(toolsets) == 1:
        return f"{tools[0][0]}: {len(tools)} tools"
    return ", ".join(map(tool_name, tools))
