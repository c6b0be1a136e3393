"""A rule or a setting for a toolset, a tool or an argument that the runtime does not have."""

import re
from collections.abc import Iterator

from contenox_render.analysis.lint.finding import Finding, Remedy, finding
from contenox_render.analysis.lint.subject import Subject
from contenox_render.analysis.lint.tool_names import misspelt, unknown_tool
from contenox_render.analysis.lint.unknown_in_rules import unknown_in_rules
from contenox_render.model.codes import Code
from contenox_render.model.declaration import Words
from contenox_render.model.edit import RenameKey
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import Rule
from contenox_render.model.text import asking_if, listing, nearest, quote
from contenox_render.resolve.tools import ToolNames
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.tools import MISSING_TOOLSETS, built_in_tools, built_in_toolsets

CODE: Code = "unknown-tool"

# The runtime may well have more limits than we know of.
_A_LIMIT = r"^_max_|timeout|backoff|retr|redirect"


def _connected(build: Build | None) -> set[str]:
    """A declaration vouches that these exist, whatever they resemble."""
    declarations = (each for agent in build.agents.values() for each in agent.toolboxes) if build else ()
    return {name for each in declarations for name in each.granted_servers} - {*built_in_toolsets(), *MISSING_TOOLSETS}


def _key_remedy(origin: Origin, name: str | None) -> Remedy | None:
    return Remedy(f"write {quote(name)}", (RenameKey(origin.source.path, origin.path, name),)) if name else None


def _settings_of(toolset: str, keys: dict[str, Stated[str]]) -> Iterator[Finding]:
    if unknown := unknown_tool(toolset, "*"):
        origin = next(iter(keys.values())).origin
        table, meant = origin._replace(path=origin.path[:-1]), unknown.meant[0][0] if unknown.meant else None
        help = f"write {quote(meant)}" if meant else unknown.advice
        message = f"nothing reads these settings: {unknown.why}"
        yield finding(CODE, table, message, help, at_key=True, remedy=_key_remedy(table, meant))
    elif toolset in built_in_toolsets():
        known = built_in_toolsets()[toolset].settings
        for key, (_, origin) in keys.items():
            if key not in known and ((slip := misspelt(key, known)) or not re.search(_A_LIMIT, key)):
                guess = slip or nearest(key, known)
                help = f"{asking_if(guess)}its settings are {listing(known)}" if known else "it has no settings"
                message = f"nothing reads this: {toolset} has no setting {quote(key)}"
                yield finding(CODE, origin, message, help, at_key=True, remedy=_key_remedy(origin, guess))


def _settings(subject: Subject, build: Build, connected: set[str]) -> Iterator[Finding]:
    for section in (build.config, *build.config.agents.values()):
        for toolset, keys in section.tools_policies.items():
            own = {key: stated for key, stated in keys.items() if subject.concerns(stated.origin)}
            if own and toolset not in connected:
                yield from _settings_of(toolset, own)


def hides_nothing(name: str, resolved: str | None) -> tuple[str, str] | None:
    """Why, and what to write. The runtime compares each entry with `toolset.tool` and with the bare tool."""
    toolset, _, tool = (resolved or name).lstrip("!").partition(".")
    if resolved is None and toolset not in (*built_in_toolsets(), *MISSING_TOOLSETS):
        return None
    unknown = unknown_tool(toolset, tool or "*")
    if not unknown and tool not in ("", "*") and toolset != "*":
        return None
    meant = unknown.meant if unknown else ((toolset, tool or "*"),)
    each = [".".join(t) for t in built_in_tools() if any(Rule(*pattern, "deny").covers(*t) for pattern in meant)]
    why = unknown.why if unknown else "only a whole toolset.tool is compared, with no wildcard"
    return why, f"write {', '.join(each)}" if each and toolset != "*" else "name each tool, as toolset.tool"


def _disallowed(names: ToolNames, disallowed: Words) -> Iterator[Finding]:
    for name in disallowed.value:
        if found := hides_nothing(name, names.resolve(name)):
            message = f"{quote(name)} hides nothing: {found[0]}"
            yield finding(CODE, disallowed.origin, message, found[1], at_key=True, cause=("disallowed", name))


def check(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    connected = _connected(build)
    yield from unknown_in_rules(subject, connected)
    if build:
        yield from _settings(subject, build, connected)
        names = ToolNames(build.config.tools, build.reading)
        for declaration in (each for agent in build.agents.values() for each in agent.toolboxes):
            if declaration.disallowed_tools:
                yield from _disallowed(names, declaration.disallowed_tools)
