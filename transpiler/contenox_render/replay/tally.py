"""Judge each distinct past call once, and count how it ended. File contents and other payloads are not kept."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import blake2b
from typing import NamedTuple

import orjson

from contenox_render.engine.arguments import texts
from contenox_render.engine.evaluator import Decision, Evaluator
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.policy import SHELL_OPERATORS, WILDCARDS, Action, Call, Policy
from contenox_render.model.text import HIDDEN, clip, hide_credentials, hide_in_words, names_a_secret
from contenox_render.runtimes.contenox.history import UNKNOWN_TOOLSET, CallEnding
from contenox_render.runtimes.contenox.tools import MISSING_TOOLSETS, built_in_toolsets
from contenox_render.runtimes.hooks.log import Entry
from contenox_render.runtimes.hooks.requests import Ruling

# A connected tool may take a file's contents under any name, so text is shown only under these.
_SAYS_WHAT = frozenset(
    {
        "args", "branch", "command", "cwd", "dir", "file", "file_path", "format", "host", "id", "method", "name",
        "owner", "path", "paths", "ref", "repo", "scope", "shell", "symbol", "target", "url", "user",
    }
)  # fmt: skip
_LONGEST_TEXT = 300
_MOST_WORDS = 40
_PRINTERS = ("echo", "printf")
_SENDS_TEXT = r"(?:-d|--data(?:-raw|-binary)?|--json|--body|--post-data)"
_SHELL_WORD = r"""(?>(?:'[^']*+'?|"(?>(?:[^"\\]|\\.)*)"?|\\.|[^\s'";&|<>])+)"""
_TEXT_IN_A_LINE = (
    rf"(?s)(\b(?:{'|'.join(_PRINTERS)}) )(?>(?: *+{_SHELL_WORD})+)(?= *+(?:&?>|\|(?!\|)))",
    rf"(?s)(<<< *+){_SHELL_WORD}",
    rf"(?s)(\b(?:curl|wget|gh) [^;|&]*?(?<= ){_SENDS_TEXT}[ =]++){_SHELL_WORD}",
    r"(?s)(\n).+",  # A here-document, or a script.
)
_LONGEST_SEARCHED = 4000


def _is_shown(key: str, value: object) -> bool:
    if isinstance(value, list):
        return key in _SAYS_WHAT and not any(isinstance(item, list | Mapping) for item in value)
    if isinstance(value, str):
        return key in _SAYS_WHAT
    return not isinstance(value, Mapping) and not names_a_secret(key)


def without_contents(call: Call) -> Call:
    """Return a call without arguments that may hold content. A command stays whole, to be judged again."""
    if call.args.keys() <= _SAYS_WHAT:
        return call
    return Call(call.tools, call.tool, {k: v if _is_shown(k, v) else HIDDEN for k, v in call.args.items()})


def _shown_text(text: str) -> str:
    text = hide_credentials(text)
    if len(text) > _LONGEST_SEARCHED:  # Only something that is being written gets so long.
        return f"{clip(text.split(maxsplit=1)[0] if text.strip() else '', 20)} {HIDDEN}"
    for pattern in _TEXT_IN_A_LINE:
        text = re.sub(pattern, rf"\1{HIDDEN}", text)
    return clip(text, _LONGEST_TEXT)


def _shown_words(words: list[str], program: str) -> list[str]:
    if program in _PRINTERS and any(word.startswith((">", "|")) for word in words):
        end = next(index for index, word in enumerate(words) if word.startswith((">", "|")))
        words = [HIDDEN, *words[end:]]
    sends = program in ("curl", "wget", "gh")
    shown = []
    for before, word in zip(["", *words], hide_in_words([program, *words[:_MOST_WORDS]])[1:], strict=False):
        is_sent = sends and (re.fullmatch(_SENDS_TEXT, before) or re.match(_SENDS_TEXT + "=", word))
        shown.append(HIDDEN if is_sent or "\n" in word else _shown_text(word))
    return shown + ["..."] * (len(words) > _MOST_WORDS)


def shown_call(call: Call) -> Call:
    """Return a call as it may be printed: without credentials, or anything that it writes or sends."""
    program = str(call.args.get("command")).rpartition("/")[2] if call[:2] == SHELL_TOOL else ""

    def shown(key: str, value: object) -> object:
        if not _is_shown(key, value):
            return HIDDEN
        if isinstance(value, list):
            return _shown_words(list(texts(value)), program)
        if isinstance(value, str) and key == "args" and program:
            return _shown_text(f"{program} {value}").removeprefix(f"{program} ")
        return _shown_text(value) if isinstance(value, str) else value

    return Call(clip(call.tools), clip(call.tool), {clip(key): shown(key, value) for key, value in call.args.items()})


class Logged(NamedTuple):
    """What a call from the hook's log has that one from contenox's history lacks."""

    entry: Entry
    ruling: Ruling
    """The hook's answer under the policy that is replayed."""
    commands: list[Sequence[str]]
    """The words of each command in its line that gets that answer."""


@dataclass(slots=True, eq=False)
class PastCall:
    """One distinct call, with the policy's decision and a count of each way in which it ended."""

    packed: bytes
    """As JSON, without the arguments that hold contents: a history has too many calls to keep them as objects."""
    decision: Decision
    other_reading: Action | None
    """The action under the other reading of `agents.toml`, if that differs."""
    count: int = 0
    ran: int = 0
    asked: int = 0
    approved: int = 0
    """By a person."""
    refused: int = 0
    """By a person."""
    failed_unasked: int = 0
    logged: Logged | None = None

    @property
    def call(self) -> Call:
        return Call(*orjson.loads(self.packed))

    def add(self, outcome: CallEnding) -> None:
        self.count += 1
        self.ran += outcome.ran
        if outcome.asked:
            self.asked += 1
            self.approved += outcome.person == "approved"
            self.refused += outcome.person == "denied"
        else:
            self.failed_unasked += outcome.failed


def packed_call(call: Call) -> bytes:
    """Return a call as JSON. Raises `ValueError`."""
    try:
        return orjson.dumps(tuple(call), option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:
        raise ValueError("the arguments are nested too deep") from None


@cache
def _shared(decision: Decision) -> Decision:
    return decision


class Tally:
    """The distinct calls of contenox's history or of a file, each judged by the policy."""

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
        """Return the record of this call, judging it if it is new. Raises `ValueError`."""
        whole = packed_call(call)
        key = blake2b(whole, digest_size=16).digest()
        if (known := self._calls.get(key)) is None:
            known = self._calls[key] = self._first_seen(call, whole)
        return known

    def _first_seen(self, call: Call, whole: bytes) -> PastCall:
        kept = without_contents(call)
        # orjson's bytes hold on to a whole buffer, which a copy lets go.
        packed = bytes(memoryview(whole if kept is call else packed_call(kept)))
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
