"""Keeping searches out of some files, by `_denied_path_substrings`: for every command that edits that setting."""

from collections.abc import Iterable, Iterator, Sequence

from contenox_render.emit.build import Build
from contenox_render.model.config import ToolsPolicies
from contenox_render.model.edit import SetValue
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import list_entries
from contenox_render.reach.spellings import without_redundant
from contenox_render.read.places import CONFIG_NAME
from contenox_render.runtimes.contenox.tool_checks import DENIED_SUBSTRINGS

SEARCH_TOOLSET = "native-fs-browse"
SEARCH_SETTING = ("tools_policies", SEARCH_TOOLSET, DENIED_SUBSTRINGS)


def extended(present: Sequence[str], wanted: Iterable[str]) -> str | None:
    """The setting's value with what it lacks; None if it lacks nothing."""
    missing = [part for part in without_redundant(wanted) if not any(each in part for each in present)]
    return ",".join((*present, *missing)) if missing else None


def search_edits(build: Build, substrings: Sequence[str], comment: str) -> Iterator[SetValue]:
    """A string replaces the weaker one, and an agent's the root's, so each is restated with the additions."""
    file = build.inputs.places.state(CONFIG_NAME)
    tables: dict[KeyPath, ToolsPolicies] = {(): build.config.tools_policies}
    tables |= {("agents", name): section.tools_policies for name, section in build.config.agents.items()}
    for owner, settings in tables.items():
        stated = settings.get(SEARCH_TOOLSET, {}).get(DENIED_SUBSTRINGS)
        if (stated or not owner) and (value := extended(list_entries(stated.value) if stated else (), substrings)):
            yield SetValue(file, (*owner, *SEARCH_SETTING), value, "" if stated else comment)
