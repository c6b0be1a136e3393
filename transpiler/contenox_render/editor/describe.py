"""Say what the word at a place means, and where it is defined."""

from contextlib import suppress
from typing import NamedTuple

from contenox_render.editor.complete import candidates
from contenox_render.editor.file_roles import MEANINGS, modes_in
from contenox_render.editor.loose_text import Word, word_at
from contenox_render.editor.names import Names, Place, TypedFile
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Source, Span
from contenox_render.model.sandbox import Sandbox
from contenox_render.project import Project
from contenox_render.reach.audit import AuditReport, audit, questions_for
from contenox_render.reach.vouches import Vouch, Vouches
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.shell.catalogue import Program, program_for


class AboutWord(NamedTuple):
    """What a key or a built-in name means."""

    name: str
    meaning: str
    choices: tuple[str, ...] = ()


class AboutPolicy(NamedTuple):
    """Where a policy comes from, and what it lets an agent do."""

    name: str
    is_agent: bool
    description: str
    parents: tuple[str, ...]
    """The nearest first. An agent's start with its posture."""
    hand_written: Source | None
    """Enforced in place of whatever else has the name."""
    audit: AuditReport
    sandbox: Sandbox | None


class NotLoaded(NamedTuple):
    """A policy that an error keeps from loading."""

    name: str
    errors: tuple[Diagnostic, ...]


class AboutCommand(NamedTuple):
    """What is known, or vouched for, about a command."""

    words: tuple[str, ...]
    program: Program | None
    vouch: Vouch | None


About = AboutWord | AboutPolicy | NotLoaded | AboutCommand


def _policy(project: Project, wanted: str) -> AboutPolicy:
    build = project.build()
    name = build.find(wanted, hand_written=True)
    agent = None if name in build.envelopes else build.agents.get(name)
    base = build.envelopes.get(agent.posture.value if agent else name)
    lineage = base.lineage if base else ()
    if agent:
        description, parents = agent.declared.root.declaration.description, lineage or (agent.posture.value,)
    else:
        description, parents = (build.config.envelopes[name].description or "") if base else "", lineage[1:]
    report = audit(project, [name], questions_for())
    return AboutPolicy(
        name, bool(agent), description, parents, build.inputs.hand_written.get(name), report, build.sandbox(name)
    )


def _policy_if_any(project: Project, names: Names, wanted: str) -> About | None:
    if not names.of_policy(wanted):
        return None
    try:
        return _policy(project, wanted)
    except Invalid as invalid:
        return NotLoaded(wanted, invalid.diagnostics)


def _command(project: Project, words: tuple[str, ...]) -> AboutCommand:
    vouch = None
    with suppress(Invalid):  # A broken file vouches for nothing.
        vouch = Vouches(read_tests_if_any(project.places).effects).for_command(words)
    return AboutCommand(words, program_for(words), vouch)


def _named(project: Project, draft: TypedFile, word: Word, words: list[Word]) -> About | None:
    names, name = Names(project), word.text.strip()
    match topic := draft.topic(word):
        case None:
            return None
        case "envelope" | "sandboxed" | "policy":
            return _policy_if_any(project, names, name)
        case "posture":
            return _policy_if_any(project, names, name.lower())
        case "mode":
            return _policy_if_any(project, names, modes_in(draft.role.tool_folder).get(name, ""))
        case "section":
            agent = names.agent_of(name)
            return _policy_if_any(project, names, agent.stem) if agent else None
        case "command" | "program":
            return _command(project, tuple(name.split())) if name else None
    meaning = candidates(topic, draft, word, words, names).get(name)
    return AboutWord(name, meaning) if meaning else None


def _field(project: Project, draft: TypedFile, word: Word) -> About | None:
    if not word.is_value:
        return AboutWord(word.text, MEANINGS[word.text]) if word.text in MEANINGS else None
    if word.path != ("name",):
        return None
    names = Names(project)
    agent = next((each for each in names.agents if each.origin.source.text == draft.text), None)
    return _policy_if_any(project, names, agent.stem) if agent else None


def _key(draft: TypedFile, word: Word) -> AboutWord | None:
    """A value, or a name of the user's choosing, is described by the key that it stands under."""
    slot = draft.slot(word.path)
    return AboutWord(slot.key, slot.description, slot.choices) if slot and slot.description else None


def describe(project: Project, draft: TypedFile, offset: int) -> tuple[About, Span] | None:
    """Describe the word at an offset, and return its span too."""
    words = draft.scan(draft.text)
    if (word := word_at(words, offset)) is None:
        return None
    about = _named(project, draft, word, words)
    about = about or (_field(project, draft, word) if draft.is_declaration else _key(draft, word))
    return (about, word.span) if about else None


def define(project: Project, draft: TypedFile, offset: int) -> list[Place]:
    """Return where the name at an offset is defined. Of several files, the strongest comes first."""
    word, names = word_at(draft.scan(draft.text), offset), Names(project)
    if word is None:
        return []
    name = word.text.strip()
    match draft.topic(word):
        case "envelope" | "sandboxed":
            return names.under("envelopes").get(name, [])
        case "policy":
            return names.of_policy(name)
        case "section":
            return names.of_section(name)
        case "posture":
            return names.of_posture(name.lower())
        case "mode":
            return names.of_posture(modes_in(draft.role.tool_folder).get(name, ""))
        case "model":
            return names.under("models").get(name, [])
        case "declared-tool":
            return names.under("tools").get(name, [])
    return []
