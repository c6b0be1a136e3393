"""Changes to what an agent's chain hands it: toolsets, hidden tools, `tools_policies` and budgets."""

from collections.abc import Collection, Iterator

from contenox_render.analysis.diff.chain_parts import Chain, Document, Task, take_apart
from contenox_render.analysis.diff.change import (
    NOT_COMPARED,
    Change,
    differing_keys,
    edited,
    limit_direction,
    looser_if,
    verdict,
)
from contenox_render.analysis.diff.tool_settings import compare_settings, is_number
from contenox_render.resolve.tools import has_toolset


def _hides_more(task: Task, than: Task) -> bool:
    """An entry is `toolset.tool` or a bare tool's name, matched exactly."""

    def is_offered(entry: str) -> bool:
        toolset, dot, tool = entry.partition(".")
        if "*" in entry or entry in than.hidden:
            return False
        return has_toolset(than.toolsets, toolset) and tool not in than.hidden if dot else bool(than.toolsets)

    return any(map(is_offered, task.hidden))


def _tools(old: Task, new: Task) -> Iterator[Change]:
    names = {name.removeprefix("!") for name in (*old.toolsets, *new.toolsets)} | {*old.settings, *new.settings}
    if changed := {
        has_toolset(new.toolsets, name)
        for name in names
        if has_toolset(old.toolsets, name) != has_toolset(new.toolsets, name)
    }:
        yield Change(looser_if(True in changed), list(old.toolsets), list(new.toolsets), setting="toolsets")
    for name in sorted(names):
        if has_toolset(old.toolsets, name) and has_toolset(new.toolsets, name):
            yield from compare_settings(name, old.settings.get(name, {}), new.settings.get(name, {}))
    if (shows_more := _hides_more(old, new)) or _hides_more(new, old):
        yield Change(looser_if(shows_more), sorted(old.hidden), sorted(new.hidden), setting="hide_tools")


def _budget(key: str, old: str, new: str) -> Iterator[Change]:
    """Zero stands for no limit."""
    if old == new:
        return
    if is_number(old) and is_number(new):
        if int(old) != int(new):
            direction = limit_direction(int(old), int(new))
            yield Change(direction, int(old) or None, int(new) or None, setting=f"chain.{key}")
    elif "0" in (old, new):
        before, after = (None if each == "0" else each for each in (old, new))
        yield Change(looser_if(after is None), before, after, setting=f"chain.{key}")
    else:
        yield Change("unknown", old, new, setting=f"chain.{key}", reason="the runtime fills in a macro's value")


def _rest(old: Document, new: Document) -> Iterator[Change]:
    for key in differing_keys(old, new):
        yield edited("unknown", f"chain.{key}", key in old, key in new, NOT_COMPARED)


def _task(old: Task, new: Task) -> Iterator[Change]:
    yield from _tools(old, new)
    for key in differing_keys(old.budgets, new.budgets):
        # A task that has no loop needs no count of rounds. Whether it has one is judged for the whole chain.
        if key in new.budgets or key == "max_tokens":
            yield from _budget(key, old.budgets.get(key, "0"), new.budgets.get(key, "0"))
    if old.retries != new.retries:
        yield Change(looser_if(new.retries > old.retries), old.retries, new.retries, setting="chain.retry_on_failure")
    if old.handler != new.handler:
        yield Change("unknown", old.handler, new.handler, setting="chain.handler", reason=NOT_COMPARED)
    yield from _rest(old.rest, new.rest)


def _beyond(task: Task, others: Collection[Task]) -> list[Change]:
    """What a task that only one side has can do, and the nearest of the other side's cannot."""
    alike = [other for other in others if other.handler == task.handler]
    if task.has_known_handler and (not alike or not task.toolsets):
        # The same tools, under another handler, are the same tools.
        alike += [other._replace(handler=task.handler, budgets=task.budgets) for other in (Task(), *others)]
    found = [[each for each in _task(other, task) if each.direction != "narrower"] for other in alike or [Task()]]
    return min(found, key=len)


def _flow(old: Chain, new: Chain) -> Iterator[Change]:
    was, now = ({name: (task.leads_to, task.counted) for name, task in chain.tasks.items()} for chain in (old, new))
    if was != now and new.loops_are_counted:
        yield edited("same" if old.loops_are_counted else "narrower", "chain.tasks", True, True)
    elif was != now:
        yield edited("unknown", "chain.tasks", True, True, "they form a loop with no count of its rounds")


def compare_chains(old_document: Document, new_document: Document) -> list[Change]:
    old, new = take_apart(old_document), take_apart(new_document)
    changes = [*_budget("token_limit", old.token_limit, new.token_limit), *_rest(old.rest, new.rest), *_flow(old, new)]
    for name in differing_keys(old.tasks, new.tasks):
        if name not in old.tasks:
            changes += _beyond(new.tasks[name], old.tasks.values())
        elif name in new.tasks:
            changes += _task(old.tasks[name], new.tasks[name])
        elif verdict(_beyond(old.tasks[name], new.tasks.values())) != "equivalent":
            changes.append(edited("narrower", f"task {name[1:]}", True, False))
    if old.tasks.keys() == new.tasks.keys():
        changes += [edited("same", word, True, True) for word in sorted(differing_keys(old.harmless, new.harmless))]
    return list({change.identity: change for change in changes}.values())
