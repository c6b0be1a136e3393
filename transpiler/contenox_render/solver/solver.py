"""Find arguments for which some conditions hold and some rules do not match.

The result is an example that the evaluator has confirmed, or a proof that there is none. Otherwise `Undecided` is
raised.
Arguments are single strings, but for the shell's `args` list.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, count, islice

from contenox_render.engine.conditions import Arguments, all_hold
from contenox_render.engine.shell_call import NO, YES
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.policy import SHELL_OPERATORS, Condition, Tool
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.examples import EVERYDAY_COMMANDS, EVERYDAY_PATHS, Args, candidate_calls, example_paths
from contenox_render.solver.path_search import find_path, fits
from contenox_render.solver.rulebook import Conditions, Unmatched
from contenox_render.solver.shell_logic import ShellQuestion

__all__ = ["Args", "Conditions", "Solver"]

_STEPS_PER_SHELL_CALL = 50
# Up to this many rules are all heeded from the start. Of more, only those that an example runs into.
_FEW_RULES = 24
_MOST_ROUNDS = 24
_RULES_PER_ROUND = 4


def everyday_arguments(tool: Tool) -> list[Args]:
    """Return ordinary arguments for a tool, which make the most readable examples."""
    if tool in READ_TOOLS or tool in WRITE_TOOLS:
        return [{"path": path} for path in EVERYDAY_PATHS]
    if tool == SHELL_TOOL:
        return [{"command": program, "args": rest} for program, *rest in EVERYDAY_COMMANDS]
    return []


def _values(conditions: Iterable[Condition], op: str) -> list[str]:
    return [each.value for each in conditions if each.op == op]


def _satisfies(args: Args, holding: Conditions, failing: Iterable[Condition]) -> bool:
    arguments = Arguments(args)
    return all_hold(holding, arguments) == YES and all(all_hold([each], arguments) == NO for each in failing)


def _path(holding: Conditions, failing: Conditions, budget: Budget) -> str | None:
    inside, outside = _values(holding, "glob"), _values(failing, "glob")
    for path in example_paths(inside):
        budget.spend(1 + len(outside))
        if fits(path, inside, outside):
            return path
    return find_path(inside, outside, budget)


def _host(holding: Conditions, failing: Conditions) -> str | None:
    """Return a host for the conditions. Every host acts like a listed one or a subdomain of one, so those are tried."""
    from contenox_render.engine.host import host_entries, host_is_listed

    inside, outside = ([host_entries(value) for value in _values(each, "host")] for each in (holding, failing))
    listed = frozenset().union(*inside, *outside)
    entries = sorted(frozenset().union(*inside))
    subdomains = (next(host for n in count() if (host := f"www{n or ''}.{entry}") not in listed) for entry in entries)
    for host in chain(entries, subdomains):
        if all(host_is_listed(host, each) for each in inside) and not any(host_is_listed(host, e) for e in outside):
            return f"[{host}]" if ":" in host else host
    return None


def _text(holding: Conditions, failing: Conditions, budget: Budget) -> str | None:
    """Return a value for one key, given its `eq`, `glob` and `host` conditions."""
    key = holding[0].key
    if equal := _values(holding, "eq"):
        arguments = Arguments({key: equal[0]})
        if all_hold(holding, arguments) == NO or any(all_hold([each], arguments) == YES for each in failing):
            return None
        return equal[0]
    candidates = []
    if _values(holding, "host"):
        if (host := _host(holding, failing)) is None:
            return None
        candidates += [f"https://{host}/", f"//{host}/x/y", f"ftp://{host}/"]
    if _values(holding, "glob"):
        if (path := _path(holding, failing, budget)) is None:
            return None
        candidates += [path, *(f"{start}../../{path}" for start in candidates[:1])]
    # A path or a URL has many spellings, so it can always dodge the texts that it must not equal.
    banned = set(_values(failing, "eq"))
    spelt = [next(text for n in count() if (text := each + "/" * n) not in banned) for each in candidates]
    return next((text for text in spelt if _satisfies({key: text}, holding, failing)), spelt[0])


def _plain_arguments(holding: Conditions, failing: Conditions, budget: Budget) -> Args | None:
    """Solve all but the shell's conditions. A key that none needs is left out, so every condition on it is false."""
    args: Args = {}
    for key in dict.fromkeys(each.key for each in holding):
        wanted, unwanted = (tuple(each for each in side if each.key == key) for side in (holding, failing))
        # A list meets each condition with a different element.
        values = [_text(each, unwanted, budget) for each in ([(c,) for c in wanted] if key == "args" else [wanted])]
        if None in values:
            return None
        args[key] = list(dict.fromkeys(values)) if key == "args" else values[0]
    return args


def _conjunction(holding: Conditions, failing: Conditions, everyday: Sequence[Args], budget: Budget) -> Args | None:
    shell, plain = ((*(c for c in holding if (c.op in SHELL_OPERATORS) == wanted),) for wanted in (True, False))
    present = {each.key for each in holding}
    shell_failing = [each for each in failing if each.op in SHELL_OPERATORS and each.key in present]
    if (shell or shell_failing) and ShellQuestion(holding, shell_failing).is_impossible():
        return None
    args = _plain_arguments(plain, tuple(each for each in failing if each.op not in SHELL_OPERATORS), budget)
    if args is None:
        return None
    ordinary = [] if shell else [*(each | args for each in everyday), args]
    for candidate in chain(ordinary, candidate_calls(holding, failing, args) if shell or shell_failing else ()):
        budget.spend(len(failing) + (_STEPS_PER_SHELL_CALL if shell else 1))
        if _satisfies(candidate, holding, failing):
            return candidate
    raise Undecided("such a call may exist, but none was found")


class Solver:
    """Finds calls that meet conditions. It remembers its answers, as tools and policies share most of their rules."""

    def __init__(self) -> None:
        self._answers: dict[object, Args | None] = {}

    def find(self, tool: Tool, holding: Conditions, unmatched: Iterable[Conditions], budget: Budget) -> Args | None:
        """Return arguments that meet `holding` and match no rule of `unmatched`, or None if there are none.

        `tool` only shapes the example. Raises `Undecided`.
        """
        holding = tuple(dict.fromkeys(holding))
        budget.next_question()
        if not isinstance(unmatched, Unmatched) or len(unmatched) <= _FEW_RULES:
            return self._answer(tool, holding, unmatched, budget)
        budget.spend(1)
        if unmatched.rules_out(holding):
            return None
        heeded: list[Conditions] = []
        with suppress(Undecided):
            for _ in range(_MOST_ROUNDS):
                # If some of the rules leave no call, all of them leave none.
                args = self._answer(tool, holding, heeded, budget)
                met = [] if args is None else list(islice(unmatched.met_by(Arguments(args)), _RULES_PER_ROUND))
                if not met:
                    return args
                heeded += met
        return self._answer(tool, holding, unmatched.overlapping(holding), budget)

    def _answer(self, tool: Tool, holding: Conditions, unmatched: Iterable[Conditions], budget: Budget) -> Args | None:
        rules = tuple(dict.fromkeys(tuple(each for each in rule if each not in holding) for rule in unmatched))
        budget.spend(1 + len(rules))
        if () in rules:
            return None
        everyday = everyday_arguments(tool)
        question = holding, rules, tuple(everyday[0]) if everyday else ()
        if question not in self._answers:
            self._answers[question] = self._search(holding, rules, everyday, budget)
        return self._answers[question]

    def _search(
        self, holding: Conditions, rules: Sequence[Conditions], everyday: list[Args], budget: Budget
    ) -> Args | None:
        """Search case by case. A rule with several conditions is split into cases only once an example meets it."""
        cases = [tuple(rule[0] for rule in rules if len(rule) == 1)]
        compound = [rule for rule in rules if len(rule) > 1]
        doubt: Undecided | None = None
        while cases:
            failing = cases.pop()
            budget.spend(1 + len(failing) + len(compound))
            open_rules = [rule for rule in compound if not set(rule) & set(failing)]
            try:
                args = _conjunction(holding, failing, everyday, budget)
            except Undecided as undecided:
                if not open_rules:
                    doubt = undecided
                    continue
                matched: Conditions | None = open_rules[0]
            else:
                if args is None:
                    continue
                matched = next((rule for rule in open_rules if all_hold(rule, Arguments(args)) != NO), None)
                if matched is None:
                    return args
            cases += [(*failing, condition) for condition in matched or ()]
        if doubt:
            raise doubt
        return None
