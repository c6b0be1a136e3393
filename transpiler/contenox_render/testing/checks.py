"""Check one entry against one policy's rules: try a test's call, or search for a call that refutes an invariant."""

from typing import NamedTuple

from contenox_render.engine.calls import AXIS_TOOLS, call_in_words, parse_tool, short_form_calls
from contenox_render.engine.evaluator import ANY, Decision, Evaluator
from contenox_render.engine.glob import glob_matches
from contenox_render.model.diagnostic import Related
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PARTICIPLES, PERMISSIVENESS, Call, Condition, Policy, is_wider, pattern_tool
from contenox_render.model.policy_tests import Invariant, PolicyTest, forms
from contenox_render.reach.spellings import in_any_case
from contenox_render.runtimes.contenox.tools import built_in_tools, is_gated
from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.requests import Request, request_for_call
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.rulebook import contenders
from contenox_render.solver.solver import Conditions, Solver
from contenox_render.solver.tool_classes import general_tools

_IN_A_HOOK = "a hook reads calls in its own way: change the rule, or test only contenox with --in contenox"
CANNOT_TELL = Decision("allow", None, False)


class Breach(NamedTuple):
    """Why a test or an invariant does not hold, or cannot be proved."""

    what: str
    """A clause that follows "expected deny, but"."""
    call: Call | None = None
    decision: Decision = CANNOT_TELL
    cause: Related | None = None
    """The line of the configuration that is responsible."""
    help: str = ""
    doubt: str = ""
    """Set when the entry could be neither proved nor refuted."""
    gated: bool = True
    """False when the runtime never puts the call to the policy."""


def decided_call(call: Call, decision: Decision, origin: Origin | None, doubt: str = "") -> Breach:
    """Return the breach for a call that the rules decide in the wrong way or, with `doubt`, may."""
    what = f"{call_in_words(call)} is {PARTICIPLES[decision.action]}"
    why = "no rule matches, so default_action decides" if decision.rule is None else "this rule decides"
    cause = Related(origin, why) if origin else None
    return Breach(f"cannot tell whether {what}: {doubt}" if doubt else what, call, decision, cause, doubt=doubt)


def _ungated(call: Call) -> Breach:
    what = f"{call_in_words(call)} is never put to the policy: contenox lets every {call.tools} call through"
    help = "remove this entry; only disallowedTools in an agent's declaration takes such a tool away"
    return Breach(what, call, Decision("allow", None, True), help=help, gated=False)


def _calls(test: PolicyTest) -> list[Call]:
    ((form, text),) = forms(test).items()
    return [Call(*parse_tool(text), test.args or {})] if form == "call" else short_form_calls(form, text)


def hook_requests(test: PolicyTest) -> list[tuple[Call, Request]]:
    """Return the test's calls as a hook gets them. There are none for a tool that only contenox has."""
    pairs = ((call, Request("run", test.run) if test.run else request_for_call(call)) for call in _calls(test))
    return [(call, request) for call, request in pairs if request]


def try_in_hook(test: PolicyTest, judge: Judge, policy: Policy) -> Breach | None:
    """Decide the test's call as a runtime's hook does."""
    for call, request in hook_requests(test):
        if (ruling := judge.decide(request)) and ruling.action != test.expect:
            origin = None if ruling.rule is None else policy.rules[ruling.rule].origin
            what = f"{call_in_words(call)} is {PARTICIPLES[ruling.action]}"
            cause = Related(origin, "this rule decides") if origin else None
            what, decision = what if cause else f"{what}: {ruling.why}", Decision(ruling.action, ruling.rule, True)
            return Breach(what, call, decision, cause, _IN_A_HOOK)
    return None


def try_test(test: PolicyTest, evaluator: Evaluator) -> Breach | None:
    """Decide the test's call as contenox does."""
    for call in _calls(test):
        if test.expect != "allow" and not is_gated(call.tools):
            return _ungated(call)
        decision = evaluator.decide(call)
        if not decision.certain:
            return decided_call(call, decision, evaluator.origin(decision), "the call cannot be read reliably")
        if decision.action != test.expect:
            return decided_call(call, decision, evaluator.origin(decision))
    return None


def ungated_breach(invariant: Invariant) -> Breach | None:
    """Return a breach if the invariant's `call` pattern includes a tool that no policy can stop."""
    if invariant.call is None or invariant.at_most == "allow":
        return None
    toolset, name = pattern_tool(invariant.call)
    if not is_gated(toolset) and name != ANY:
        return _ungated(Call(toolset, name, {}))
    free = [tool for tool in built_in_tools() if not is_gated(tool[0]) and toolset in (ANY, tool[0])]
    free.sort(key=lambda tool: "starts-agent" not in built_in_tools()[tool].effects)
    return next((_ungated(Call(*tool, {})) for tool in free if name in (ANY, tool[1])), None)


def _scopes(glob: str | None, ignore_case: bool) -> list[Conditions]:
    if glob is None:
        return [()]
    return [(Condition("path", "glob", each),) for each in (in_any_case(glob) if ignore_case else (glob,))]


def try_invariant(invariant: Invariant, evaluator: Evaluator, solver: Solver, ignore_case: bool) -> Breach | None:
    """Prove or refute an invariant over the tools that it names: those of a file axis, or of a `call` pattern."""
    ((form, text),) = forms(invariant).items()
    if pattern_tool(text) != (ANY, ANY) and (breach := ungated_breach(invariant)):
        return breach
    glob = invariant.read or invariant.write
    tools = AXIS_TOOLS[form] if glob else general_tools(evaluator, within=pattern_tool(text))
    too_loose = [action for action in PERMISSIVENESS if is_wider(action, invariant.limit)]
    budget, doubtful = Budget(), None
    for tool, scope in ((tool, scope) for tool in tools for scope in _scopes(glob, ignore_case)):
        # From the end, as the broadest rule gives the plainest example.
        for (number, rule), earlier in reversed(list(contenders(evaluator, tool, scope, too_loose))):
            try:
                args = solver.find(tool, scope + rule.when, earlier, budget)
                if args is None:
                    continue
                # The globs for every letter case match some other paths too.
                if not (glob and ignore_case) or glob_matches(glob.lower(), str(args["path"]).lower()):
                    call = Call(*tool, args)
                    return decided_call(call, evaluator.decide(call), rule.origin)
                doubt = "it cannot be proved for every letter case"
            except Undecided as undecided:
                doubt = str(undecided)
            doubtful = decided_call(Call(*tool, {}), Decision(rule.action, number, False), rule.origin, doubt)
    return doubtful
