"""Choose the envelope to edit for a policy, and change part of one of its grants in the workspace's file."""

from collections.abc import Iterator, Mapping
from typing import Any

from contenox_render.emit.build import Build
from contenox_render.model.edit import Edit, SetValue
from contenox_render.model.envelope import Grant
from contenox_render.model.origin import KeyPath, Stated
from contenox_render.model.table import stated_keys
from contenox_render.read.duration import wait_in_words
from contenox_render.read.places import CONFIG_NAME
from contenox_render.syntax.nodes import lookup


def envelope_of(build: Build, name: str) -> str | None:
    """The envelope whose edit reaches a policy. None for a hand-written one."""
    envelope = name if name in build.envelopes else build.agents[name].posture.value if name in build.agents else None
    return envelope if envelope in build.envelopes and name not in build.inputs.hand_written else None


def as_written(grant: Grant) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for key, stated in stated_keys(grant).items():
        if isinstance(stated, Stated):
            written[key] = wait_in_words(stated.value) if key == "timeout" else stated.value
        elif stated:
            written[key] = [entry.value for entry in stated]
    return written


def grant_edits(
    build: Build, path: KeyPath, grant: Grant | None, changes: Mapping[str, object], comment: str
) -> Iterator[Edit]:
    """`path` leads to the grant in one envelope, and `grant` is what is in force there."""
    file = build.inputs.places.state(CONFIG_NAME)
    stated = [node for each in build.inputs.files if (node := lookup(each, path))]
    if stated and isinstance(stated[-1].value, dict):  # Files merge key by key, so the rest stays where it is.
        # The workspace's file must also load for those who have another home folder.
        only_at_home = all(node.origin.source.layer == "home" for node in stated)
        needed = {"grant": grant.grant.value} if grant and only_at_home else {}
        for number, (key, value) in enumerate({**needed, **changes}.items()):
            yield SetValue(file, (*path, key), value, "" if number else comment)
        return
    table = {key: value for key, value in ((as_written(grant) if grant else {}) | dict(changes)).items() if value}
    if len(table) > 1 and grant and not stated and (parent := grant.origin.envelope):
        comment += f" The rest restates {parent}'s grant, which this replaces."
    yield SetValue(file, path, table if len(table) > 1 else table["grant"], comment)
