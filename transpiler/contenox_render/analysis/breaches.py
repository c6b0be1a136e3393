"""Trying one test, or proving one invariant, against one policy's rules."""

from typing import NamedTuple

from contenox_render.analysis.reach.routes import Route
from contenox_render.analysis.reach.spellings import in_any_case
from contenox_render.analysis.solver.budget import Budget, Undecided
from contenox_render.analysis.solver.outcomes import contenders
from contenox_render.analysis.solver.solver import Conditions, Solver
from contenox_render.analysis.solver.tool_classes import general_tools
from contenox_render.model.origin import Origin
from contenox_render.model.policy import PERMISSIVENESS, Call, Condition, is_wider, pattern_tool
from contenox_render.model.policy_tests import Invariant, PolicyTest, forms
from contenox_render.targets.contenox.engine.calls import AXIS_TOOLS, parse_tool, short_form_calls
from contenox_render.targets.contenox.engine.evaluator import ANY, Decision, Evaluator
from contenox_render.targets.contenox.engine.glob import glob_matches
from contenox_render.targets.contenox.tools import built_in_tools, is_gated


class Breach(NamedTuple):
    """A call that breaks an entry; or, with `doubt`, one that may."""

    call: Call
    decision: Decision
    origin: Origin | None
    doubt: str = ""
    route: Route | None = None
    gated: bool = True
    """False when the runtime never puts the call to the policy."""


def _ungated(call: Call) -> Breach:
    return Breach(call, Decision("allow", None, True), None, gated=False)


def try_test(test: PolicyTest, evaluator: Evaluator) -> Breach | None:
    ((form, text),) = forms(test).items()
    for call in [Call(*parse_tool(text), test.args or {})] if form == "call" else short_form_calls(form, text):
        if test.expect != "allow" and not is_gated(call.tools):
            return _ungated(call)
        decision = evaluator.decide(call)
        if not decision.certain:
            return Breach(call, decision, evaluator.origin(decision), "the call cannot be read reliably")
        if decision.action != test.expect:
            return Breach(call, decision, evaluator.origin(decision))
    return None


def ungated_breach(invariant: Invariant) -> Breach | None:
    """For an invariant whose pattern takes in a tool that no policy can stop."""
    if invariant.call is None or invariant.at_most == "allow":
        return None
    toolset, name = pattern_tool(invariant.call)
    if not is_gated(toolset) and name != ANY:
        return _ungated(Call(toolset, name, {}))
    free = [tool for tool in built_in_tools() if not is_gated(tool[0]) and toolset in (ANY, tool[0])]
    free.sort(key=lambda tool: "starts-agent" not in built_in_tools()[tool].effects)
    return next((_ungated(Call(*tool, {})) for tool in free if name in (ANY, tool[1])), None)


def _scopes(invariant: Invariant) -> list[Conditions]:
    glob = invariant.read or invariant.write
    if glob is None:
        return [()]
    return [(Condition("path", "glob", each),) for each in (in_any_case(glob) if invariant.ignore_case else (glob,))]


def _is_in_scope(invariant: Invariant, call: Call) -> bool:
    """The globs for every letter case take in some other paths too."""
    glob = invariant.read or invariant.write or ""
    return not invariant.ignore_case or glob_matches(glob.lower(), str(call.args["path"]).lower())


def try_invariant(invariant: Invariant, evaluator: Evaluator, solver: Solver) -> Breach | None:
    """Over the tools of its axis or its pattern."""
    ((form, text),) = forms(invariant).items()
    if pattern_tool(text) != (ANY, ANY) and (breach := ungated_breach(invariant)):
        return breach
    tools = general_tools(evaluator, within=pattern_tool(text)) if form == "call" else AXIS_TOOLS[form]
    too_loose = [action for action in PERMISSIVENESS if is_wider(action, invariant.at_most)]
    budget, doubtful = Budget(), None
    for tool, scope in ((tool, scope) for tool in tools for scope in _scopes(invariant)):
        # From the end, as the broadest rule gives the plainest example.
        for (number, rule), earlier in reversed(list(contenders(evaluator, tool, scope, too_loose))):
            try:
                args = solver.find(tool, scope + rule.when, earlier, budget)
                if args is None:
                    continue
                if _is_in_scope(invariant, call := Call(*tool, args)):
                    return Breach(call, evaluator.decide(call), rule.origin)
                doubt = "it cannot be proved for every letter case"
            except Undecided as undecided:
                doubt = str(undecided)
            doubtful = Breach(Call(*tool, {}), Decision(rule.action, number, False), rule.origin, doubt)
    return doubtful


def route_breach(route: Route, evaluator: Evaluator) -> Breach:
    if route.call:
        return Breach(route.call, evaluator.decide(route.call), route.origin, route=route)
    decision = Decision("approve" if route.action == "approve" else "allow", None, False)
    return Breach(Call(*route.tool, {}), decision, route.origin, route.doubt, route)
