"""Recognise names of tools and arguments that contenox does not have, and guess which were meant."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from contenox_render.model.policy import Tool
from contenox_render.model.text import listing, nearest, quote
from contenox_render.runtimes.contenox.tools import built_in_tools, built_in_toolsets

_FILES, _BROWSE, _WEB = "local_fs", "native-fs-browse", "native-web"
_OF_OTHER_PRODUCTS: dict[tuple[str, ...], tuple[Tool, ...]] = {
    ("Bash", "PowerShell", "run_command", "run_shell_command"): (("local_shell", "*"),),
    ("Read", "NotebookRead", "view_file"): ((_FILES, "read_file"), (_FILES, "read_file_range")),
    ("Write", "write_to_file"): ((_FILES, "write_file"),),
    ("Edit", "MultiEdit", "NotebookEdit", "replace_file_content"): ((_FILES, "edit_file"), (_FILES, "sed")),
    ("Grep", "grep_search"): ((_BROWSE, "grep"),),
    ("Glob", "find_by_name"): ((_BROWSE, "find_files"),),
    ("LS",): ((_BROWSE, "list_dir"),),
    ("WebFetch", "read_url_content"): ((_WEB, "*"),),
    ("WebSearch", "Task", "Agent", "TodoWrite", "Skill", "SlashCommand", "BashOutput", "KillShell"): (),
}
OTHER_PRODUCTS_TOOLS = {name: meant for names, meant in _OF_OTHER_PRODUCTS.items() for name in names}
_RENAMED_TOOLSETS = {"webtools": _WEB}
_OTHER_WORDS_FOR_ARGUMENTS = {"file_path": "path", "file": "path", "filename": "path", "cmd": "command", "uri": "url"}


class Unknown(NamedTuple):
    """Why a name is unknown, and the tools that were probably meant."""

    why: str
    meant: tuple[Tool, ...] = ()
    is_clear: bool = False
    """Nothing else can have been meant."""
    known: str = ""
    """What there is instead."""

    @property
    def advice(self) -> str:
        if self.meant:
            return f"write {listing(quote(pattern_of(tool)) for tool in self.meant)}"
        return self.known or "contenox has no such tool: remove this"


def _folded(name: str) -> str:
    return re.sub(r"[-_ ]", "", name).lower()


def _one_slip_apart(one: str, other: str) -> bool:
    """A letter more, less, changed or swapped."""
    same = next((at for at, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return abs(len(one) - len(other)) <= 1
    a, b = one[same:], other[same:]
    return a[1:] in (b[1:], b) or a == b[1:] or (a[1::-1] == b[:2] and a[2:] == b[2:])


def misspelt(name: str, known: Collection[str]) -> str | None:
    """Return the known name that this is a typo of, if there is exactly one."""
    same = [each for each in known if _folded(each) == _folded(name)]
    close = same or [each for each in known if _one_slip_apart(_folded(each), _folded(name))]
    return close[0] if len(close) == 1 else None


def meant_argument(name: str, known: Collection[str]) -> str | None:
    other_word = _OTHER_WORDS_FOR_ARGUMENTS.get(name)
    return other_word if other_word in known else misspelt(name, known)


def _of_another_product(name: str) -> Unknown | None:
    if mcp := re.fullmatch(r"mcp__(.+?)(?:__(.+))?", name):
        return Unknown(f"{quote(name)} is Claude Code's spelling of a connected tool", ((mcp[1], mcp[2] or "*"),), True)
    if name in OTHER_PRODUCTS_TOOLS:
        return Unknown(f"{quote(name)} is another product's tool", OTHER_PRODUCTS_TOOLS[name], True)
    return None


def _owners(tool: str) -> tuple[Tool, ...]:
    return tuple(each for each in built_in_tools() if each[1] == tool)


def _unknown_in_toolset(toolset: str, tool: str) -> Unknown | None:
    tools = built_in_toolsets()[toolset].tools
    if tool == "*" or tool in tools:
        return None
    why, known = f"{toolset} has no tool {quote(tool)}", f"its tools are {listing(tools)}"
    if slip := misspelt(tool, tools) or next((each for each in tools if each.partition("_")[2] == tool), None):
        return Unknown(why, ((toolset, slip),), True)
    meant = _owners(tool) or OTHER_PRODUCTS_TOOLS.get(tool, ())
    return Unknown(why, meant, bool(meant), known)


@lru_cache(maxsize=1024)
def unknown_tool(toolset: str, tool: str) -> Unknown | None:
    """Return why contenox has no such tool; None if it has, or if it may be a connected one. A wildcard is `*`."""
    toolsets = built_in_toolsets()
    if toolset in toolsets:
        return _unknown_in_toolset(toolset, tool)
    if toolset == "*":
        return _of_another_product(tool)
    if other := _of_another_product(toolset):
        is_server = toolset.startswith("mcp__") and tool != "*"
        return other._replace(meant=((other.meant[0][0], tool),)) if is_server else other
    why = f"the runtime has no toolset {quote(toolset)}"
    if "_" in toolset and tool == "*" and _owners(toolset):
        return Unknown(f"{quote(toolset)} is a tool, not a toolset", _owners(toolset), True)
    if meant := _RENAMED_TOOLSETS.get(toolset) or misspelt(toolset, toolsets):
        inner = _unknown_in_toolset(meant, tool)
        return inner._replace(why=why) if inner else Unknown(why, ((meant, tool),), True)
    if toolset.startswith(("native-", "native_")):
        guess = next((each for each in toolsets if each.startswith(toolset)), None) or nearest(toolset, toolsets)
        fits = guess and not _unknown_in_toolset(guess, tool)
        return Unknown(why, ((guess, tool),) if guess and fits else (), known=f"it has {listing(toolsets)}")
    return None


def pattern_of(tool: Tool) -> str:
    return tool[0] if tool[1] == "*" else ".".join(tool)
