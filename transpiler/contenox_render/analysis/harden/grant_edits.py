"""Changing part of one envelope's grant in the workspace's file, wherever that grant is stated now."""

from collections.abc import Iterator, Mapping

from contenox_render.analysis.envelope_to_edit import as_written
from contenox_render.model.edit import Edit, SetValue
from contenox_render.model.envelope import Grant
from contenox_render.model.origin import KeyPath
from contenox_render.read.places import CONFIG_NAME
from contenox_render.syntax.nodes import lookup
from contenox_render.targets.contenox.build import Build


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
