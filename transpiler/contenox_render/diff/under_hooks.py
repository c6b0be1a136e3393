"""Make a comparison cover the right runtimes: contenox and each export, or those chosen with `--in`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.diff.change import Change, Compared
from contenox_render.diff.differ import Differ, digest_of, facts_of
from contenox_render.diff.version import version_in
from contenox_render.emit.build import Build
from contenox_render.model.diagnostic import Invalid
from contenox_render.project import Project
from contenox_render.runtimes.by_name import CONTENOX, RUNTIMES, Runtime
from contenox_render.runtimes.contenox.tools import built_in_toolsets
from contenox_render.runtimes.exports import HookCommand
from contenox_render.runtimes.hooks.requests import JUDGED_AS, adapter_of

_ONLY_IN_CONTENOX = ("compute.", "attention.", "chain.", "tools_policies.", "wait for ", "task ")


class Followed(NamedTuple):
    """A policy, in the workspace as a hook loads it."""

    project: Project
    name: str

    @property
    def build(self) -> Build:
        return self.project.build()


def matters_to_hooks(change: Change) -> bool:
    """Return whether a change can have an effect in a runtime other than contenox."""
    if change.call is None:
        return not change.setting.startswith(_ONLY_IN_CONTENOX)
    return change.call.tools not in built_in_toolsets() or any(
        change.call.tools == each[0] for each in JUDGED_AS.values()
    )


def _beside_the_rules(side: Followed) -> object:
    """Return the parts of the workspace, other than its policy, that the hook takes for a name."""
    build = side.build
    agent = None if side.name in build.envelopes else build.agents.get(side.name)
    shell = (agent.settings if agent else build.config).tools_policies.get("local_shell", {})
    own = {key: stated.value for key, stated in shell.items() if stated.origin.by_user}
    return own, agent and [(each.toolsets, each.hidden) for each in agent.toolboxes.values()]


def only_under_hook(
    old: Followed, new: Followed, runtime: Runtime, differ: Differ, known: Sequence[Change]
) -> list[Change]:
    """Return what gets wider from one policy to another in this runtime, besides the `known` changes."""
    was, now = (
        ((policy := side.build.enforced_policy(side.name)).rules, policy.default_action, _beside_the_rules(side))
        for side in (old, new)
    )
    if was == now and not any(each.setting.startswith("network.") for each in known):
        return []
    from contenox_render.diff.hook_judge import Hooked, compare_hooked  # Most comparisons do without the judge.

    return compare_hooked(Hooked(*old, runtime), Hooked(*new, runtime), differ.solver, known)


class _Coverage:
    def __init__(self, policies: list[Compared], old: Project, new: Project, differ: Differ) -> None:
        self.old, self.new, self.differ = old, new, differ
        self.policies = {(each.kind == "policy", each.name): each for each in policies}
        self._of_settings = [change for each in policies if each.kind == "settings" for change in each.changes]

    def _known(self, name: str) -> list[Change]:
        policy = self.policies.get((True, name))
        return [*(policy.changes if policy else ()), *self._of_settings]

    def _add(self, name: str, changes: list[Change], now: Followed) -> None:
        """Add changes to a policy. An acceptance of it then covers them, and the policy that the hook follows."""
        policy = self.policies.get((True, name)) or Compared(name, [], lambda: ("", ""))
        told = {each.identity for each in policy.changes}
        changes = [each for each in changes if each.identity not in told]

        def digests() -> tuple[str, str]:
            before, after = policy.digests()
            facts = facts_of(version_in(now.build, now.name)), _beside_the_rules(now)
            return digest_of(before), digest_of((after, sorted(each.identity for each in changes), facts))

        if changes:
            self.policies[True, name] = policy._replace(changes=policy.changes + changes, digests=digests)

    def _by_rules(self, old: Followed, new: Followed, runtime: Runtime) -> Iterator[Change]:
        told = {each.identity for each in self._known(old.name)}
        for change in self.differ.permissions(*(version_in(side.build, side.name) for side in (old, new))):
            if change.direction in ("wider", "unknown") and matters_to_hooks(change) and change.identity not in told:
                yield change._replace(only_in=runtime.name)

    def _policy(self, old: Followed, new: Followed, runtime: Runtime) -> None:
        # With --defaults of its own, the hook has other rules than those that were compared.
        changes = list(self._by_rules(old, new, runtime)) if new.project.defaults != self.new.defaults else []
        changes += only_under_hook(old, new, runtime, self.differ, [*self._known(new.name), *changes])
        self._add(new.name, changes, new)

    def _lost_subagent(self, old: Followed, main: Followed, runtime: Runtime) -> None:
        reason = f"without its envelope, that subagent is held only to `{main.name}`"
        differences = self.differ.permissions(version_in(old.build, old.name), version_in(main.build, main.name))
        changes = (each for each in differences if each.direction in ("wider", "unknown") and matters_to_hooks(each))
        self._add(old.name, [each._replace(only_in=runtime.name, reason=reason) for each in changes], main)

    def follow(self, hook: HookCommand, with_subagents: bool = True) -> None:
        runtime, old, new = RUNTIMES[hook.runtime], hook.project(self.old), hook.project(self.new)
        if hook.defaults and old.fs.kind(old.defaults or "") != new.fs.kind(new.defaults or ""):
            return  # That file came or went, which is reported as a change of its own.
        try:
            name = new.build().find(hook.policy, hand_written=True)
        except Invalid:
            return  # The hook denies every call.
        main = Followed(new, name)
        if name in old.build().enforced_names:
            self._policy(Followed(old, name), main, runtime)
        prefix = adapter_of(runtime.name).TRAITS.subagent_prefix
        for subagent in old.build().envelopes if with_subagents and prefix else ():
            if subagent.startswith(prefix) and subagent != name:
                if subagent in new.build().envelopes:
                    self._policy(Followed(old, subagent), Followed(new, subagent), runtime)
                else:
                    self._lost_subagent(Followed(old, subagent), main, runtime)


def for_runtimes(
    policies: list[Compared], old: Project, new: Project, hooks: Sequence[HookCommand], chosen: Sequence[str]
) -> list[Compared]:
    """Add what gets wider under these hooks. With `chosen`, cover those runtimes instead, for every policy."""
    if chosen and CONTENOX not in chosen:
        kept = (each._replace(changes=list(filter(matters_to_hooks, each.changes))) for each in policies)
        policies = [each for each in kept if each.changes or each.kind == "policy"]
    coverage = _Coverage(policies, old, new, Differ(each_entry=True))
    exported = [hook for hook in hooks if hook.runtime in RUNTIMES and (hook.runtime in chosen or not chosen)]
    for hook in exported:
        coverage.follow(hook)
    for runtime in (each for each in chosen if each in RUNTIMES):
        build = new.build()
        for name in build.enforced_names:
            if not any((hook.runtime, hook.policy) == (runtime, name) for hook in exported):
                hook = HookCommand(runtime, name, defaults=new.defaults)
                coverage.follow(hook, with_subagents=name in build.own_names and name in build.envelopes)
    return list(coverage.policies.values())
