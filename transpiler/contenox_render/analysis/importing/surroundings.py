"""What an imported envelope needs of the workspace's `tools_policies`, and where those stand in its way."""

from collections.abc import Iterator, Sequence

from contenox_render.analysis.reach.spellings import search_substrings, without_redundant
from contenox_render.analysis.search_setting import SEARCH_TOOLSET
from contenox_render.model.policy import Policy, list_entries
from contenox_render.model.text import listing
from contenox_render.targets.contenox.axes import SHELL_TOOL
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.evaluator import Evaluator
from contenox_render.targets.contenox.tool_access import accesses_of, root_access
from contenox_render.targets.contenox.tool_checks import ALLOWED_COMMANDS, DENIED_SUBSTRINGS, program_refusal

SEARCH_TOOL = (SEARCH_TOOLSET, "grep")


def skipped_by_searches(globs: Sequence[str]) -> list[str]:
    return list(without_redundant(part for glob in globs for part in search_substrings(glob) or ()))


def search_notes(build: Build, globs: Sequence[str]) -> Iterator[str]:
    """For a workspace that has the setting."""
    if vague := [glob for glob in globs if search_substrings(glob) is None]:
        yield f"Not kept out of searches, as too little of the name is spelt out: {listing(vague, most=5)}."
    needed = skipped_by_searches(globs)
    exposed = [
        name
        for name in ({*build.agents, *build.inputs.hand_written_chains} if needed else ())
        for access in accesses_of(build, name)
        if access.offers(SEARCH_TOOL)
        and not all(any(each in part for each in access.entries(SEARCH_TOOLSET, DENIED_SUBSTRINGS)) for part in needed)
    ]
    if exposed:
        agents = listing(sorted(set(exposed)), most=5)
        yield f"Unreadable files are not kept out of the searches of {agents}, whose {DENIED_SUBSTRINGS} differs."


def refused_commands(build: Build, policy: Policy, name: str) -> Iterator[str]:
    """The shell tool checks its own lists before the policy. Widening those is for a person to decide."""
    access, refused = root_access(build), dict[str, dict[str, None]]()
    rules = [rule for _, rule in Evaluator(policy).reachable(*SHELL_TOOL) if rule.action == "allow"]
    own = [rule for rule in rules if rule.origin and rule.origin.envelope == name]
    values = (each.value for rule in own for each in rule.when if each.op == "command_prefix_allowlist")
    for program in (entry.split()[0] for value in values for entry in list_entries(value)):
        if key := program_refusal(access, program):
            refused.setdefault(key, {})[program] = None
    for key, programs in refused.items():
        yield (
            f"The shell tool refuses {listing(programs, most=12)}, whatever the envelope allows: "
            f"see {key} under [tools_policies.local_shell], which is left as it is."
        )
    if any(not rule.when for rule in own) and access.entries(SHELL_TOOL[0], ALLOWED_COMMANDS):
        yield f"The shell tool runs only the programs in {ALLOWED_COMMANDS}, whatever the envelope allows."
