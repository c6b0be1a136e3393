"""Answering one hook event. It comes before every tool call, so it loads the workspace only after a change.

An agent tool may let a call go on when its hook fails. So every fault is answered, with a denial.
"""

import os
import signal
import sys
from typing import TYPE_CHECKING, NoReturn

from contenox_render.cli.cache import HomeEntry
from contenox_render.cli.main import plain_words
from contenox_render.runtimes.by_name import TARGETS, BadEventError, hook_denial, hook_target

if TYPE_CHECKING:
    from contenox_render.runtimes.portable_policy import PortablePolicy

_MAX_EVENT_BYTES = 64 * 2**20
# Well within the time after which a hook is given up on.
_MAX_SECONDS = 30


class _Denial(BaseException):
    """Not an `Exception`, so that nothing on the way takes it for a fault of its own."""


def _loaded_policy(argv: list[str], folder: str, entry: HomeEntry) -> "PortablePolicy":
    from contenox_render.cli.commands.hook import fault_in_words, load_policy
    from contenox_render.model.diagnostic import Invalid

    entry.make_folder()
    try:
        policy, disk = load_policy(argv, folder)
    except Invalid as invalid:
        raise _Denial(fault_in_words(invalid)) from None
    entry.remember(disk, policy.packed())
    return policy


def _answer(argv: list[str], target_name: str) -> str:
    from contenox_render.runtimes.portable_policy import unpacked  # Here, as even a failed import must be answered.

    target = hook_target(target_name)
    if sys.stdin.isatty():
        raise _Denial("a hook reads one event from stdin; see contenox-render hook --help")
    data = sys.stdin.buffer.read(_MAX_EVENT_BYTES + 1)
    if len(data) > _MAX_EVENT_BYTES:
        raise BadEventError("it is larger than 64 MiB")
    event = target.read_event(data, os.environ)
    entry = HomeEntry((argv, event.project))
    packed = entry.recall()
    return target.answer(event, unpacked(packed) if packed else _loaded_policy(argv, event.project, entry))


def _out_of_time(*_: object) -> NoReturn:
    raise _Denial(f"there was no answer within {_MAX_SECONDS} seconds")


def _answer_in_time(argv: list[str], target_name: str) -> str:
    if not hasattr(signal, "SIGALRM"):
        return _answer(argv, target_name)
    previous = signal.signal(signal.SIGALRM, _out_of_time)
    signal.alarm(_MAX_SECONDS)
    try:
        return _answer(argv, target_name)
    finally:
        signal.alarm(0)
        signal.signal(signal.SIGALRM, previous)


def _reason(fault: BaseException) -> str:
    if isinstance(fault, BadEventError):
        return f"the event is not understood: {fault}"
    # Of any other fault only the kind is shown: its text could quote a secret.
    return str(fault) if isinstance(fault, _Denial) else f"internal error ({type(fault).__name__})"


def run_hook(argv: list[str]) -> int:
    """A target that is missing or unknown is denied too, in the words of the first."""
    target_name = next((word for _, word in plain_words(argv) if word in TARGETS), TARGETS[0])
    try:
        output = _answer_in_time(argv, target_name)
    except BaseException as fault:
        output = hook_denial(target_name, f"contenox-render cannot judge this call, so it is denied: {_reason(fault)}")
    sys.stdout.write(output)
    return 0
