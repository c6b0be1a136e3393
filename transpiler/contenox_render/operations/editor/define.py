"""Where the name at a place is defined."""

from contenox_render.analysis.editor.draft import Draft
from contenox_render.analysis.editor.names import Names, Place
from contenox_render.project import Project
from contenox_render.read.field_meanings import modes_in
from contenox_render.syntax.loose_words import word_at


def define(project: Project, draft: Draft, offset: int) -> list[Place]:
    """An envelope may be stated in several files. The strongest comes first."""
    word, names = word_at(draft.scan(draft.text), offset), Names(project)
    if word is None:
        return []
    name = word.text.strip()
    match draft.topic(word):
        case "envelope":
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
