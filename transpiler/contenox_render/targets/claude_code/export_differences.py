"""What a policy has, and Claude Code has no counterpart for."""

from collections.abc import Iterator, Sequence

from contenox_render.model.policy import Policy, Rule
from contenox_render.model.text import listing
from contenox_render.read.places import Places
from contenox_render.targets.claude_code.export_rules import RULE_TOOLS, denied_tools, path_specs
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.tools import built_in_toolsets
from contenox_render.targets.portable_policy import PortablePolicy

_JUDGED_TOOLSETS = ("local_fs", "local_shell", "native-fs-browse", "native-web")


def _places(rules: list[Rule]) -> str:
    return listing(dict.fromkeys(rule.origin.place() for rule in rules if rule.origin), most=2)


def _unused_settings(build: Build, name: str, policy: Policy) -> Iterator[str]:
    yield "tools_policies"
    yield from (block for block in ("compute", "attention") if getattr(policy, block))
    if any(rule.timeout_s or rule.on_timeout for rule in policy.rules):
        yield "waits"
    network = build.envelopes[name].envelope.network if name in build.envelopes else None
    if network and network.write:
        yield "network.write"
    named = {rule.tools for rule in policy.rules}
    yield from (f"rules on {each}" for each in built_in_toolsets() if each in named and each not in _JUDGED_TOOLSETS)
    if name not in build.envelopes and name in build.agents:
        yield "the agent's prompt and its list of tools"


def _path_differences(rules: Sequence[Rule], places: Places) -> Iterator[str]:
    denies = [rule for rule in rules if denied_tools(rule)]
    if left := [rule for rule in denies if None in path_specs(rule, places)]:
        yield f"a search can see what is denied at {_places(left)}: no rule there expresses it, so only the hook does"
    on_paths = [rule for rule in rules if rule.when and any(rule.covers(*tool) for tool in RULE_TOOLS["Read"])]
    if asks := [rule for rule in on_paths if rule.action == "approve"]:
        yield f"a search of a folder can see, unasked, the files that ask at {_places(asks)}"
    unwritable = {rule.when for rule in denies if "Edit" in denied_tools(rule)}
    if unreadable := [rule for rule in denies if rule.when not in unwritable]:
        yield f"what may not be read may not be written either ({_places(unreadable)})"
    if denies:
        yield "deny rules ignore letter case, cover all below a folder that they match, and yield to no earlier rule"


def differences(build: Build, policy: PortablePolicy) -> list[str]:
    enforced = policy.evaluator.policy
    found = [f"these play no part: {listing(_unused_settings(build, policy.name, enforced))}"]
    if policy.has_trusted_binaries:
        found.append("trusted_binaries cannot be checked, so an allowlisted command asks")
    return [*found, *_path_differences(enforced.rules, build.inputs.places)]
