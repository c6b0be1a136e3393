"""The entry point. It imports next to nothing until it knows that there is work to do."""

import gc
import os
import sys

INTERRUPTED = 130
CLOSED_PIPE = 141

_TAKE_A_VALUE = ("-C", "--defaults", "--format", "--out", "--baseline", "--in")


def plain_words(argv: list[str]) -> list[tuple[int, str]]:
    """Return the words that are neither an option nor its value, with their indexes. The first is the command."""
    is_value = [False, *(word in _TAKE_A_VALUE for word in argv)]
    return [(index, word) for index, word in enumerate(argv) if not word.startswith("-") and not is_value[index]]


def wants_colour(is_terminal: bool) -> bool:
    return is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def _last_words(message: str, exit_code: int) -> int:
    try:  # noqa: SIM105 (contextlib is too slow to import here)
        sys.stderr.write(f"contenox-render: {message}\n")
    except OSError:
        pass
    return exit_code


def _exit_code(argv: list[str]) -> int:
    """Run a command. Those that run often first try their cache, before anything slow is imported."""
    name = next((word for _, word in plain_words(argv)), None)
    if name == "hook" and not {"-h", "--help"} & set(argv):
        from contenox_render.cli.hooking import run_hook

        return run_hook(argv)
    if name == "sandbox":
        from contenox_render.cli.sandboxed import run_if_unchanged

        if (exit_code := run_if_unchanged(argv)) is not None:
            return exit_code
    if name == "exec":
        from contenox_render.cli.launch import launch_if_unchanged

        launch_if_unchanged(argv)
    from contenox_render.cli.cache import repeat_render

    if (exit_code := repeat_render(argv)) is not None:
        return exit_code
    from contenox_render.cli.dispatch import dispatch

    return dispatch(argv)


def _run(argv: list[str]) -> int:
    if sys.stdout is None:
        return _last_words("error: stdout is closed, so there is nowhere to put the result", 2)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    exit_code = _exit_code(argv)
    sys.stdout.flush()
    return exit_code


def command() -> None:
    """Run `main` as the whole of a process, and exit."""
    # A run builds many long-lived objects and hardly a cycle, so collecting only costs time.
    gc.disable()
    # contenox takes file names and arguments for UTF-8, whatever the locale says. Python decides that as it starts.
    if sys.getfilesystemencoding() != "utf-8" and "utf8" not in sys._xoptions:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115 (it lasts as long as the process)
    exit_code = main()
    try:
        sys.stdout.flush()
        sys.stderr.flush()
    finally:
        # All is written. Tidying up would be a tenth of an unchanged render, and complain again of a broken stream.
        os._exit(exit_code)


def main(argv: list[str] | None = None) -> int:
    """Run a command line, and return its exit code. No exception gets past it."""
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except KeyboardInterrupt:
        return _last_words("interrupted", INTERRUPTED)
    except BrokenPipeError:
        return CLOSED_PIPE  # Whoever closed it, such as `head`, has all that they wanted.
    except OSError as fault:
        return _last_words(f"error: {fault.strerror}" + (f": {fault.filename!r}" if fault.filename else ""), 2)
    except MemoryError:
        return _last_words("error: out of memory", 2)
    except Exception as fault:
        if os.environ.get("CONTENOX_RENDER_DEBUG"):
            raise
        # Only its kind is shown: its text could quote a secret.
        return _last_words(f"internal error ({type(fault).__name__}); set CONTENOX_RENDER_DEBUG=1 to see where", 2)
