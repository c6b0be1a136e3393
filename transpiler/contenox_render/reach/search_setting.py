"""Edit `_denied_path_substrings`, the setting that keeps the search tools out of some files."""

from collections.abc import Iterable, Iterator, Sequence

from contenox_render.edit.grants import shared_value
from contenox_render.emit.build import Build
from contenox_render.model.edit import SetValue
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import list_entries
from contenox_render.reach.spellings import without_redundant
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.contenox.tool_checks import DENIED_SUBSTRINGS

SEARCH_TOOLSET = "native-fs-browse"
SEARCH_SETTING = ("tools_policies", SEARCH_TOOLSET, DENIED_SUBSTRINGS)


def _extended(present: Sequence[str], wanted: Iterable[str]) -> str | None:
    """The setting's value with what it lacks; None if it lacks nothing."""
    missing = [part for part in without_redundant(wanted) if not any(each in part for each in present)]
    return ",".join((*present, *missing)) if missing else None


def search_edits(build: Build, substrings: Sequence[str], comment: str) -> Iterator[SetValue]:
    """Yield the edits that make every agent's searches skip paths that hold these substrings.

    A setting replaces the weaker file's, and an agent's the root's, so each is restated (never from home).
    """
    file = build.inputs.places.state(CONFIG_NAME)
    owners: list[KeyPath] = [(), *(("agents", name) for name in build.config.agents)]
    for owner in owners:
        stated = shared_value(build, (*owner, *SEARCH_SETTING))
        if (stated is not None or not owner) and (value := _extended(list_entries(stated or ""), substrings)):
            yield SetValue(file, (*owner, *SEARCH_SETTING), value, "" if stated else comment)
