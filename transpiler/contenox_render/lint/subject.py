"""What a lint rule looks at: the policies, and the entries in them that the user wrote."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.engine.evaluator import ANY, Evaluator
from contenox_render.inventory.secrets import Secret
from contenox_render.model.axes import READ_TOOLS
from contenox_render.model.diagnostic import Diagnostic, Invalid, unsilenced, warning
from contenox_render.model.envelope import ShellGrant
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import Call, Condition, Policy, Rule, Tool, list_entries
from contenox_render.model.policy_tests import Effects
from contenox_render.project import Project
from contenox_render.reach.glob_mends import glob_fault, meant_glob, without_dead_patterns
from contenox_render.reach.vouches import Vouches
from contenox_render.read.places import CONFIG_NAME
from contenox_render.read.policy_tests import read_tests_if_any
from contenox_render.read.shipped import shipped_globs
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.solver import Conditions, Solver


class Use(NamedTuple):
    """One condition of one rule, in one policy."""

    name: str
    evaluator: Evaluator
    number: int
    rule: Rule
    condition: Condition

    @property
    def origin(self) -> Origin:
        """Where the condition's value is written."""
        origin = self.rule.origin
        assert origin, "only rules without a condition are built in"
        if origin.path[0] == "rules":
            return origin.child("when", self.rule.when.index(self.condition), "value")
        return origin.child("when_value") if self.rule.axis in ("always_deny", "always_allow") else origin

    @property
    def entries(self) -> Sequence[Stated[str]]:
        """The entries of the condition's comma-separated value."""
        return self.rule.entries or [Stated(entry, self.origin) for entry in list_entries(self.condition.value)]


def _distinct_policies(build: Build, faults: list[Diagnostic]) -> dict[str, Evaluator]:
    """Each policy in force once, under the first name that has it. Envelopes come before agents.

    A hand-written policy that does not load is noted in `faults`, and left out.
    """
    first: dict[Policy, str] = {}
    for name in dict.fromkeys((*build.envelopes, *build.enforced_names)):
        try:
            first.setdefault(build.enforced_policy(name), name)
        except Invalid as invalid:
            faults += invalid.diagnostics
    return {name: Evaluator(policy) for policy, name in first.items()}


class Subject:
    """What is linted: the workspace or, with `files`, only those policies."""

    def __init__(
        self,
        project: Project,
        files: Mapping[str, Policy] | None = None,
        secrets: Sequence[Secret] = (),
        shipped: bool = False,
    ) -> None:
        self.project, self.secrets, self.shipped = project, secrets, shipped
        self.build = None if files else project.build()
        self.faults: list[Diagnostic] = []
        """The errors of the hand-written files that do not load."""
        self.policies = (
            _distinct_policies(self.build, self.faults)
            if self.build
            else {name: Evaluator(policy) for name, policy in (files or {}).items()}
        )
        self.solver = Solver()
        self._accesses: dict[str, tuple[ToolAccess, ...]] = {}
        self._restatable: dict[str, set[str]] = {}
        self._differences: dict[object, list[Call]] = {}

    def concerns(self, origin: Origin | None) -> bool:
        """Return whether findings at this place are wanted: the user wrote it, or asked for `--shipped`."""
        return origin is not None and (self.shipped or origin.by_user)

    @cached_property
    def config_file(self) -> str:
        """The workspace's `agents.toml`, which need not exist."""
        return self.project.places.state(CONFIG_NAME)

    @cached_property
    def _editable(self) -> dict[str, bool]:
        """Each `agents.toml` that was read. A link to home's is not the workspace's own."""
        sources = [file.origin.source for file in self.build.inputs.files] if self.build else []
        shared = {self.project.fs.real(each.path) for each in sources if each.layer != "workspace"}
        return {each.path: self.project.fs.real(each.path) not in shared for each in sources}

    def may_edit(self, file: str) -> bool:
        """Return whether a fix may change this file."""
        return self.build is not None and self._editable.get(file, not file.endswith(".json"))

    @cached_property
    def effects(self) -> Effects | None:
        """What the user vouches for. A broken `policy-tests.toml` is for `test` to report, and vouches for nothing."""
        with suppress(Invalid):
            effects = read_tests_if_any(self.project.places).effects
            Vouches(effects)  # It raises for a vouch on a built-in tool.
            return effects
        return None

    @cached_property
    def _by_policy(self) -> dict[Policy, Evaluator]:
        return {each.policy: each for each in self.policies.values()}

    def evaluator(self, name: str) -> Evaluator | None:
        """Return the evaluator of a policy by any of its names; None if the policy does not load."""
        with suppress(Invalid):
            return self._by_policy[self.build.enforced_policy(name)] if self.build else self.policies[name]
        return None

    def _chain_accesses(self, build: Build, names: Iterable[str]) -> Iterator[ToolAccess]:
        for name in names:
            try:
                yield from accesses_of(build, name)
            except Invalid:  # We cannot tell what this chain's tools refuse.
                yield ToolAccess()

    def accesses(self, name: str) -> tuple[ToolAccess, ...]:
        """Return the tools and settings that a policy may run with: an agent's own, or for an envelope any chain's."""
        build = self.build
        if build is None:
            return (ToolAccess(),)
        agent = name if name in build.agents and name not in build.envelopes else ""
        if agent not in self._accesses:
            chains = [agent] if agent else {**build.agents, **build.inputs.hand_written_chains}
            found = [*([] if agent else [root_access(build)]), *self._chain_accesses(build, chains)]
            self._accesses[agent] = tuple({each.identity: each for each in found}.values())
        return self._accesses[agent]

    def restates_shipped(self, entry: Stated[str]) -> bool:
        """Return whether an allowlist entry only repeats one of the shipped list that it replaces."""
        name = entry.origin.envelope
        if self.shipped or self.build is None or name not in self.build.envelopes:
            return False
        if name not in self._restatable:
            shipped = self.build.defaults.envelopes
            grants = [g for n in self.build.envelopes[name].lineage if n in shipped for _, g in shipped[n].grants()]
            lists = [g.prefix_allowlist for g in grants if isinstance(g, ShellGrant)]
            self._restatable[name] = {each.value for entries in lists for each in entries}
        return entry.value in self._restatable[name]

    def is_sandboxed(self, name: str) -> bool:
        """Return whether the policy's commands run in a sandbox."""
        return self.build is not None and self.build.sandbox(name) is not None

    def is_read_only_sandbox(self, name: str) -> bool:
        """Return whether the policy's commands run in a sandbox that keeps them from writing to the workspace."""
        lineage = self.build.lineage(name) if self.build and self.is_sandboxed(name) else ()
        files = self.build.envelopes[lineage[0]].envelope.files if self.build and lineage else None
        return bool(files and files.write and files.write.grant.value == "deny")

    @cached_property
    def _uses(self) -> list[Use]:
        return [
            Use(name, evaluator, number, rule, condition)
            for name, evaluator in self.policies.items()
            for number, rule in enumerate(evaluator.policy.rules)
            if rule.when and self.concerns(rule.origin)
            for condition in rule.when
        ]

    @cached_property
    def _written(self) -> list[Use]:
        first: dict[Origin, Use] = {}
        for use in self._uses:
            first.setdefault(use.origin, use)
        return list(first.values())

    @cached_property
    def written_rules(self) -> list[tuple[Rule, Origin]]:
        """One rule for each place in the user's files that produces rules."""
        first: dict[Origin, Rule] = {}
        for evaluator in self.policies.values():
            for rule in evaluator.policy.rules:
                if rule.origin and self.concerns(rule.origin):
                    first.setdefault(rule.origin, rule)
        return [(rule, origin) for origin, rule in first.items()]

    def use(self, name: str, number: int, condition: Condition) -> Use:
        return Use(name, self.policies[name], number, self.policies[name].policy.rules[number], condition)

    def uses(self, *ops: str) -> Iterator[Use]:
        """Yield each condition with one of these operators, in every policy that inherits it."""
        return (use for use in self._uses if use.condition.op in ops)

    def written(self, *ops: str) -> Iterator[Use]:
        """Yield each condition with one of these operators once, however many policies inherit it."""
        return (use for use in self._written if use.condition.op in ops)

    def loosened_calls(self, old: Policy, new: Policy) -> list[Call]:
        """Return examples of the calls that the new policy treats more loosely. Equal pairs are compared only once."""
        from contenox_render.diff.rules import compare_rules

        if (key := (old.rules, old.default_action, new.rules, new.default_action)) not in self._differences:
            changes = compare_rules(old, new, self.solver, only_wider=True)
            self._differences[key] = [each.call for each in changes if each.call]
        return self._differences[key]

    def example(self, tool: Tool, holding: Conditions, unmatched: Iterable[Conditions]) -> Call | None:
        """Find a call that meets `holding` and none of `unmatched`. None also if the solver cannot tell."""
        with suppress(Undecided):
            if (args := self.solver.find(tool, holding, unmatched, Budget())) is not None:
                return Call(tool[0].replace(ANY, "any_toolset"), tool[1].replace(ANY, "any_tool"), args)
        return None


def chosen_entries(subject: Subject, uses: Iterable[Use]) -> Iterator[tuple[Use, Stated[str]]]:
    """Yield the allowlist entries that the user chose, leaving out those that restate the shipped list."""
    for use in uses:
        for entry in use.entries if use.rule.action == "allow" else ():
            if entry.value.split() and not subject.restates_shipped(entry):
                yield use, entry


def allowed_entries(subject: Subject) -> Iterator[tuple[Use, Stated[str]]]:
    """Yield each allowlist entry that the user chose, once."""
    return chosen_entries(subject, subject.written("command_prefix_allowlist"))


class ReadDeny(NamedTuple):
    """A path that a rule denies reading."""

    glob: str
    """As it was meant, if it is miswritten, so that correcting it later brings no new finding."""
    origin: Origin
    use: Use


def _as_meant(glob: str, origin: Origin) -> str | None:
    """A user who accepts that a glob seems dead means it as it is written."""
    is_dead = glob_fault(glob) and unsilenced([warning("never-matches", origin, "")])
    return meant_glob(glob, anchor=True) if is_dead else without_dead_patterns(glob)


def read_denies(subject: Subject) -> dict[Policy, list[ReadDeny]]:
    """Return, for each policy, the paths that the user chose to deny reading. A restated shipped glob is not one."""
    build = subject.build
    shipped = shipped_globs(build.defaults, "read") if build and not subject.shipped else ()
    found: dict[Policy, list[ReadDeny]] = {}
    for use in subject.uses("glob"):
        (key, _, glob), rule = use.condition, use.rule
        if rule.action != "deny" or key != "path" or len(rule.when) > 1 or not rule.covers(*READ_TOOLS[0]):
            continue
        if glob not in shipped and (meant := _as_meant(glob, use.origin)):
            found.setdefault(use.evaluator.policy, []).append(ReadDeny(meant, use.origin, use))
    return found
