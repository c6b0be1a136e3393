"""The edits that keep files out of searches."""

from collections.abc import Iterator, Sequence

from contenox_render.analysis.reach.spellings import without_redundant
from contenox_render.model.edit import SetValue
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import list_entries
from contenox_render.read.places import CONFIG_NAME
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.tool_checks import DENIED_SUBSTRINGS

SEARCH_TOOLSET = "native-fs-browse"

_WHY = "A search reads all below its folder, whatever the path rules say, but for paths that hold these."


def search_edits(build: Build, substrings: Sequence[str]) -> Iterator[SetValue]:
    """In the root's setting, and in each section that replaces it."""
    sections = {("agents", name): section.tools_policies for name, section in build.config.agents.items()}
    needed, file = without_redundant(substrings), build.inputs.places.state(CONFIG_NAME)
    for owner, settings in ({(): build.config.tools_policies} | sections).items():
        stated = settings.get(SEARCH_TOOLSET, {}).get(DENIED_SUBSTRINGS)
        listed = list_entries(stated.value) if stated else []
        fresh = [each for each in needed if not any(part in each for part in listed)]
        if fresh and (stated or not owner):
            path: KeyPath = (*owner, "tools_policies", SEARCH_TOOLSET, DENIED_SUBSTRINGS)
            yield SetValue(file, path, ",".join((*listed, *fresh)), "" if stated else _WHY)
