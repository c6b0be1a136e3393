"""Compare what an agent's chain hands it: toolsets, hidden tools, `tools_policies` and budgets.

Each key of a chain goes to the function that compares it; one that none takes is left in `rest`.
"""

from collections.abc import Collection, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from contenox_render.diff.change import (
    NOT_COMPARED,
    Change,
    Direction,
    ListEdit,
    allowlist_changes,
    differing_keys,
    edited,
    limit_direction,
    list_changes,
    looser_if,
    verdict,
)
from contenox_render.engine.glob_syntax import clean
from contenox_render.model.policy import list_entries, shown_value
from contenox_render.model.text import mask_secrets
from contenox_render.resolve.tools import has_toolset
from contenox_render.runtimes.contenox.tool_checks import DENIED_SUBSTRINGS
from contenox_render.runtimes.contenox.tools import Setting, known_setting

Values = Mapping[str, str | list[str]]

_LISTS = ("allowlist", "only", "denylist")
_FILLED_IN_LATER = "{{"
_MACRO = "it holds a macro, whose value is known only when the agent runs"


def settings_in_force(toolset: str, written: Mapping[str, str]) -> Values:
    """Return a toolset's settings, each in one spelling, without those that only restate their default."""
    values: dict[str, str | list[str]] = {}
    for key, text in written.items():
        known = known_setting(toolset, key)
        if known is None:
            values[key] = text
        elif (value := _spelt(known, text)) != _spelt(known, ""):
            values[key] = value
    return values


def _spelt(setting: Setting, text: str) -> str | list[str]:
    text = text.strip() or setting.unset
    if setting.kind in _LISTS:
        return sorted(set(list_entries(text)))
    return clean(text) if setting.kind == "root" and text else text


def is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def _holds(outer: str, inner: str) -> bool:
    """Return whether one folder surely contains another. We do not know where a relative path starts."""
    if outer == "/" or inner.startswith(outer + "/"):
        return not inner.removeprefix(outer).startswith("/..")
    steps_up = [path.split("/").count("..") for path in (outer, inner)]
    return set(outer.split("/")) <= {".", ".."} and not inner.startswith(("/", "~", "$")) and steps_up[0] >= steps_up[1]


def _root(old: str, new: str) -> tuple[Direction | None, str]:
    if not (old and new):
        return looser_if(not new), ""
    if _holds(new, old):
        return "wider", ""
    return "unknown", "paths now start from another folder, so a deny rule may no longer match them"


def _list_changes(name: str, kind: str, old: list[str], new: list[str]) -> Iterator[Change]:
    if kind == "allowlist":
        return allowlist_changes(name, old, new)
    if name.endswith(f".{DENIED_SUBSTRINGS}"):
        # An entry changes nothing if the other side denies a part of it.
        old, new = (
            [entry for entry in own if entry in other or not any(part in entry for part in other)]
            for own, other in ((old, new), (new, old))
        )
    return list_changes(name, old, new, adding_widens=kind == "only")


def _direction(setting: Setting, old: str, new: str) -> tuple[Direction | None, str]:
    if _FILLED_IN_LATER in f"{old}{new}":
        return "unknown", _MACRO
    if setting.kind == "root":
        return _root(old, new)
    if setting.kind == "cap" and all(is_number(text) and int(text) for text in (old, new)):
        return None if int(old) == int(new) else looser_if(int(new) > int(old)), ""
    return "unknown", "only numbers above zero can be compared"


def _shown(key: str, value: str | list[str] | None) -> object:
    if isinstance(value, list):
        return list(map(mask_secrets, value)) or None
    return mask_secrets(shown_value(key, value)) if value else None


def compare_settings(toolset: str, old: Values, new: Values) -> Iterator[Change]:
    """Yield the changes in one toolset's `tools_policies`."""
    for key in sorted(differing_keys(old, new)):
        name, was, now = f"tools_policies.{toolset}.{key}", old.get(key), new.get(key)
        direction: Direction | None = "unknown"
        reason = "only the toolset knows what this setting means"
        if known := known_setting(toolset, key):
            was, now = old.get(key, _spelt(known, "")), new.get(key, _spelt(known, ""))
            if isinstance(was, list) and isinstance(now, list) and _FILLED_IN_LATER not in f"{was}{now}":
                yield from _list_changes(name, known.kind, was, now)
                continue
            direction, reason = _direction(known, str(was), str(now))
        if direction:
            yield Change(direction, _shown(key, was), _shown(key, now), setting=name, reason=reason)


Document = Mapping[str, Any]

_COUNTED = "edge_traversed_at_least"
_KNOWN_HANDLERS = ("chat_completion", "execute_tool_calls", "route", "noop")
# The keys that grant nothing, with the word that a report has for each.
_HARMLESS_IN_CHAIN = {"description": "description", "$schema": "format", "debug": "format"}
_HARMLESS_IN_TASK = {"description": "description", "system_instruction": "prompt", "input_var": "prompt"}
_HARMLESS_IN_CONFIG = {"model": "model", "provider": "model", "think": "model"}


class Task(NamedTuple):
    """What one task of a chain may do. Task ids lack the chain's own id, so that two agents can be compared."""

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
        """Return the keys that nothing compares. To contenox, an empty value is the same as no key."""
        for key in filter(table.get, harmless):
            self.harmless.setdefault(harmless[key], []).append((key, table[key]))
        return {prefix + key: each for key, each in table.items() if each and key not in harmless and key[:2] != "//"}

    def rounds(self, task_id: str, branch: dict[str, Any], on_failure: object) -> tuple[str, str] | None:
        """Return the task that a branch limits the visits to, and the limit, if the branch then leaves the loop."""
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
    """Sort a chain's keys into those that are compared, those that grant nothing, and the rest."""
    chain = dict(document)
    reader = _Reader(chain.pop("id", ""))
    tasks = {reader.short(task["id"]): reader.task(task) for task in chain.pop("tasks", None) or ()}
    token_limit = str(chain.pop("token_limit", None) or 0)
    rest = reader.rest(chain, _HARMLESS_IN_CHAIN)
    return Chain(_reachable(tasks), token_limit, rest, reader.harmless)


def _only_hidden_by(task: Task, than: Task) -> list[str]:
    """Return the tools that one task hides and the other offers. An entry is `toolset.tool` or a bare tool."""

    def is_offered(entry: str) -> bool:
        toolset, dot, tool = entry.partition(".")
        if "*" in entry or entry in than.hidden:
            return False
        return has_toolset(than.toolsets, toolset) and tool not in than.hidden if dot else bool(than.toolsets)

    return sorted(filter(is_offered, task.hidden))


def _tools(old: Task, new: Task) -> Iterator[Change]:
    names = {name.removeprefix("!") for name in (*old.toolsets, *new.toolsets)} | {*old.settings, *new.settings}
    was, now = ({name for name in names if has_toolset(task.toolsets, name)} for task in (old, new))
    # What `*` brings or takes away goes without saying, unless the list names it too.
    written = {name.removeprefix("!") for name in (*old.toolsets, *new.toolsets)}
    yield from list_changes("toolsets", sorted(was & written), sorted(now & written), adding_widens=True)
    for name in sorted(names):
        if has_toolset(old.toolsets, name) and has_toolset(new.toolsets, name):
            yield from compare_settings(name, old.settings.get(name, {}), new.settings.get(name, {}))
    for added, hidden in ((False, _only_hidden_by(old, new)), (True, _only_hidden_by(new, old))):
        yield from (ListEdit(tool, added, "hide_tools").change(looser_if(not added)) for tool in hidden)


def _budget(key: str, old: str, new: str) -> Iterator[Change]:
    """Yield the change of a limit, where zero means no limit."""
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
        yield Change("unknown", old, new, setting=f"chain.{key}", reason=_MACRO)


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
    """Return what a task that only one side has can do beyond the most similar task of the other side."""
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
        yield edited("unknown", "chain.tasks", True, True, "they form a loop with no limit on its rounds")


def compare_chains(old_document: Document, new_document: Document) -> list[Change]:
    """Return the changes between two chain documents."""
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
