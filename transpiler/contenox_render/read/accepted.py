"""Read `accepted.toml`, which records the widenings that someone has said are intended."""

import re
from typing import Annotated

from attrs import frozen

from contenox_render.files.disk import MISSING
from contenox_render.files.text_file import read_text
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.envelope import Sha256
from contenox_render.model.origin import Origin, Source
from contenox_render.model.table import Between, Matching, Table
from contenox_render.read.config import source_in
from contenox_render.read.places import Places
from contenox_render.read.strict import StrictReader
from contenox_render.syntax.toml_file import MAX_TOML_BYTES, read_toml

ACCEPTED_NAME = "accepted.toml"

Reason = Annotated[str, Matching(r"\s*\S[\s\S]*", "a reason", "say why the change is wanted")]

# Git's marks around the two sides of a conflict. With `diff3`, their common ancestor stands between them.
_CONFLICT = r"(?ms)^\ufeff?<{7,}(?: [^\n]*)?\r?\n(.*?)(?:^\|{7,}[^\n]*\n.*?)?^={7,}\r?\n(.*?)^>{7,}[^\n]*\n?"


@frozen(eq=False, repr=False, kw_only=True)
class Acceptance(Table):
    policy: str
    workspace: str = ""
    reason: Reason
    before: Sha256
    after: Sha256
    repeat: Annotated[int, Between(0)] = 0
    """Tells this entry from an equal one that an earlier change has used up."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.workspace, self.policy, self.before.lower(), self.after.lower(), self.reason, self.repeat


@frozen(eq=False, repr=False, kw_only=True)
class _File(Table):
    version: Annotated[int, Between(1, 1)] = 1
    accepted: tuple[Acceptance, ...] = ()


def accepted_text(places: Places) -> tuple[Source, str]:
    """Return the workspace's file and its text, which is empty if there is no file."""
    source = source_in(places, places.workspace, places.state(ACCEPTED_NAME))
    return source, "" if places.fs.kind(source.path) == MISSING else read_text(source, places.fs.read, MAX_TOML_BYTES)


def conflict_sides(text: str) -> list[str]:
    """Return the text as each side of a merge conflict has it, or the text alone if it has no conflict."""
    return list(dict.fromkeys(re.sub(_CONFLICT, side, text) for side in (r"\1", r"\2")))


def parse_accepted(source: Source, text: str) -> tuple[Acceptance, ...]:
    return StrictReader().read(read_toml(source, lambda *_: text.encode()).root, _File).accepted


def read_accepted(places: Places) -> tuple[Acceptance, ...]:
    """Return the workspace's acceptances. Raises `Invalid` for a broken file, or one with a merge conflict."""
    source, text = accepted_text(places)
    if conflict := re.search(_CONFLICT, text := text.replace("\r\n", "\n")):
        help = 'run `contenox-render diff --base REV --accept "REASON"`, which keeps the entries of both sides'
        origin = Origin(Source(source.path, source.label, source.layer, text))
        span = conflict.start(), conflict.start() + len("<<<<<<<")
        raise Invalid(Diagnostic("error", "syntax", "this file has a merge conflict", origin, help, span=span))
    return parse_accepted(source, text)
