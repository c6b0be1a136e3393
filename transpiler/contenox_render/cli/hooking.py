"""Run `contenox-render hook`. It comes before every tool call, so it loads the workspace only after a change.

A runtime may let a call go on when its hook fails. So every fault is answered, with a denial.
"""

import json
import os
import signal
import sys
from typing import Any, NoReturn

from contenox_render.cli.cache import HomeEntry
from contenox_render.cli.main import plain_words
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.hooks.requests import Adapter, BadEventError, Event, adapter_of

_MAX_EVENT_BYTES = 64 * 2**20
# Well within the time after which a runtime gives up on a hook.
_MAX_SECONDS = 30


class _Denial(BaseException):
    """Not an `Exception`, so that nothing on the way takes it for a fault of its own."""


def _read_event(adapter: Adapter) -> Event:
    if sys.stdin.isatty():
        raise _Denial("a hook reads one event from stdin; see contenox-render hook --help")
    data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    if len(data) > _MAX_EVENT_BYTES:
        raise BadEventError("it is larger than 64 MiB")
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        raise BadEventError("it is not JSON") from None
    if not isinstance(document, dict):
        raise BadEventError("it is not a JSON object")
    return adapter.read_event(document, os.environ)


def _load(argv: list[str], event: Event, entry: HomeEntry) -> tuple[Any, Any]:
    from contenox_render.cli.commands.hook import fault_in_words, load_hook
    from contenox_render.model.diagnostic import Invalid

    entry.make_folder()
    try:
        policy, options, disk = load_hook(argv, event)
    except Invalid as invalid:
        raise _Denial(fault_in_words(invalid)) from None
    packed = policy.packed(), tuple(options)
    entry.remember(disk, packed)
    return packed


def _answer(argv: list[str], adapter: Adapter) -> str:
    # Imported here, as even a failed import must be answered.
    from contenox_render.enforce.hook_answer import HookOptions, answer
    from contenox_render.runtimes.hooks.rules import unpacked

    event = _read_event(adapter)
    entry = HomeEntry((argv, event.project, event.project or event.cwd, event.subagent, event.runtime.name))
    policy, options = entry.recall() or _load(argv, event, entry)
    return answer(adapter, event, unpacked(policy), HookOptions(*options))


def _out_of_time(*_: object) -> NoReturn:
    raise _Denial(f"there was no answer within {_MAX_SECONDS} seconds")


def _answer_in_time(argv: list[str], adapter: Adapter) -> str:
    if not hasattr(signal, "SIGALRM"):
        return _answer(argv, adapter)
    previous = signal.signal(signal.SIGALRM, _out_of_time)
    signal.alarm(_MAX_SECONDS)
    try:
        return _answer(argv, adapter)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def _reason(fault: BaseException) -> str:
    if isinstance(fault, BadEventError):
        return f"the event is not understood: {fault}"
    # Of any other fault only the kind is shown: its text could quote a secret.
    return str(fault) if isinstance(fault, _Denial) else f"internal error ({type(fault).__name__})"


def run_hook(argv: list[str]) -> int:
    """Print the answer to the event on stdin. An unknown runtime is denied too, in the format of the first."""
    adapter = adapter_of(next((word for _, word in plain_words(argv) if word in RUNTIMES), next(iter(RUNTIMES))))
    try:
        output = _answer_in_time(argv, adapter)
    except BaseException as fault:
        output = adapter.reply("deny", f"contenox-render cannot judge this call, so it is denied: {_reason(fault)}")
    sys.stdout.write(output)
    return 0
