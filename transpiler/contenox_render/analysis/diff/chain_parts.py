"""A chain, taken apart. Each key goes to what compares it, and one that nothing takes is left in `rest`."""

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from contenox_render.analysis.diff.tool_settings import Values, settings_in_force

Document = Mapping[str, Any]

_COUNTED = "edge_traversed_at_least"
_KNOWN_HANDLERS = ("chat_completion", "execute_tool_calls", "route", "noop")
# The keys that grant nothing, with the word that a report has for each.
_HARMLESS_IN_CHAIN = {"description": "description", "$schema": "format", "debug": "format"}
_HARMLESS_IN_TASK = {"description": "description", "system_instruction": "prompt", "input_var": "prompt"}
_HARMLESS_IN_CONFIG = {"model": "model", "provider": "model", "think": "model"}


class Task(NamedTuple):
    """Ids are without the chain's own, so that two agents can be compared."""

    handler: str = ""
    toolsets: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    settings: Mapping[str, Values] = {}
    budgets: Mapping[str, str] = {}
    retries: int = 0
    leads_to: tuple[str, ...] = ()
    counted: tuple[str, ...] = ()
    """The tasks that it hands over to only so many times."""
    rest: Document = {}  # noqa: RUF012

    @property
    def has_known_handler(self) -> bool:
        return self.handler in _KNOWN_HANDLERS


class Chain(NamedTuple):
    tasks: Mapping[str, Task]
    """Those that can be reached, the first one first."""
    token_limit: str
    rest: Document
    harmless: Mapping[str, list[object]]

    @property
    def loops_are_counted(self) -> bool:
        try:
            TopologicalSorter({name: set(t.leads_to) - set(t.counted) for name, t in self.tasks.items()}).prepare()
        except CycleError:
            return False
        return True


class _Reader:
    def __init__(self, chain_id: object) -> None:
        self.prefix = f"{chain_id}-"
        self.harmless: dict[str, list[object]] = {}

    def short(self, task_id: str) -> str:
        return task_id.removeprefix(self.prefix[:-1]) if task_id.startswith(self.prefix) else f"={task_id}"

    def rest(self, table: Document, harmless: Mapping[str, str], prefix: str = "") -> dict[str, Any]:
        """Go reads a zero value as it reads a key that is left out."""
        for key in filter(table.get, harmless):
            self.harmless.setdefault(harmless[key], []).append((key, table[key]))
        return {prefix + key: each for key, each in table.items() if each and key not in harmless and key[:2] != "//"}

    def rounds(self, task_id: str, branch: dict[str, Any], on_failure: object) -> tuple[str, str] | None:
        """The task that a branch counts the way to, and how often. It must leave the loop when the count is up."""
        source, _, target = str(branch.get("edge")).partition("->")
        if branch.get("operator") != _COUNTED or source != task_id or target in (branch.get("goto"), on_failure):
            return None
        return self.short(target), str(branch.get("when"))

    def task(self, written: Document) -> Task:
        task = dict(written)
        task_id, config = task.pop("id"), dict(task.pop("execute_config", None) or {})
        transition = dict(task.pop("transition", None) or {})
        branches = transition.pop("branches", None) or ()
        on_failure = transition.pop("on_failure", "")
        targets = (on_failure, *(branch.get("goto") for branch in branches))
        # A count that comes after another branch may never be looked at.
        rounds = self.rounds(task_id, branches[0], on_failure) if branches else None
        # Any branch is taken as one that can be followed, so its condition grants nothing.
        conditions = [(branch.get("operator"), branch.get("when")) for branch in branches[bool(rounds) :]]
        self.harmless.setdefault("branches", []).append(conditions)
        loop = "recovery_rounds" if task_id.endswith("-recovery") else "main_rounds"
        budgets = {loop: rounds and rounds[1], "max_tokens": config.pop("max_tokens", None)}
        policies = config.pop("tools_policies", None) or {}
        settings = {toolset: settings_in_force(toolset, keys) for toolset, keys in policies.items()}
        odd = {key: b[key] for b in branches for key in b.keys() - {"operator", "when", "goto", "edge"}}
        return Task(
            handler=str(task.pop("handler", "")),
            toolsets=tuple(config.pop("tools", None) or ()),
            hidden=tuple(config.pop("hide_tools", None) or ()),
            settings={toolset: values for toolset, values in settings.items() if values},
            budgets={key: str(value) for key, value in budgets.items() if value},
            retries=task.pop("retry_on_failure", None) or 0,
            leads_to=tuple(sorted({self.short(str(target)) for target in targets if target and target != "end"})),
            counted=(rounds[0],) if rounds else (),
            rest=self.rest(task, _HARMLESS_IN_TASK)
            | self.rest(config, _HARMLESS_IN_CONFIG, "execute_config.")
            | self.rest(transition | odd, {}, "transition."),
        )


def _reachable(tasks: Mapping[str, Task]) -> dict[str, Task]:
    found: dict[str, Task] = {}
    pending = list(tasks)[:1]
    while pending:
        name = pending.pop()
        if name in tasks and name not in found:
            found[name] = tasks[name]
            pending += tasks[name].leads_to
    # A key that we do not know, or a macro, may lead anywhere.
    is_plain = not any(task.rest or "{{" in "".join(task.leads_to) for task in found.values())
    return found if is_plain else dict(tasks)


def take_apart(document: Document) -> Chain:
    chain = dict(document)
    reader = _Reader(chain.pop("id", ""))
    tasks = {reader.short(task["id"]): reader.task(task) for task in chain.pop("tasks", None) or ()}
    token_limit = str(chain.pop("token_limit", None) or 0)
    rest = reader.rest(chain, _HARMLESS_IN_CHAIN)
    return Chain(_reachable(tasks), token_limit, rest, reader.harmless)
