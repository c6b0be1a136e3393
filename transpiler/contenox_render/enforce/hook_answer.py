"""Answer one hook event: judge it, log the decision, and confine a shell line where the runtime cannot."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.log import log_decision
from contenox_render.runtimes.hooks.requests import Adapter, Event, Request
from contenox_render.runtimes.hooks.rules import HookPolicy


class HookOptions(NamedTuple):
    """What the hook's command line says, and what else was worked out with the policy."""

    project: str
    """The folder that paths count from."""
    sandboxed: bool
    wrap_only: bool
    loading_options: Sequence[str]
    """Those, such as `--no-home`, that our `sandbox` command needs to load the same policy."""
    expected_sandbox: Any
    left_out_of_searches: Sequence[int]


def answer(adapter: Adapter, event: Event, policy: HookPolicy, options: HookOptions) -> str:
    """Return what the hook prints; nothing where it leaves the call to the runtime."""
    run = next((each for each in event.requests if each.kind == "run"), None)
    wrapped, why_not = None, ""
    if run and policy.has_sandbox and event.runtime.wraps_lines:
        run, wrapped = _unwrapped(run, policy, options)
        event = event._replace(requests=(run,))
    elif run and policy.has_sandbox and not options.sandboxed:
        why_not = adapter.why_sandbox_is_off(policy.workspace, policy.home, options.expected_sandbox)
    if options.wrap_only:
        return adapter.reply(None, "", wrapped) if wrapped else ""
    judge = Judge(
        policy,
        event.runtime,
        sandboxed=not why_not,
        why_not=why_not,
        project=options.project,
        left_out=options.left_out_of_searches,
    )
    ruling = judge.decide(*event.requests, cwd=event.cwd)
    if ruling is None:
        return ""
    log_decision(policy, event, ruling.action)
    reason = f"policy {policy.name}: {ruling.why}"
    # New arguments count only beside an allow. That is why an export wraps the line in a hook of its own first.
    if wrapped and ruling.action == "approve":
        reason += ". If you approve, it runs outside the sandbox"
    return adapter.reply(ruling.action, reason, wrapped if ruling.action == "allow" else None)


def _unwrapped(run: Request, policy: HookPolicy, options: HookOptions) -> tuple[Request, dict[str, object] | None]:
    """Return the request as the agent made it, and the arguments that would confine it if no earlier hook has."""
    import shlex

    from contenox_render.runtimes.sandbox.switch import wrap_line

    def wrap(line: str) -> str:
        return wrap_line(line, policy.name, policy.workspace, options.loading_options)

    if run.target.startswith(wrap("").removesuffix("''")):
        try:
            inner = shlex.split(run.target)[-1]
        except ValueError:
            inner = ""
        if inner.strip() and wrap(inner) == run.target:
            return run._replace(target=inner), None
    return run, {**run.arguments, "command": wrap(run.target)}
