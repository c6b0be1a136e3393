"""What one row of the runtime's history says. A row of any other shape raises `ValueError`."""

import re
from datetime import datetime, timedelta
from functools import cache
from typing import Any, Literal, NamedTuple

import orjson

from contenox_render.model.policy import Call, Tool
from contenox_render.targets.contenox.tools import built_in_tools

Reply = Literal["result", "denial", "timeout", "failure"]
Answer = Literal["approved", "denied", "none"]

UNKNOWN_TOOLSET = "?"
"""Of a connected tool that the model called by its bare name."""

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
    """An item of `callTools`, as its id and its call."""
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
    """The runtime's own notices are one short line. A file that starts like one goes on, or ends its line."""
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
