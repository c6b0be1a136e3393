"""Edit `_denied_path_substrings`, the setting that keeps the search tools out of some files."""

from collections.abc import Iterable, Iterator, Sequence

from contenox_render.edit.grants import overrides_home, shared_value
from contenox_render.emit.build import Build
from contenox_render.model.edit import SetValue
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import list_entries
from contenox_render.reach.spellings import without_redundant
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.contenox.tool_checks import DENIED_SUBSTRINGS
from contenox_render.syntax.nodes import lookup

SEARCH_TOOLSET = "native-fs-browse"


def _extended(present: Sequence[str], wanted: Iterable[str]) -> str | None:
    """The setting's value with what it lacks; None if it lacks nothing."""
    missing = [part for part in without_redundant(wanted) if not any(each in part for each in present)]
    return ",".join((*present, *missing)) if missing else None


def _drops_homes_entries(build: Build, path: KeyPath, value: str) -> bool:
    at_home = lookup(next(file for file in build.inputs.files if file.origin.source.layer == "home"), path)
    return at_home is not None and _extended(list_entries(value), list_entries(at_home.value)) is not None


def search_edits(
    build: Build, substrings: Sequence[str], comment: str, toolset: str = SEARCH_TOOLSET
) -> Iterator[SetValue]:
    """Yield the edits that make a toolset refuse, for every agent, the paths that hold these substrings.

    A setting replaces the weaker file's, and an agent's the root's, so each is restated. Nothing is restated from
    home, so a setting to which home has added entries is left alone.
    """
    file = build.inputs.places.state(CONFIG_NAME)
    owners: list[KeyPath] = [(), *(("agents", name) for name in build.config.agents)]
    for owner in owners:
        path = (*owner, "tools_policies", toolset, DENIED_SUBSTRINGS)
        stated = shared_value(build, path)
        value = _extended(list_entries(stated or ""), substrings) if stated is not None or not owner else None
        if value and not (overrides_home(build, path) and _drops_homes_entries(build, path, value)):
            yield SetValue(file, path, value, "" if stated else comment)
