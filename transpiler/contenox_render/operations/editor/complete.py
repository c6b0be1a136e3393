"""What can be typed at a place."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from contenox_render.analysis.editor.candidates import candidates
from contenox_render.analysis.editor.draft import Draft
from contenox_render.analysis.editor.names import Names
from contenox_render.model.origin import Span
from contenox_render.model.text import hide_credentials, toml_key, toml_string
from contenox_render.project import Project
from contenox_render.read.field_meanings import FLAGS, MEANINGS, fields_in
from contenox_render.read.slots import Slot
from contenox_render.syntax.loose_words import Word, word_being_typed

Sort = Literal["key", "choice", "name"]


class Completion(NamedTuple):
    sort: Sort
    label: str
    about: str
    span: Span
    text: str
    """What takes the place of the span."""


def _spelt(draft: Draft, word: Word, name: str) -> str:
    """With the quotes that it needs and does not have yet."""
    if draft.is_declaration:
        return name
    if not word.quote:
        return toml_string(name) if word.is_value else toml_key(name)
    inside = toml_string(name)[1:-1] if word.quote.startswith('"') else name
    return inside if word.is_closed else inside + word.quote


def _ends_the_entry(draft: Draft, word: Word) -> bool:
    """Nothing follows the key yet, so its separator can come with it."""
    rest = draft.text[word.span[1] :].partition("\n")[0].strip()
    return word.part == "key" and not word.quote and rest[:1] in ("", "}", ",", "#")


def _fields(draft: Draft, word: Word, others: Sequence[Word]) -> Iterator[Completion]:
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


def _keys(draft: Draft, word: Word, others: Sequence[Word]) -> Iterator[Completion]:
    table = draft.slot(word.path[:-1])
    has_a_value = {each.path for each in others if each.is_value}
    written = {each.path for each in others}
    for name, slot in table.keys().items() if table else ():
        path = (*word.path[:-1], name)
        if _fits(word, slot) and path not in (has_a_value if slot.has_keys else written):
            takes_a_value = slot.is_grant or slot.is_list or not slot.has_keys
            separator = " = " if takes_a_value and _ends_the_entry(draft, word) else ""
            yield Completion("key", name, slot.description, word.span, _spelt(draft, word, name) + separator)


def _choices(draft: Draft, word: Word) -> Iterator[Completion]:
    slot = draft.slot(word.path)
    if slot is None or (slot.kind is bool and word.quote):
        return
    for choice in slot.choices:
        yield Completion("choice", choice, "", word.span, choice if slot.kind is bool else _spelt(draft, word, choice))


def _lacks_its_brackets(draft: Draft, word: Word) -> bool:
    slot = draft.slot(word.path) if word.is_value and not draft.is_declaration else None
    return bool(slot and slot.is_list and draft.topic(word) != "policy" and isinstance(word.path[-1], str))


def complete(project: Project, draft: Draft, offset: int) -> list[Completion]:
    """All that fits, whatever letters are typed: the editor narrows it down."""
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
