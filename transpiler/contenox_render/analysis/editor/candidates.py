"""The names that fit a topic, each with a few words about it."""

from collections.abc import Mapping, Sequence

from contenox_render.analysis.editor.draft import Draft, Topic
from contenox_render.analysis.editor.names import Names
from contenox_render.model.config import POSTURES
from contenox_render.model.policy import WILDCARDS, Tool
from contenox_render.model.policy_tests import EVERY_POLICY
from contenox_render.model.text import listing
from contenox_render.read.field_meanings import modes_in
from contenox_render.shell.catalogue import catalogue
from contenox_render.syntax.loose_words import Word, value_of
from contenox_render.targets.contenox.tools import BuiltInTool, Setting, built_in_tools, built_in_toolsets

Candidates = Mapping[str, str]

_SETTING_KINDS = {
    "root": "A folder that the tool stays in.",
    "allowlist": "Only these are accepted; with no entry, anything is.",
    "only": "Only these are accepted; with no entry, nothing is.",
    "denylist": "These are refused.",
    "cap": "A limit, as a number in quotes.",
}


def _tool_in_words(tool: BuiltInTool) -> str:
    return f"A built-in tool. Effects: {', '.join(sorted(tool.effects)) or 'none'}."


def _setting_in_words(setting: Setting) -> str:
    return _SETTING_KINDS[setting.kind] + (f" When not set: {setting.unset}" if setting.unset else "")


def _toolsets(suffix: str = "") -> dict[str, str]:
    toolsets = built_in_toolsets().items()
    return {name + suffix: f"A built-in toolset, with {listing(each.tools)}." for name, each in toolsets}


def _tools() -> dict[str, str]:
    return {".".join(name): _tool_in_words(tool) for name, tool in built_in_tools().items()}


def _tools_like(toolset: str, tool: str = "") -> dict[Tool, BuiltInTool]:
    return {
        name: facts
        for name, facts in built_in_tools().items()
        if toolset in (*WILDCARDS, name[0]) and tool in (*WILDCARDS, name[1])
    }


def _arguments(word: Word, words: Sequence[Word]) -> Candidates:
    """Of the tools that the same rule or test names."""
    if word.is_value:
        toolset, tool = (value_of(words, (*word.path[:-1], key)) for key in ("tools", "tool"))
    else:
        toolset, _, tool = value_of(words, (*word.path[:-2], "call")).partition(".")
    takers: dict[str, list[str]] = {}
    for (_, name), facts in _tools_like(toolset, tool).items():
        for argument in facts.args:
            takers.setdefault(argument, []).append(name)
    return {argument: f"An argument of {listing(names, most=3)}." for argument, names in sorted(takers.items())}


def _envelopes(names: Names) -> dict[str, str]:
    return {name: names.value("envelopes", name, "description") for name in names.under("envelopes")}


def _other_envelopes(word: Word, names: Names) -> Candidates:
    """None extends itself, and a name that is being typed is not yet one to offer."""
    if word.is_value:
        return {name: about for name, about in _envelopes(names).items() if name != word.path[1]}
    places = names.under("envelopes")
    return {name: about for name, about in _envelopes(names).items() if [p.span for p in places[name]] != [word.span]}


def _policies(names: Names) -> Candidates:
    agents = {agent.stem: agent.root.declaration.description for agent in reversed(names.agents)}
    files = dict.fromkeys(names.hand_written, "A hand-written policy.")
    return {EVERY_POLICY: "Every policy."} | agents | _envelopes(names) | files


def _entries(names: Names, table: str) -> dict[str, str]:
    return {name: f"Stands for {names.value(table, name)}." for name in names.under(table)}


def candidates(topic: Topic, draft: Draft, word: Word, words: Sequence[Word], names: Names) -> Candidates:
    """`words` are the file's: which tools and arguments fit depends on the keys around."""
    match topic:
        case "envelope":
            return _other_envelopes(word, names)
        case "policy":
            return _policies(names)
        case "section":
            return {agent.section: agent.root.declaration.description for agent in reversed(names.agents)}
        case "posture":
            return {name: names.value("envelopes", name, "description") for name in POSTURES}
        case "mode":
            return {mode: f"The posture {posture}." for mode, posture in modes_in(draft.role.tool_folder).items()}
        case "model":
            return {"inherit": "The session's model."} | _entries(names, "models")
        case "declared-tool":
            return _entries(names, "tools") | _toolsets(".*") | _tools()
        case "tools-pattern":
            return {"*": "Every tool."} | _toolsets() | _toolsets(".*") | _tools()
        case "tool":
            return _tools()
        case "toolset":
            return _toolsets()
        case "tool-of-toolset":
            tools = _tools_like(value_of(words, (*word.path[:-1], "tools")))
            return {"*": "Every tool."} | {name: _tool_in_words(tool) for (_, name), tool in tools.items()}
        case "argument":
            return _arguments(word, words)
        case "setting":
            toolset = built_in_toolsets().get(str(word.path[-2]))
            return {key: _setting_in_words(each) for key, each in toolset.settings.items()} if toolset else {}
        case "command":
            return {" ".join(command): "" for command in catalogue()}
        case "program":
            return {command[0]: "" for command in catalogue()}
