"""Each distinct call, judged once, with a count of how it ended each time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b

import orjson

from contenox_render.analysis.replay.contents import without_contents
from contenox_render.model.policy import SHELL_OPERATORS, WILDCARDS, Action, Call, Policy
from contenox_render.model.text import HIDDEN
from contenox_render.targets.contenox.engine.evaluator import Decision, Evaluator
from contenox_render.targets.contenox.history import Outcome
from contenox_render.targets.contenox.history_rows import UNKNOWN_TOOLSET
from contenox_render.targets.contenox.tools import MISSING_TOOLSETS, built_in_toolsets


@dataclass(slots=True, eq=False)
class PastCall:
    packed: bytes
    """As JSON, without the arguments that hold contents: a history has too many calls to keep them as objects."""
    decision: Decision
    other_reading: Action | None
    """Where it differs."""
    count: int = 0
    ran: int = 0
    asked: int = 0
    approved: int = 0
    """By a person."""
    refused: int = 0
    """By a person."""
    failed_unasked: int = 0

    @property
    def call(self) -> Call:
        return Call(*orjson.loads(self.packed))

    def add(self, outcome: Outcome) -> None:
        self.count += 1
        self.ran += outcome.ran
        if outcome.asked:
            self.asked += 1
            self.approved += outcome.person == "approved"
            self.refused += outcome.person == "denied"
        else:
            self.failed_unasked += outcome.failed


def _packed(call: Call) -> bytes:
    try:
        return orjson.dumps(tuple(call), option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        raise ValueError("the arguments are nested too deep") from None


@cache
def _shared(decision: Decision) -> Decision:
    return decision


class Tally:
    def __init__(self, policy: Policy, other_reading: Policy | None) -> None:
        self.evaluator = Evaluator(policy)
        other = other_reading or policy
        differs = (other.rules, other.default_action) != (policy.rules, policy.default_action)
        self._other = Evaluator(other) if differs else None
        self._calls: dict[bytes, PastCall] = {}
        self._by_packed: dict[bytes, PastCall] = {}
        conditions = [each for rule in (*policy.rules, *other.rules) for each in rule.when]
        self._tested_keys = {each.key for each in conditions}
        # Given its own argument, an operator of the shell reads the others too.
        self._shell_keys = {each.key for each in conditions if each.op in SHELL_OPERATORS}
        known = {*built_in_toolsets(), *MISSING_TOOLSETS, *WILDCARDS}
        self._connected = {rule.tools for rule in policy.rules} - known

    def __iter__(self) -> Iterator[PastCall]:
        return iter(self._calls.values())

    def judged(self, call: Call) -> PastCall:
        """Calls are told apart, and judged, by all of their arguments as they were sent. Raises `ValueError`."""
        whole = _packed(call)
        key = blake2b(whole, digest_size=16).digest()
        if (known := self._calls.get(key)) is None:
            known = self._calls[key] = self._first_seen(call, whole)
        return known

    def _first_seen(self, call: Call, whole: bytes) -> PastCall:
        kept = without_contents(call)
        # orjson's bytes hold on to a whole buffer, which a copy lets go.
        packed = bytes(memoryview(whole if kept is call else _packed(kept)))
        # Writes to one file differ in their contents alone, which a rule rarely looks at.
        can_share = kept is not call and not self._looks_at_contents(call, kept)
        if can_share and (alike := self._by_packed.get(packed)):
            return PastCall(alike.packed, alike.decision, alike.other_reading)
        decision = self._decide(call)
        other = self._other.decide(call).action if self._other else decision.action
        past = PastCall(packed, _shared(decision), None if other == decision.action else other)
        if can_share:
            self._by_packed[packed] = past
        return past

    def _looks_at_contents(self, call: Call, kept: Call) -> bool:
        hidden = (key for key, value in kept.args.items() if value is HIDDEN)
        return not (self._tested_keys.isdisjoint(hidden) and self._shell_keys.isdisjoint(call.args))

    def _decide(self, call: Call) -> Decision:
        decision = self.evaluator.decide(call)
        if call.tools == UNKNOWN_TOOLSET:
            guesses = (self.evaluator.decide(call._replace(tools=toolset)) for toolset in self._connected)
            if any(guess.action != decision.action for guess in guesses):
                return decision._replace(certain=False)
        return decision
