"""The skills that `{{skills}}` lists."""

import os

from attrs import evolve

from contenox_render.model.declaration import Skill
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.read.config import source_in
from contenox_render.read.discovery import is_markdown
from contenox_render.read.places import Places
from contenox_render.syntax.disk import FOLDER, MISSING
from contenox_render.syntax.frontmatter import read_markdown


def _read_skill(places: Places, path: str, fallback_name: str) -> Skill:
    origin, fields, body = read_markdown(source_in(places, places.workspace, path), places.fs)

    def field(key: str) -> str:
        value = (fields or {}).get(key)
        return " ".join(value.split()) if isinstance(value, str) else ""

    prose = next((line.strip() for line in body.split("\n") if line.strip()[:1] not in ("", "#")), "")
    return Skill(field("name") or fallback_name, field("description") or prose, origin.source.label)


def read_skills(places: Places) -> tuple[list[Skill], list[Diagnostic]]:
    folder = places.state("skills")
    skills: list[Skill] = []
    warnings: list[Diagnostic] = []
    for name, is_folder in places.fs.entries(folder) if places.fs.kind(folder) == FOLDER else ():
        path = os.path.join(folder, name, "SKILL.md") if is_folder else os.path.join(folder, name)
        if not (places.fs.kind(path) != MISSING if is_folder else is_markdown(name)):
            continue
        try:
            skills.append(_read_skill(places, path, name if is_folder else name[: -len(".md")]))
        except Invalid as invalid:
            for fault in invalid.diagnostics:
                warnings.append(evolve(fault, severity="warning", message=f"skill left out: {fault.message}"))
    return sorted(skills), warnings
