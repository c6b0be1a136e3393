"""Explain what happens to a call: the policy's answer, and what contenox does around it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from contenox_render.emit.build import Build
from contenox_render.engine.calls import call_document
from contenox_render.engine.conditions import Arguments
from contenox_render.engine.evaluator import Decision, Evaluator
from contenox_render.engine.near_misses import near_misses
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import PARTICIPLES, PERMISSIVENESS, Action, Call, Rule
from contenox_render.model.text import mask_secrets
from contenox_render.project import Project, is_path
from contenox_render.report import Document, origin_document
from contenox_render.runtimes.contenox.lookup import resolve_installed_name
from contenox_render.runtimes.contenox.tool_access import ToolAccess, accesses_of, root_access
from contenox_render.runtimes.contenox.tool_checks import refusal
from contenox_render.runtimes.contenox.tools import built_in_toolsets, is_gated


class Refusal(NamedTuple):
    """A setting under `tools_policies` by which the tool itself turns the call down."""

    key: str
    origin: Origin | None
    """None when no file sets it."""


class MissedRule(NamedTuple):
    number: int
    rule: Rule
    reason: str


class Answer(NamedTuple):
    call: Call
    decision: Decision
    rule: Rule | None
    origin: Origin | None
    gated: bool
    refusal: Refusal | None
    depends_on_trusted_binaries: bool
    other_reading: Action | None
    """Only where it differs."""
    near_misses: list[MissedRule]
    notes: list[str]

    def to_json(self) -> Document:
        return {
            "call": call_document(self.call),
            **self.decision._asdict(),
            "gated": self.gated,
            "refused_by": self.refusal.key if self.refusal else None,
            "source": origin_document(self.origin),
            "timeout_s": self.rule.timeout_s or None if self.rule else None,
            "on_timeout": self.rule.on_timeout or None if self.rule else None,
            "depends_on_trusted_binaries": self.depends_on_trusted_binaries,
            "other_reading": self.other_reading,
            "near_misses": [{"rule": miss.number, "reason": miss.reason} for miss in self.near_misses],
            "notes": self.notes,
        }


class ExplainReport(NamedTuple):
    policy: str
    answers: list[Answer]
    shadowed_by: str | None

    def to_json(self) -> Document:
        """Return the report, led by its loosest answer. That counts as refused only if each one as loose is."""
        loosest = max(self.answers, key=lambda answer: PERMISSIVENESS[answer.decision.action])
        is_refused = all(each.refusal for each in self.answers if each.decision.action == loosest.decision.action)
        return {
            "policy": self.policy,
            **loosest.decision._asdict(),
            "gated": all(answer.gated for answer in self.answers),
            "refused_by": loosest.refusal.key if loosest.refusal and is_refused else None,
            "shadowed_by": self.shadowed_by,
            "answers": [answer.to_json() for answer in self.answers],
        }


def _accesses(project: Project, name: str) -> list[ToolAccess]:
    """Return the tools and settings that go with a policy. contenox renders chains itself, so its reading holds."""
    runtime = project.build("runtime")
    if name in runtime.envelopes:
        return [root_access(runtime)]
    return accesses_of(runtime if name in runtime.agents else project.build(), name)


class Explainer:
    """Answers for one policy. A policy file stands alone: it has no other reading and no `tools_policies`."""

    def __init__(self, project: Project, policy: str) -> None:
        policy = resolve_installed_name(project, policy)
        self.name, self._reading = policy, project.reading
        self.shadow: Source | None = None
        self._other: Evaluator | None = None
        self._accesses: list[ToolAccess] | None = None
        self._workspace: str | None = None
        self._settling: dict[int | None, bool] = {}
        if is_path(policy):
            self._evaluator = Evaluator(project.policy_file(policy))
        else:
            self._load_named(project, project.build(), project.other_build())

    def _load_named(self, project: Project, build: Build, other: Build) -> None:
        name = self.name = build.find(self.name, hand_written=True)
        self._evaluator = Evaluator(build.enforced_policy(name))
        self._other = Evaluator(other.enforced_policy(name)) if name in other.enforced_names else None
        self.shadow = build.inputs.hand_written.get(name) if name in build.names else None
        self._accesses, self._workspace = _accesses(project, name), project.places.workspace

    def _offering(self, call: Call) -> list[ToolAccess]:
        return [access for access in self._accesses or () if access.offers((call.tools, call.tool))]

    def _refusal(self, call: Call) -> Refusal | None:
        """Return the setting by which the tool refuses a call, if every task that has the tool does."""
        found = None
        for access in reversed(self._offering(call)):
            if (key := refusal(access, call, self._workspace)) is None:
                return None
            stated = access.stated(call.tools, key)
            found = Refusal(key, stated.origin if stated else None)
        return found

    def _settles_both(self, other: Evaluator, number: int | None) -> bool:
        """Whether the other reading has this rule too, and ahead of it only rules that the call has just passed."""
        if number not in self._settling:
            ours, theirs = self._evaluator.policy, other.policy
            passed = set(ours.rules[:number])
            first = next((rule for rule in theirs.rules if rule not in passed), None)
            same_default = first is None and ours.default_action == theirs.default_action
            self._settling[number] = same_default if number is None else first == ours.rules[number]
        return self._settling[number]

    def _other_action(self, call: Call, decision: Decision) -> Action | None:
        if self._other is None or (decision.certain and self._settles_both(self._other, decision.rule)):
            return None
        action = self._other.decide(call).action
        return None if action == decision.action else action

    def _notes(self, call: Call, decision: Decision) -> Iterator[str]:
        if not decision.certain:
            doubt = Arguments(call.args).shell.doubt or "URL parsers disagree on such a URL"
            yield f"cannot tell for sure, so this is a best guess: {doubt}"
        if other := self._other_action(call, decision):
            when = "without --as-runtime" if self._reading == "runtime" else "if the runtime renders the files itself"
            yield f"the answer differs {when}: this is {PARTICIPLES[other]} ({other}); `contenox-render lint` shows why"
        if self._evaluator.depends_on_trusted_binaries(decision):
            yield "this allow depends on trusted_binaries: the runtime first checks the program on its own host"
        if self._accesses is not None and not self._offering(call):
            yield "the agent's chain does not give it this tool, so it would not make this call"
        built_in = built_in_toolsets().get(call.tools)
        if built_in and call.tool not in built_in.tools:
            yield mask_secrets(f"the runtime's {call.tools} has no tool {call.tool}")

    def answer(self, call: Call) -> Answer:
        """Decide one call, with the rule, the near misses and the notes."""
        evaluator = self._evaluator
        decision = evaluator.decide(call)
        misses = near_misses(evaluator, call, decision)
        return Answer(
            call=call,
            decision=decision,
            rule=evaluator.rule(decision),
            origin=evaluator.origin(decision),
            gated=is_gated(call.tools),
            refusal=self._refusal(call),
            depends_on_trusted_binaries=evaluator.depends_on_trusted_binaries(decision),
            other_reading=self._other_action(call, decision),
            near_misses=[MissedRule(number, evaluator.policy.rules[number], reason) for number, reason in misses],
            notes=list(self._notes(call, decision)),
        )

    def brief_answer(self, call: Call) -> Document:
        """Decide one call of a stream. The result has the decision, and other keys only where they apply."""
        evaluator = self._evaluator
        decision = evaluator.decide(call)
        answer = decision._asdict()
        if not is_gated(call.tools):
            answer["gated"] = False
        if refused := self._refusal(call):
            answer["refused_by"] = refused.key
        if evaluator.policy.trusted_binaries and evaluator.depends_on_trusted_binaries(decision):
            answer["depends_on_trusted_binaries"] = True
        if other := self._other_action(call, decision):
            answer["other_reading"] = other
        return answer


def explain(project: Project, policy: str, calls: Sequence[Call]) -> ExplainReport:
    """Explain at least one call under a policy, given by name or path. Nothing is executed."""
    explainer = Explainer(project, policy)
    shadow = explainer.shadow.label if explainer.shadow else None
    return ExplainReport(explainer.name, list(map(explainer.answer, calls)), shadow)
