"""Read contenox's database of past runs: which calls were made, and how each ended.

The functions that read one row raise `ValueError` for a row of an unexpected shape.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Generic, Literal, NamedTuple, TypeVar

import orjson

from contenox_render.model.policy import Call, Tool
from contenox_render.runtimes.contenox.tools import built_in_tools, is_gated

Reply = Literal["result", "denial", "timeout", "failure"]
Answer = Literal["approved", "denied", "none"]

UNKNOWN_TOOLSET = "?"
"""The toolset of a connected tool that the model called by its bare name."""

_QUICKEST_PERSON = timedelta(milliseconds=100)
_GO_TIME = re.compile(r"(\S+ \S+) ([+-]\d{4})(?: .*)?")
_NOTICE = re.compile(
    r"""(?P<denial>Denied by the active policy|User denied the operation)|(?P<timeout>Approval timed out)"""
    r"""|(?P<failure>"tool \S+ execution failed|\{"error":)"""
)
_NO_DENIAL_AFTER_ALL = re.compile(r"Denied by the active policy(?!(?: \S+)?(?: \(.*\))?(?:[.:]|$))")
_LONGEST_NOTICE = 1000
_RETURN_CONTENT = frozenset({"reads", "tracked", "runs", "network"})
_STATES: dict[bytes, Answer] = {b"approved": "approved", b"denied": "denied", b"pending": "none", b"expired": "none"}


class Ask(NamedTuple):
    """A stored question, and how it was answered."""

    answer: Answer
    by_person: bool


def json_object(text: Any) -> dict[str, Any]:
    data = orjson.loads(text)
    if not isinstance(data, dict):
        raise ValueError("not an object")
    return data


@cache
def _by_bare_name() -> dict[str, Tool]:
    return {tool[1]: tool for tool in built_in_tools()}


def stored_call(entry: Any) -> tuple[str, Call]:
    """Return the id and the call of one item of `callTools`."""
    function = entry.get("function") if isinstance(entry, dict) else None
    name = function.get("name") if isinstance(function, dict) else None
    if not function or not name or not isinstance(name, str):
        raise ValueError("no tool is named")
    toolset, dot, tool = name.partition(".")
    if not dot:
        toolset, tool = _by_bare_name().get(name, (UNKNOWN_TOOLSET, name))
    arguments = function.get("arguments")
    return str(entry.get("id")), Call(toolset, tool, {} if arguments in (None, "", "null") else json_object(arguments))


@cache
def _may_return_a_file(tool: Tool) -> bool:
    facts = built_in_tools().get(tool)
    return facts is None or bool(facts.effects & _RETURN_CONTENT)


def kind_of_reply(content: object, tool: Tool) -> Reply:
    """Tell a tool's result from the runtime's notice of a denial, a timeout or a failure."""
    # A notice is one short line. A file that starts with the same words goes on, or ends its line.
    notice = _NOTICE.match(content) if isinstance(content, str) else None
    if notice is None:
        return "result"
    text = notice.string
    could_be_a_file = _may_return_a_file(tool) and not text.startswith('"tool ')
    if could_be_a_file and (len(text) > _LONGEST_NOTICE or "\n" in text or _NO_DENIAL_AFTER_ALL.match(text)):
        return "result"
    return "denial" if notice["denial"] else "timeout" if notice["timeout"] else "failure"


def _moment(stored: object) -> datetime:
    text = stored.decode() if isinstance(stored, bytes) else ""
    written = _GO_TIME.fullmatch(text)
    moment = datetime.fromisoformat(written[1] + written[2] if written else text)
    if moment.tzinfo is None:
        raise ValueError("no time zone")
    return moment


def stored_ask(state: Any, resolution: object, created_at: object, resolved_at: object) -> Ask:
    answer = _STATES.get(state)
    if answer is None:
        raise ValueError("an unknown state")
    if answer == "none":
        return Ask(answer, by_person=False)
    by_agent = resolution not in (None, b"", b"null") and json_object(resolution).get("decidedBy")
    return Ask(answer, not by_agent and _moment(resolved_at) - _moment(created_at) > _QUICKEST_PERSON)


T = TypeVar("T")

DATABASE_NAME = "local.db"
COLUMNS = {
    "message_indices": ("id", "workspace_id"),
    "messages": ("idx_id", "payload", "added_at"),
    "hitl_approvals": ("id", "session_id", "state", "resolution", "created_at", "resolved_at"),
}
_MESSAGES = "SELECT payload FROM messages WHERE rowid IN ({}) ORDER BY rowid"
_APPROVALS = (
    "SELECT id, state, resolution, created_at, resolved_at FROM hitl_approvals WHERE rowid IN ({}) ORDER BY rowid"
)
_ROWS_A_QUERY = 500


class CallEnding(NamedTuple):
    """How one past call ended."""

    ran: bool
    asked: bool = False
    person: Literal["approved", "denied", "none"] = "none"
    """The answer, if a person gave it."""
    failed: bool = False
    """The tool itself refused."""


@dataclass(slots=True)
class _Made(Generic[T]):
    """A call, while the rest of its run is read."""

    kept: T | None
    """None for one that is left out, which still takes its reply and its question."""
    tool: Tool
    reply: Reply | None = None
    ask: Ask | None = None


@cache
def _outcome(reply: Reply | None, ask: Ask | None) -> CallEnding:
    if ask is None:
        return CallEnding(ran=reply == "result", failed=reply == "failure")
    # What follows a yes is the tool's, whatever it looks like.
    ran = ask.answer == "approved" and reply not in (None, "failure")
    is_a_persons = ask.by_person and not (ask.answer == "denied" and reply == "timeout")
    return CallEnding(ran, True, ask.answer if is_a_persons else "none", reply == "failure")


def _pair(calls: Sequence[_Made[T]], asks: Sequence[Ask]) -> None:
    """Calls of one run that share an id, and that id's questions. Each goes to the next call whose reply fits it."""
    if len(calls) == len(asks):
        for made, ask in zip(calls, asks, strict=True):
            made.ask = ask
        return
    stopped = (made for made in calls if made.reply not in ("result", "failure"))
    went_on = (made for made in calls if made.reply in ("result", "failure"))
    any_left = (made for made in calls if made.ask is None)
    for ask in asks:
        fitting = (made for made in (went_on if ask.answer == "approved" else stopped) if made.ask is None)
        if taker := next(fitting, None) or next(any_left, None):
            taker.ask = ask


def _batches(rows: Sequence[int]) -> Iterator[list[int]]:
    in_order = sorted(rows)
    return (in_order[start : start + _ROWS_A_QUERY] for start in range(0, len(rows), _ROWS_A_QUERY))


def missing_column(connection: sqlite3.Connection) -> str | None:
    """Describe the first table or column that the database lacks, if any."""
    for table, wanted in COLUMNS.items():
        present = {row[1].decode(errors="replace") for row in connection.execute(f"PRAGMA table_info({table})")}
        if not present:
            return f"it has no table {table}"
        if missing := [column for column in wanted if column not in present]:
            return f"its table {table} has no column {missing[0]}"
    return None


class History(Generic[T]):
    """The calls in a database. It reads one row at a time, and holds of each call only what `keep` returns."""

    def __init__(
        self, connection: sqlite3.Connection, keep: Callable[[Call], T], progress: Callable[[str], None]
    ) -> None:
        self._cursor, self._keep, self._progress = connection.cursor(), keep, progress
        self._rows_read = self._rows_in_all = 0
        self.unreadable = 0
        self.runs = 0
        self.other_runs = 0
        """Sessions, and other workspaces' runs, that were left out."""

    def calls(self, workspace_id: str | None) -> Iterator[tuple[T, CallEnding]]:
        """Yield the calls of one workspace's runs or, with None, of every run and session."""
        self._progress("finding the runs in the history")
        messages, approvals = self._rows_by_run("idx_id", "messages"), self._rows_by_run("session_id", "hitl_approvals")
        runs = list(messages)
        if workspace_id is not None:
            found = self._cursor.execute("SELECT id FROM message_indices WHERE workspace_id = ?", (workspace_id,))
            runs = [run for run in dict.fromkeys(run for (run,) in found) if run in messages]
        self.runs, self.other_runs = len(runs), len(messages) - len(runs)
        self._rows_in_all = sum(len(messages[run]) for run in runs)
        for run in runs:
            by_id, asks = self._calls_by_id(messages[run]), self._asks_by_id(approvals.get(run, ()))
            for id, calls in by_id.items():
                if id in asks:
                    _pair(calls, asks[id])
                yield from ((made.kept, _outcome(made.reply, made.ask)) for made in calls if made.kept is not None)

    def _rows_by_run(self, column: str, table: str) -> dict[object, list[int]]:
        """Asking SQLite to sort would copy every payload, and the runtime's indexes may not be there."""
        rows: dict[object, list[int]] = defaultdict(list)
        for run, row in self._cursor.execute(f"SELECT {column}, rowid FROM {table}"):
            rows[run].append(row)
        return rows

    def _fetch(self, query: str, rows: Sequence[int]) -> Iterator[Any]:
        """A damaged page ends its query, so the rows that remain are then asked for one by one."""
        fetched = 0
        try:
            for found in self._cursor.execute(query.format(",".join("?" * len(rows))), rows):
                fetched += 1
                yield found
        except sqlite3.DatabaseError as fault:
            if fault.sqlite_errorcode & 0xFF != sqlite3.SQLITE_CORRUPT:
                raise
            if len(rows) == 1:
                self.unreadable += 1 - fetched
                return
            for row in rows[fetched:]:
                yield from self._fetch(query, [row])

    def _asks_by_id(self, rows: Sequence[int]) -> dict[str, list[Ask]]:
        asks: dict[str, list[Ask]] = defaultdict(list)
        for batch in _batches(rows):
            for id, *fields in self._fetch(_APPROVALS, batch):
                try:
                    ask = stored_ask(*fields)
                    asks[id.decode() if isinstance(id, bytes) else str(id)].append(ask)
                except ValueError:
                    self.unreadable += 1
        return asks

    def _messages(self, rows: Sequence[int]) -> Iterator[dict[str, Any]]:
        for batch in _batches(rows):
            self._progress(f"replaying message {self._rows_read + 1:,} of {self._rows_in_all:,}")
            self._rows_read += len(batch)
            for (payload,) in self._fetch(_MESSAGES, batch):
                try:
                    yield json_object(payload)
                except ValueError:
                    self.unreadable += 1

    def _calls_in(self, message: dict[str, Any]) -> Iterator[tuple[str, _Made[T]]]:
        entries = message.get("callTools") or []
        for entry in entries if isinstance(entries, list) else [None]:
            try:
                id, call = stored_call(entry)
                yield id, _Made(self._keep(call) if is_gated(call.tools) else None, (call.tools, call.tool))
            except ValueError:
                self.unreadable += 1
                if isinstance(entry, dict):
                    yield str(entry.get("id")), _Made(None, ("", ""))

    def _calls_by_id(self, rows: Sequence[int]) -> dict[str, list[_Made[T]]]:
        by_id: dict[str, list[_Made[T]]] = defaultdict(list)
        waiting: dict[str, list[_Made[T]]] = {}
        for message in self._messages(rows):
            role = message.get("role")
            if role == "assistant":
                turn: dict[str, list[_Made[T]]] = {}
                for id, made in self._calls_in(message):
                    by_id[id].append(made)
                    turn.setdefault(id, []).append(made)
                waiting |= turn  # A reply is to the latest turn that used its id.
            elif role == "tool" and (unanswered := waiting.get(id := str(message.get("tool_call_id")))):
                made = unanswered.pop(0)
                made.reply = kind_of_reply(message.get("content"), made.tool)
                if not unanswered:
                    del waiting[id]
        return by_id
