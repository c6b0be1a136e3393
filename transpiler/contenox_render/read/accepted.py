"""Reading `accepted.toml`: the widenings that someone has answered for."""

from typing import Annotated

from attrs import frozen

from contenox_render.files.disk import MISSING
from contenox_render.model.envelope import Sha256
from contenox_render.model.table import Between, Matching, Table
from contenox_render.read.config import source_in
from contenox_render.read.places import Places
from contenox_render.read.strict import StrictReader
from contenox_render.syntax.toml_file import read_toml

ACCEPTED_NAME = "accepted.toml"

Reason = Annotated[str, Matching(r"\s*\S[\s\S]*", "a reason", "say why the change is wanted")]


@frozen(eq=False, repr=False, kw_only=True)
class Acceptance(Table):
    policy: str
    workspace: str = ""
    reason: Reason
    before: Sha256
    after: Sha256


@frozen(eq=False, repr=False, kw_only=True)
class _File(Table):
    version: Annotated[int, Between(1, 1)] = 1
    accepted: tuple[Acceptance, ...] = ()


def read_accepted(places: Places) -> tuple[Acceptance, ...]:
    source = source_in(places, places.workspace, places.state(ACCEPTED_NAME))
    if places.fs.kind(source.path) == MISSING:
        return ()
    return StrictReader().read(read_toml(source, places.fs.read).root, _File).accepted
