"""Resolve the tool names in a declaration to toolsets, and suggest a fix for each name that is dropped."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from attrs import evolve

from contenox_render.model.config import Reading
from contenox_render.model.declaration import Declaration, Words
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, note
from contenox_render.model.edit import Fix, respelt_entry
from contenox_render.model.text import listing, nearest, quote, toml_key

_EQUIVALENTS = {
    "Grep": "native-fs-browse.grep",
    "grep_search": "native-fs-browse.grep",
    "Glob": "native-fs-browse.find_files",
    "find_by_name": "native-fs-browse.find_files",
    "LS": "native-fs-browse.list_dir",
    "list_dir": "native-fs-browse.list_dir",
    "MultiEdit": "local_fs.edit_file",
    "NotebookEdit": "local_fs.edit_file",
    "NotebookRead": "local_fs.read_file",
    "write_to_file": "local_fs.write_file",
    "WebFetch": "native-web.web_get",
}
_BUILT_IN_TOOLSETS = ("local_fs", "local_shell", "mission")


class Toolbox(NamedTuple):
    """The toolsets that one declaration's tasks get, and the tools hidden from them."""

    toolsets: tuple[str, ...]
    hidden: tuple[str, ...]
    configured: tuple[str, ...] | None
    """The toolsets whose `tools_policies` go along; None for all."""

    def offers(self, toolset: str, tool: str) -> bool:
        return (
            has_toolset(self.toolsets, toolset) and f"{toolset}.{tool}" not in self.hidden and tool not in self.hidden
        )


def has_toolset(toolsets: Collection[str], name: str) -> bool:
    """Return whether a list grants a toolset. `*` grants all, even those that other declarations bring."""
    return f"!{name}" not in toolsets and (name in toolsets or "*" in toolsets)


def _misspelt(name: str, table: Mapping[str, str]) -> str | None:
    guess = None if name in _EQUIVALENTS else nearest(name, table)
    return guess if guess and abs(len(guess) - len(name)) <= 1 else None


def _fix(name: str, table: Mapping[str, str]) -> str:
    if mcp := re.fullmatch(r"mcp__(.+?)(?:__(.+))?", name):
        return f"write {quote(mcp[1] + '.' + (mcp[2] or '*'))}"
    if "(" in name or ")" in name:
        tool = name.partition("(")[0] if "(" in name else "Bash"
        return f"write {quote(tool)}, and put the limit in the agent's envelope (prefix_allowlist, deny_paths)"
    if name in _BUILT_IN_TOOLSETS:
        return f"write {quote(name + '.*')}"
    if name == "webtools":
        return 'write "native-web"'
    parts = re.split(r"[\s;|]+", name)
    if len(parts) > 1 and any(part in table for part in parts):
        return f"separate names with commas: {quote(', '.join(parts))}"
    if guess := _misspelt(name, table):
        return f"write {quote(guess)}"
    tool = _EQUIVALENTS.get(name, "toolset.tool")
    caution = (
        " (the shipped denies on key files do not cover that toolset)" if tool.startswith("native-fs-browse.") else ""
    )
    return f'add {toml_key(name)} = "{tool}" under [tools] in agents.toml{caution}'


def _is_a_toolset(name: str) -> bool:
    return name in (*_BUILT_IN_TOOLSETS, "webtools") or re.fullmatch(r"mcp__(?:(?!__).)+(?:__\*)?", name) is not None


class ToolNames:
    """Resolves names through `[tools]`."""

    def __init__(self, table: Mapping[str, str], reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.fixes: dict[str, str] = {}
        self.guesses: dict[str, str | None] = {}

    def fix(self, name: str) -> str:
        if name not in self.fixes:
            self.fixes[name] = _fix(name, self.table)
        return self.fixes[name]

    def respelling(self, names: Words, name: str) -> tuple[Fix, ...]:
        if name not in self.guesses:
            self.guesses[name] = _misspelt(name, self.table) if name.isidentifier() else None
        return respelt_entry(names.origin, name, self.guesses[name])

    def resolve(self, name: str) -> str | None:
        if name in self.table:
            return self.table[name]
        is_exclusion = name.startswith("!") and name != "!" and self.reading == "default"
        return name if is_exclusion or name == "*" or "." in name or name.startswith(("native-", "decl-")) else None

    def resolve_all(self, names: Words, remarks: list[Diagnostic]) -> tuple[str, ...]:
        if all(name in self.table for name in names.value):
            return tuple(dict.fromkeys([self.table[name] for name in names.value]))
        resolved = {name: self.resolve(name) for name in names.value}
        outcome = "is dropped" if names.origin.path == ("tools",) else "is not hidden"
        for name, tool in resolved.items():
            excluded = self.table.get(name[1:]) if name.startswith("!") else None
            if excluded:
                message = f"{quote(name)} excludes nothing: ! takes a toolset"
                help = f"write {quote('!' + excluded.partition('.')[0])}, or use disallowedTools"
            # A scoped name with a dot in its pattern passes through, though no toolset has such a name.
            elif (tool is None and not name.startswith("!")) or (tool == name and "(" in name):
                message, help = f"{quote(name)} {outcome}: it names no contenox tool", self.fix(name)
            else:
                continue
            if outcome == "is not hidden" and _is_a_toolset(name):
                help = "a toolset or a * hides nothing: name each tool, as toolset.tool"
            dropped = note("tool-dropped", names.origin, message, help, at_key=True)
            remarks.append(evolve(dropped, fixes=self.respelling(names, name)))
        return tuple(dict.fromkeys(tool for tool in resolved.values() if tool))

    def toolbox(self, declaration: Declaration, prefix: str, remarks: list[Diagnostic]) -> Toolbox:
        """Resolve a declaration's tools; `prefix` starts its task ids. Raises `Invalid` if none resolves."""
        names, disallowed = declaration.tools, declaration.disallowed_tools
        hidden = self.resolve_all(disallowed, remarks) if disallowed else ()
        brought = tuple(f"decl-{_slug(prefix)}-{_slug(name)}" for name in declaration.brought)
        if names is None:
            return Toolbox(tuple(dict.fromkeys(("*", *brought))), hidden, None)
        named = tuple(tool.partition(".")[0] for tool in self.resolve_all(names, remarks))
        if names.value and not named:
            message = f"none of its tools is known: {listing(map(quote, names.value), most=6)}"
            help = "\n".join(f"{quote(name)}: {self.fix(name)}" for name in names.value[:3])
            fixes = tuple(fix for name in names.value[:3] for fix in self.respelling(names, name))
            raise Invalid(evolve(error("no-tools", names.origin, message, help), fixes=fixes))
        mission = ("mission",) if declaration.is_mission else ()
        toolsets = tuple(dict.fromkeys((*named, *mission, *declaration.granted_servers, *brought)))
        return Toolbox(toolsets, hidden, None if "*" in named else named)


def _slug(name: str) -> str:
    return re.sub(r"[^a-z0-9_-]", "-", name.lower())
