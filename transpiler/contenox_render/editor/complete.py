"""List what can be typed at a place, each with a few words about it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from contenox_render.editor.file_roles import FLAGS, MEANINGS, Slot, fields_in, modes_in
from contenox_render.editor.loose_text import Word, value_of, word_being_typed
from contenox_render.editor.names import Names, Topic, TypedFile
from contenox_render.model.config import POSTURES
from contenox_render.model.origin import Span
from contenox_render.model.policy import WILDCARDS, Tool
from contenox_render.model.policy_tests import EVERY_POLICY
from contenox_render.model.text import hide_credentials, listing, toml_key, toml_string
from contenox_render.project import Project
from contenox_render.runtimes.contenox.tools import BuiltInTool, Setting, built_in_tools, built_in_toolsets
from contenox_render.shell.catalogue import catalogue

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
    """Every envelope but the one that is being extended or named here."""
    if word.is_value:
        return {name: about for name, about in _envelopes(names).items() if (name,) != word.path[1:2]}
    places = names.under("envelopes")
    return {name: about for name, about in _envelopes(names).items() if [p.span for p in places[name]] != [word.span]}


def _policies(names: Names) -> Candidates:
    agents = {agent.stem: agent.root.declaration.description for agent in reversed(names.agents)}
    files = dict.fromkeys(names.hand_written, "A hand-written policy.")
    return {EVERY_POLICY: "Every policy."} | agents | _envelopes(names) | files


def _entries(names: Names, table: str) -> dict[str, str]:
    return {name: f"Stands for {names.value(table, name)}." for name in names.under(table)}


def candidates(topic: Topic, draft: TypedFile, word: Word, words: Sequence[Word], names: Names) -> Candidates:
    """Return the names that fit a topic, each with a description. `words` are the rest of the file."""
    match topic:
        case "envelope":
            return _other_envelopes(word, names)
        case "sandboxed":
            return _envelopes(names)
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


Sort = Literal["key", "choice", "name"]


class Completion(NamedTuple):
    """One thing that can be typed."""

    sort: Sort
    label: str
    about: str
    span: Span
    text: str
    """What takes the place of the span."""


def _spelt(draft: TypedFile, word: Word, name: str) -> str:
    """With the quotes that it needs and does not have yet."""
    if draft.is_declaration:
        return name
    if not word.quote:
        return toml_string(name) if word.is_value else toml_key(name)
    inside = toml_string(name)[1:-1] if word.quote.startswith('"') else name
    return inside if word.is_closed else inside + word.quote


def _ends_the_entry(draft: TypedFile, word: Word) -> bool:
    """Nothing follows the key yet, so its separator can come with it."""
    rest = draft.text[word.span[1] :].partition("\n")[0].strip()
    return word.part == "key" and not word.quote and rest[:1] in ("", "}", ",", "#")


def _fields(draft: TypedFile, word: Word, others: Sequence[Word]) -> Iterator[Completion]:
    if word.is_value:
        flags = ("true", "false") if word.path[0] in FLAGS else ()
        yield from (Completion("choice", flag, "", word.span, flag) for flag in flags)
        return
    written = {each.path[0] for each in others if not each.is_value}
    separator = ": " if _ends_the_entry(draft, word) else ""
    for name in fields_in(draft.role.tool_folder):
        if name not in written:
            yield Completion("key", name, MEANINGS[name], word.span, name + separator)


def _fits(word: Word, slot: Slot) -> bool:
    """A header opens a table; one with two brackets may also be on its way to a list of tables."""
    return word.part == "key" or (slot.has_keys and (word.part == "list-header" or not slot.is_list))


def _keys(draft: TypedFile, word: Word, others: Sequence[Word]) -> Iterator[Completion]:
    table = draft.slot(word.path[:-1])
    has_a_value = {each.path for each in others if each.is_value}
    written = {each.path for each in others}
    for name, slot in table.keys().items() if table else ():
        path = (*word.path[:-1], name)
        if _fits(word, slot) and path not in (has_a_value if slot.has_keys else written):
            takes_a_value = slot.is_grant or slot.is_list or not slot.has_keys
            separator = " = " if takes_a_value and _ends_the_entry(draft, word) else ""
            yield Completion("key", name, slot.description, word.span, _spelt(draft, word, name) + separator)


def _choices(draft: TypedFile, word: Word) -> Iterator[Completion]:
    slot = draft.slot(word.path)
    if slot is None or (slot.kind is bool and word.quote):
        return
    for choice in slot.choices:
        yield Completion("choice", choice, "", word.span, choice if slot.kind is bool else _spelt(draft, word, choice))


def _lacks_its_brackets(draft: TypedFile, word: Word) -> bool:
    slot = draft.slot(word.path) if word.is_value and not draft.is_declaration else None
    return bool(slot and slot.is_list and draft.topic(word) != "policy" and isinstance(word.path[-1], str))


def complete(project: Project, draft: TypedFile, offset: int) -> list[Completion]:
    """Return everything that can be typed at an offset. The editor filters it by the letters that are there."""
    word, others = word_being_typed(draft.scan, draft.text, offset)
    if word is None or _lacks_its_brackets(draft, word):
        return []
    if topic := draft.topic(word):
        found = candidates(topic, draft, word, others, Names(project)).items()
        showable = ((name, about) for name, about in found if name and name == hide_credentials(name))
        return [Completion("name", name, about, word.span, _spelt(draft, word, name)) for name, about in showable]
    if draft.is_declaration:
        return list(_fields(draft, word, others))
    return list(_choices(draft, word) if word.is_value else _keys(draft, word, others))
