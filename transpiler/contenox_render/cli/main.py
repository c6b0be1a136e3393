"""The entry point. It imports next to nothing until it knows that there is work to do."""

import gc
import os
import sys

INTERRUPTED = 130
CLOSED_PIPE = 141


def _last_words(message: str, exit_code: int) -> int:
    try:
        sys.stderr.write(f"contenox-render: {message}\n")
        sys.stderr.flush()
    except OSError:
        _discard(sys.stderr.fileno())
    return exit_code


def _discard(descriptor: int) -> None:
    """Python flushes each stream once more as it exits, and would complain of a broken one again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def _run(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    from contenox_render.cli.cache import replay

    exit_code = replay(argv)
    if exit_code is None:
        from contenox_render.cli.dispatch import dispatch

        exit_code = dispatch(argv)
    sys.stdout.flush()
    return exit_code


def command() -> int:
    """`main`, for a process of its own."""
    # A run builds many long-lived objects and few cycles, so collecting often, or at exit, only costs time.
    gc.set_threshold(1_000_000)
    exit_code = main()
    gc.freeze()
    return exit_code


def main(argv: list[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return _last_words("interrupted", INTERRUPTED)
    except BrokenPipeError:
        _discard(sys.stdout.fileno())
        return _last_words("the output pipe was closed", CLOSED_PIPE)
    except OSError as fault:
        if fault.filename is None:
            _discard(sys.stdout.fileno())
        return _last_words(f"error: {fault.strerror}" + (f": {fault.filename!r}" if fault.filename else ""), 2)
    except MemoryError:
        return _last_words("error: out of memory", 2)
    except Exception as fault:
        if os.environ.get("CONTENOX_RENDER_DEBUG"):
            raise
        # Only its kind is shown: its text could quote a secret.
        return _last_words(f"internal error ({type(fault).__name__}); set CONTENOX_RENDER_DEBUG=1 to see where", 2)
