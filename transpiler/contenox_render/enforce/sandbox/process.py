"""Run the engine so that the command inside seems to be run directly: same streams, same signals, same exit code.

By itself `srt` kills the command on any signal and then exits 0, and if it is killed it cleans nothing up.
"""

import fcntl
import os
import selectors
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

_TAIL_BYTES = 2**15
# A terminal sends these to every process of a job. The others are meant for the command alone.
_JOB_SIGNALS = (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGWINCH)
_SIGNALS = (*_JOB_SIGNALS, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_SECONDS_TO_DIE = 2
_NOWHERE = -1


class Ending(NamedTuple):
    exit_code: int
    signal_number: int
    """The signal that we passed on and that ended the command, or 0."""
    output: str
    """The end of what the command wrote to either stream."""


def _descendants(pid: int) -> dict[int, list[str]]:
    """Return the living processes below one, oldest first, each with its ids from the outermost namespace inwards."""
    processes: dict[int, tuple[int, list[str]]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError, KeyError), open(f"/proc/{name}/status", encoding="latin-1") as stream:
            fields = {key: value for key, _, value in (line.partition(":") for line in stream)}
            processes[int(name)] = int(fields["PPid"]), fields["NSpid"].split()
    found = [pid]
    for parent in found:
        found += [child for child, (its_parent, _) in processes.items() if its_parent == parent]
    return {child: processes[child][1] for child in found[1:]}


def _confined_processes(engine: int) -> list[int]:
    """Return the command's processes, its own first. They share the innermost namespace with one of srt's."""
    processes = _descendants(engine)
    depth = max(map(len, processes.values()), default=0)
    return [pid for pid, ids in processes.items() if len(ids) == depth > 1 and ids[-1] != "1"]


def _is_alive(pid: int) -> bool:
    with suppress(OSError), open(f"/proc/{pid}/stat", encoding="latin-1") as stream:
        return stream.read().rpartition(") ")[2][0] != "Z"
    return False


def _kill_all(engine: int) -> None:
    inside = _descendants(engine)
    with suppress(OSError):
        os.killpg(engine, signal.SIGKILL)
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while any(map(_is_alive, inside)) and time.monotonic() < deadline:
        time.sleep(0.01)


def _start_guardian(clean_up: Callable[[], object]) -> int:
    """Fork a process that ends the engine and cleans up if we are killed. Return a pipe for the engine's id."""
    reading, writing = os.pipe()
    if os.fork():
        os.close(reading)
        return writing
    try:
        os.setsid()
        # Whoever reads our streams must not wait for the guardian.
        for descriptor in (writing, 0, 1, 2):
            with suppress(OSError):
                os.close(descriptor)
        with open(reading, "rb") as stream:
            words = stream.read().split()
        if b"done" not in words:
            for engine in words:
                _kill_all(int(engine))
            clean_up()
    finally:
        os._exit(0)


def _copy_size(source: int, target: int) -> None:
    with suppress(OSError):
        fcntl.ioctl(target, termios.TIOCSWINSZ, fcntl.ioctl(source, termios.TIOCGWINSZ, bytes(8)))


def _channel(stream: int) -> tuple[int, int]:
    """Return both ends of something that the command takes for this stream: a terminal for a terminal, else a pipe."""
    if not os.isatty(stream):
        return os.pipe()
    reading, writing = os.openpty()
    modes = termios.tcgetattr(writing)
    modes[1] &= ~termios.OPOST  # The real terminal does its own processing.
    termios.tcsetattr(writing, termios.TCSANOW, modes)
    _copy_size(stream, writing)
    return reading, writing


def _pass_on(data: bytes, stream: int) -> bool:
    try:
        while data and stream != _NOWHERE:
            try:
                data = data[os.write(stream, data) :]
            except BlockingIOError:
                time.sleep(0.01)
    except OSError:
        return False
    return True


def _relay(channels: dict[int, int], engine: subprocess.Popen[bytes]) -> str:
    """Copy each channel to its stream until the command ends. Return the end of what went through."""
    tail = b""
    with selectors.SelectSelector() as selector:
        for reading in channels:
            selector.register(reading, selectors.EVENT_READ)
        while channels and ((ready := selector.select(0.5)) or engine.poll() is None):
            for key, _ in ready:
                data = b""
                with suppress(OSError):  # A terminal whose other end is closed fails, where a pipe gives no bytes.
                    data = os.read(key.fd, 2**16)
                tail = (tail + data)[-_TAIL_BYTES:]
                if not data or not _pass_on(data, channels[key.fd]):
                    # If our reader has gone, the command now learns so as it would have without us.
                    selector.unregister(key.fd)
                    del channels[key.fd]
                    os.close(key.fd)
    return tail.decode(errors="replace")


class Supervisor:
    """Runs one command. From its making until `release`, a signal waits its turn, and a kill leads to `clean_up`."""

    def __init__(self, clean_up: Callable[[], object], *, quiet: bool) -> None:
        self._quiet = quiet
        self._guardian = _start_guardian(clean_up)
        self._engine: subprocess.Popen[bytes] | None = None
        self._has_started: Callable[[], bool] = bool
        self._channels: dict[int, int] = {}
        self._received: list[int] = []
        self._stopped_by = 0
        # A signal that is ignored, as under nohup, stays so.
        self._handlers = {
            number: signal.signal(number, self._forward)
            for number in _SIGNALS
            if signal.getsignal(number) is not signal.SIG_IGN
        }

    def _forward(self, number: int, _frame: object) -> None:
        inside = _confined_processes(self._engine.pid) if self._engine and self._has_started() else []
        if number == signal.SIGWINCH:
            for reading, stream in self._channels.items():
                _copy_size(stream, reading)
        elif not inside:
            self._stopped_by = number
            if self._engine:
                _kill_all(self._engine.pid)
        self._received.append(number)
        for pid in inside if number in _JOB_SIGNALS else inside[:1]:
            with suppress(OSError):
                os.kill(pid, number)

    def run(
        self, argv: Sequence[str], folder: str, environment: Mapping[str, str], has_started: Callable[[], bool]
    ) -> Ending:
        """Run the engine to its end. `has_started` tells whether it has got as far as the command."""
        if self._stopped_by:
            return Ending(128 + self._stopped_by, self._stopped_by, "")
        # One channel for both streams, where they are one, keeps their order.
        streams = (_NOWHERE,) if self._quiet else (1,) if os.path.sameopenfile(1, 2) else (1, 2)
        ends = [_channel(stream) for stream in streams]
        self._channels = {reading: stream for (reading, _), stream in zip(ends, streams, strict=True)}
        self._has_started = has_started
        self._engine = engine = subprocess.Popen(
            argv,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL if self._quiet else None,
            stdout=ends[0][1],
            stderr=ends[-1][1],
            start_new_session=True,
        )
        os.write(self._guardian, b"%d\n" % engine.pid)
        for _, writing in ends:
            os.close(writing)
        output, code = _relay(self._channels, engine), engine.wait()
        if self._stopped_by:
            return Ending(128 + self._stopped_by, self._stopped_by, output)
        code = 128 - code if code < 0 else code
        return Ending(code, code - 128 if code - 128 in self._received else 0, output)

    def release(self) -> None:
        """Say that the cleaning up is done."""
        with suppress(OSError):
            os.write(self._guardian, b"done")
        os.close(self._guardian)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
