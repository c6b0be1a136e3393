"""The hook's log of its decisions, which `replay` reads. It is kept in home, one for each workspace.

Each line is one JSON object. It holds paths, commands and hosts, but no file content and no credential.
"""

import json
import os
import time
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, get_args

from contenox_render.model.call import PERMISSIVENESS, Action
from contenox_render.model.credentials import command_credential_spans, names_a_secret
from contenox_render.model.text import HIDDEN, without_spans
from contenox_render.read.home_state import state_folder
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.hooks.requests import Event, Kind, Request
from contenox_render.runtimes.hooks.rules import HookPolicy

LOG_NAME = "hook-log.jsonl"
# A log of this size is put aside, in place of the one that was put aside before it.
MAX_LOG_BYTES = 4 * 2**20

_OLDER = ".1"
_MAX_TEXT = 4000
_MAX_WORD = 200
_MAX_REQUESTS = 100
_LEFT_OUT = "LEFT_OUT"
_OPEN_FLAGS = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Entry(NamedTuple):
    """One decision of the hook."""

    time: int
    """Seconds since 1970."""
    runtime: str
    policy: str
    subagent: str
    cwd: str
    requests: tuple[Request, ...]
    action: Action
    workspace: str


def log_path(home: str, workspace: str) -> str:
    """Return where the log of a workspace is kept."""
    return os.path.join(state_folder(home, workspace), LOG_NAME)


def log_decision(policy: HookPolicy, event: Event, action: Action) -> None:
    """Append a decision to the workspace's log. A log that cannot be written is no fault."""
    keys = {condition.key for rule in policy.rules for condition in rule.when}
    requests = [_logged(request, keys) for request in event.requests[:_MAX_REQUESTS]]
    where = {"subagent": event.subagent, "cwd": event.cwd, "workspace": policy.workspace}
    record = {"time": int(time.time()), "runtime": event.runtime.name, "policy": policy.name, "action": action}
    path = log_path(policy.home, policy.workspace)
    try:
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        descriptor = os.open(path, _OPEN_FLAGS, 0o600)
        try:
            # One write in append mode, so that the lines of several hooks do not mix.
            os.write(descriptor, json.dumps(record | where | {"requests": requests}).encode() + b"\n")
            if os.fstat(descriptor).st_size > MAX_LOG_BYTES:
                _put_aside(path, descriptor)
        finally:
            os.close(descriptor)
    except (OSError, ImportError):
        return


def _put_aside(path: str, descriptor: int) -> None:
    import fcntl

    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    if os.path.samestat(os.fstat(descriptor), os.stat(path)):  # Else another hook has just done it.
        os.replace(path, path + _OLDER)


def _logged(request: Request, keys: Collection[str]) -> dict[str, object]:
    target, caveat, arguments = request.target, request.caveat, {}
    if request.kind == "run":
        target, caveat = _logged_line(target, caveat)
    elif request.kind == "fetch":
        scheme, joint, rest = target.partition("?")[0].partition("#")[0].partition("//")
        authority, slash, path = rest.partition("/")
        target = scheme + joint + authority.rpartition("@")[2] + slash + path
    elif request.kind in ("connected", "other"):
        # Any argument may be a file's content, so only short ones that a rule looks at are kept.
        wanted = ((key, value) for key, value in request.arguments.items() if key in keys and not names_a_secret(key))
        short = ((key, value) for key, value in wanted if isinstance(value, str | int) and _is_short(str(value)))
        arguments = {key: _hidden(value) if isinstance(value, str) else value for key, value in short}
    if len(target) > _MAX_TEXT:
        target, caveat = target[:_MAX_TEXT], "the log holds only the start of this call"
    globs = [_hidden(glob[:_MAX_WORD]) for glob in request.globs[:_MAX_REQUESTS]]
    logged = request._replace(target=_hidden(target), caveat=caveat, file_type=request.file_type[:_MAX_WORD])
    return {key: value for key, value in (logged._asdict() | {"arguments": arguments, "globs": globs}).items() if value}


def _is_short(text: str) -> bool:
    return len(text) <= _MAX_WORD and "\n" not in text


def _hidden(text: str) -> str:
    """The usual mark for a credential would be read as two redirects when the line is judged again."""
    return without_spans(text, command_credential_spans(text)).replace(HIDDEN, "REDACTED")


def _logged_line(line: str, caveat: str) -> tuple[str, str]:
    """Return a line without the text that may be a file's content, but still with the same commands."""
    from contenox_render.shell.bash import BashReader
    from contenox_render.shell.bash_words import UnreadableError

    reader = BashReader(line)
    try:
        reader.read_all()
    except UnreadableError:
        names = (word.text for command in reader.commands[:1] for word in command.words[:1] if not word.has_quotes)
        return next(names, ":"), "the line could not be read, and the log holds only its first word"
    words = list(reader.texts)
    for command in reader.commands:
        # What `echo` prints may reach a file by a pipe or by the redirect of a group around it.
        prints = command.words and command.words[0].text in ("echo", "printf") and ("|" in line or ">" in line)
        words += [word for word in command.words[1:] if prints or not _is_short(word.text)]
        words += [word for _, word in command.assignments if not _is_short(word.text)]
    pieces: list[str] = []
    at = 0
    for word in sorted(words, key=lambda word: word.start):
        if word.start >= at:
            is_body = line[word.start - 1] == "\n"
            stand_in = f"$({_LEFT_OUT})" if word.substitutions else f"${_LEFT_OUT}" if word.expansions else _LEFT_OUT
            pieces += line[at : word.start], stand_in + "\n" * is_body
            at = word.end
    return "".join(pieces) + line[at:], caveat


def log_files(home: str, workspace: str | None) -> list[str]:
    """Return the files of a workspace's log, or of every workspace's, that exist. Older ones come first."""
    own = state_folder(home, workspace or home)
    top = os.path.dirname(own)
    folders = (
        [own]
        if workspace
        else sorted(os.path.join(top, name) for name in os.listdir(top))
        if os.path.isdir(top)
        else []
    )
    paths = (os.path.join(folder, LOG_NAME + ending) for folder in folders for ending in (_OLDER, ""))
    return list(filter(os.path.isfile, paths))


def read_log(home: str, workspace: str | None) -> tuple[list[Entry], int]:
    """Return the decisions in `log_files`, and the number of lines that cannot be read. Raises `OSError`."""
    entries = [_entry(line) for line in _lines(log_files(home, workspace))]
    return [entry for entry in entries if entry], entries.count(None)


def _lines(paths: Sequence[str]) -> Iterator[bytes]:
    for path in paths:
        with open(path, "rb") as stream:
            yield from filter(bytes.strip, stream)


def _entry(line: bytes) -> Entry | None:
    try:
        record: dict[str, Any] = json.loads(line)
        requests = tuple(Request(**each | {"globs": tuple(each.get("globs", ()))}) for each in record["requests"])
        entry = Entry._make(record[key] for key in Entry._fields)._replace(requests=requests)
        texts = [*entry[1:5], entry.workspace, *(text for each in requests for text in (each.target, *each.globs))]
        is_sound = entry.action in PERMISSIVENESS and entry.runtime in RUNTIMES and "\0" not in "".join(texts)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    is_sound &= all(each.kind in get_args(Kind) and isinstance(each.arguments, dict) for each in requests)
    return entry if is_sound and requests else None
