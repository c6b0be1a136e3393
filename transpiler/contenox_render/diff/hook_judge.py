"""Find what gets wider only under our hook, whose judge gives a policy more meanings than contenox does.

The judge obeys the user's own `_allowed_commands` under any policy, applies a deny or an ask behind `sudo` and in any
letter case, and denies where a policy that never asks would have to ask. So an edit that makes no difference in
contenox can make one there. Each example is confirmed by that judge.
"""

import shlex
from collections.abc import Iterable, Iterator, Sequence

from attrs import evolve

from contenox_render.diff.change import Change, ListEdit, edited, list_changes
from contenox_render.diff.rules import compare_rules
from contenox_render.engine.calls import short_form_calls
from contenox_render.engine.evaluator import Evaluator
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.policy import SHELL_OPERATORS, Action, Call, Policy, is_wider, list_entries, tool_name
from contenox_render.model.text import mask_secrets
from contenox_render.project import Project
from contenox_render.resolve.tools import Toolbox
from contenox_render.runtimes.by_name import Runtime
from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.policy import hook_policy
from contenox_render.runtimes.hooks.requests import JUDGED_AS, Request, adapter_of, request_for_call
from contenox_render.shell import wrappers
from contenox_render.solver.solver import Solver

_COMMANDS = "tools_policies.local_shell."


class Hooked:
    """One side: a policy as the hook of one runtime holds it."""

    def __init__(self, project: Project, name: str, runtime: Runtime) -> None:
        self.runtime, self.held = runtime, hook_policy(project, name)
        self.policy = project.build().enforced_policy(name)
        self.evaluator = Evaluator(self.policy)
        self.judge = Judge(self.held, adapter_of(runtime.name).TRAITS, files=())

    def decide(self, call: Call) -> Action | None:
        request = request_for_call(call)
        ruling = self.judge.decide(request) if request else None
        return ruling.action if ruling else None

    def offers(self, toolset: str, tool: str) -> bool:
        boxes = self.held.toolboxes
        return boxes is None or any(Toolbox(names, hidden, None).offers(toolset, tool) for names, hidden in boxes.value)

    @property
    def listed_commands(self) -> list[str]:
        """The commands that some shell rule lets through, asked or not."""
        rules = (rule for _, rule in self.evaluator.reachable(*SHELL_TOOL) if rule.action != "deny")
        lists = (each.value for rule in rules for each in rule.when if each.op in SHELL_OPERATORS)
        return [entry for value in lists for entry in list_entries(value)]


def _first_wider(calls: Iterable[Call], old: Hooked, new: Hooked) -> Change | None:
    for call in calls:
        was, now = old.decide(call), new.decide(call)
        if was and now and is_wider(now, was):
            return Change("wider", was, now, call)
    return None


def _calls(form: str, texts: Iterable[str]) -> Iterator[Call]:
    return (short_form_calls(form, text)[0] for text in texts)


def _own_commands(old: Hooked, new: Hooked) -> Iterator[Change]:
    was, now = old.held.allowed_commands, new.held.allowed_commands
    if was and now:
        yield from list_changes(_COMMANDS + was.key, was.value, now.value, adding_widens=True)
    elif was:
        reason = "the hook obeys only a list that you wrote, so it no longer limits the programs"
        yield Change("wider", list(map(mask_secrets, was.value)), None, setting=_COMMANDS + was.key, reason=reason)
    if was := old.held.denied_commands:
        now = new.held.denied_commands
        yield from list_changes(_COMMANDS + was.key, was.value, now.value if now else (), adding_widens=False)


def _agents_tools(old: Hooked, new: Hooked) -> Iterator[Change]:
    boxes = (each for side in (old, new) if side.held.toolboxes for each in side.held.toolboxes.value)
    tools = [*JUDGED_AS.values(), ("*", "*")]
    for toolsets, hidden in boxes:
        tools += [(toolset.removeprefix("!"), "*") for toolset in toolsets]
        tools += [(toolset or "*", tool) for toolset, _, tool in (each.rpartition(".") for each in hidden)]
    for tool in dict.fromkeys(tools):
        if new.offers(*tool) and not old.offers(*tool):
            yield ListEdit(tool_name(tool), True, "the agent's tools").change("wider")


def _starts_asking(old: Hooked, new: Hooked) -> Iterator[Change]:
    if old.held.never_asks and not new.held.never_asks:
        reason = "the policy used to never ask, so the hook denied what it now asks about"
        lines = (f"cd / && {command}" for command in ("pwd", *new.listed_commands[:3]))
        calls = (*_calls("read", ["/etc/hosts"]), *_calls("write", [".contenox/agents.toml"]), *_calls("run", lines))
        change = _first_wider(calls, old, new) or edited("unknown", "never asking", True, False)
        asking = (rule.origin for rule in new.policy.rules if rule.action == "approve")
        yield change._replace(reason=reason, new_origin=next(asking, new.policy.default_origin))


def _only_named(policy: Policy) -> Policy:
    """Return a policy that stops only the calls that one of this policy's rules names by their arguments."""
    rules = (
        evolve(rule, action=rule.action if rule.when else "allow", timeout_s=0, on_timeout="") for rule in policy.rules
    )
    return Policy(rules=tuple(rules), default_action="allow")


def _launchers(side: Hooked) -> list[str]:
    """Return the starts of the lines in which a listed command runs another one."""
    found = []
    for command in side.listed_commands:
        program = command.split()[0]
        if program in wrappers.LAUNCHING_WORDS or wrappers.runs_a_command(program):
            found += [f"{command} {word}" for word in ("", *wrappers.LAUNCHING_WORDS.get(program, ("-c", "x")))]
    return found


def _other_ways(call: Call, stopped_by: Action, new: Hooked) -> tuple[list[Call], bool]:
    """Return other calls that the judge stops for the same rule, and whether those are all that can get through."""
    request = request_for_call(call)
    if request and request.kind == "run":
        line, launchers, listed = request.target, _launchers(new), new.listed_commands[:1]
        wrapping = (f"{line} {operand} {command}" for operand in ("", "5") for command in listed)
        lines = (*(f"{start} {line}" for start in launchers), *(f"{start} {shlex.quote(line)}" for start in launchers))
        return list(_calls("run", (*lines, *wrapping, f"{line} ."))), not launchers
    path = call.args.get("path")
    rules = [rule for _, rule in new.evaluator.reachable(call.tools, call.tool)]
    actions = [rule.action for rule in rules] + [new.policy.default_action] * (not rules or bool(rules[-1].when))
    if not (request and isinstance(path, str) and any(is_wider(each, stopped_by) for each in actions)):
        return [], True
    spellings = (path.upper(), path.lower(), path.removeprefix(f"{new.held.workspace}/"))
    return [call._replace(args={**call.args, "path": each}) for each in spellings], False


def _lost_names(old: Hooked, new: Hooked, solver: Solver, known: Sequence[Change]) -> Iterator[Change]:
    """Yield the effect of each deny or ask that went, where contenox still stops the call by a grant or a default."""
    told = {each.edit[:2] for each in known if each.edit and each.direction == "wider"}
    for change in compare_rules(
        _only_named(old.policy), _only_named(new.policy), solver, each_entry=True, only_wider=True
    ):
        call = change.call
        if change.direction != "wider" or call is None or (change.edit and change.edit[:2] in told):
            continue
        was = old.evaluator.decide(call).action
        if is_wider(new.evaluator.decide(call).action, was):
            continue
        calls, are_all = _other_ways(call, was, new)
        reason = "the hook applied that rule in any letter case, and behind programs such as sudo"
        if found := _first_wider(calls, old, new):
            yield change._replace(before=found.before, after=found.after, call=found.call, reason=reason)
        elif not are_all:
            edit = change.edit or ListEdit(tool_name((call.tools, call.tool)), False, "rules")
            yield edit.change("unknown", change.old_origin, change.new_origin)._replace(reason=reason)


def _unnamed_helpers(old: Hooked, new: Hooked) -> Iterator[Change]:
    """Yield each helper tool, such as Agent, that was stopped and now gets no answer because no rule names it."""
    for tool in adapter_of(new.runtime.name).HELPER_TOOLS:
        call = Call(new.runtime.name, tool, {})
        request = Request("other", tool_name(call[:2]), if_named=True)
        was = old.judge.decide(request)
        if (
            was
            and was.action != "allow"
            and not new.judge.decide(request)
            and new.evaluator.decide(call).action != "allow"
        ):
            reason = "the hook leaves this tool alone unless a rule names it"
            origin = old.evaluator.origin(old.evaluator.decide(call))
            yield Change("wider", was.action, "allow", call, old_origin=origin, reason=reason)


def compare_hooked(old: Hooked, new: Hooked, solver: Solver, known: Sequence[Change]) -> list[Change]:
    """Return what is or may be wider under the hook, and is not among the `known` changes."""
    has_more_tools = any(each.setting in ("toolsets", "hide_tools") and each.direction == "wider" for each in known)
    changes = (
        *_own_commands(old, new),
        *(() if has_more_tools else _agents_tools(old, new)),
        *_starts_asking(old, new),
        *_lost_names(old, new, solver, known),
        *_unnamed_helpers(old, new),
    )
    told = {each.identity for each in known}
    fresh = (each for each in changes if each.direction != "narrower" and each.identity not in told)
    return [each._replace(only_in=new.runtime.name) for each in fresh]
