"""Programs that run another command, and the variables that do not change which code a command runs."""

from collections.abc import Iterator, Sequence

from contenox_render.shell.expand import Argument
from contenox_render.shell.plain import SHELLS, base_name

# None of these names a program, a library, a file of options or a place to send data.
HARMLESS_VARIABLES = frozenset(
    """CI TZ TERM COLUMNS LINES LANG LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_TIME NO_COLOR FORCE_COLOR CLICOLOR
    CLICOLOR_FORCE CARGO_TERM_COLOR NODE_ENV NODE_NO_WARNINGS GOOS GOARCH CGO_ENABLED RUST_LOG RUST_BACKTRACE
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS""".split()  # noqa: SIM905
)

# These change nothing about the command but when it runs, so the command is judged in their place.
# Each has its options that stand alone, its options that take a value, and its number of operands before the command.
TRANSPARENT_WRAPPERS = {
    "timeout": ("--foreground --preserve-status -v --verbose", "-k -s --kill-after --signal", 1),
    "time": ("-p", "", 0),
    "nice": ("", "-n --adjustment", 0),
    "nohup": ("", "", 0),
    "command": ("-p", "", 0),
    "xargs": ("-0 -r -t -x --null --no-run-if-empty --verbose", "-d -I -L -n -P -s --max-args --max-procs", 0),
}

# These are judged themselves, and the command that they run as well if a deny or an ask names it.
LAUNCHERS = frozenset(
    """sudo doas su runuser pkexec env exec builtin stdbuf setsid ionice unbuffer caffeinate watch strace ltrace
    busybox fakeroot unshare nsenter xvfb-run parallel entr hyperfine npx pnpx bunx uvx corepack dotenv cross-env
    valgrind gtimeout""".split()  # noqa: SIM905
)
# As above, after one operand: a lock file, a folder, a priority.
LAUNCHERS_WITH_OPERAND = frozenset({"flock", "chroot", "chrt", "taskset"})
# As above, after one of these words.
LAUNCHING_WORDS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pipx", "pdm", "hatch", "rye", "pixi", "coverage"), ("run",)),
    **dict.fromkeys(("conda", "mamba", "micromamba"), ("run",)),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), ("exec", "dlx", "x")),
    **dict.fromkeys(("bundle", "asdf", "pyenv", "rbenv"), ("exec",)),
    **dict.fromkeys(("mise", "aws-vault", "op", "doppler"), ("--",)),
    **dict.fromkeys(("python", "python3"), ("-m",)),
    **dict.fromkeys(("find", "fd"), ("-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec", "--exec-batch")),
}

_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source")


def is_harmless_variable(name: str, *, is_exported: bool) -> bool:
    """Return whether setting a variable leaves later commands what they seem.

    A short lower-case name that is not exported is the shell's own, as in `for f in ...`; zsh ties `path` to `PATH`.
    """
    is_local = not is_exported and name.islower() and name.isalnum() and not name.endswith("path")
    return is_local or name in HARMLESS_VARIABLES


def wrapped_command(arguments: Sequence[Argument]) -> list[Argument] | None:
    """Return what one of `TRANSPARENT_WRAPPERS` runs, or None if it has an option that we do not know."""
    program = base_name(arguments[0].text)
    switches, with_value, operands = TRANSPARENT_WRAPPERS[program]
    at, placeholders = 1, []
    while at < len(arguments) and (option := arguments[at].text).startswith("-"):
        at += 1
        if option == "--":
            break
        name, value = option.partition("=")[::2] if option.startswith("--") else (option[:2], option[2:])
        if name in with_value.split():
            if name == option and at < len(arguments):
                value, at = arguments[at].text, at + 1
            placeholders += [value] if name == "-I" else []
        elif option not in switches.split() and not (program == "nice" and option[1:].isdigit()):
            return None
    at += operands
    if len(placeholders) > 1 or not all(each.is_fixed for each in arguments[:at]):
        return None
    return [
        each._replace(is_fixed=False) if any(p in each.text for p in placeholders) else each for each in arguments[at:]
    ]


def launched_commands(arguments: Sequence[Argument]) -> Iterator[Sequence[Argument]]:
    """Yield each command that a launcher may run. There can be several, as any option may take a value."""
    program = base_name(arguments[0].text)
    if program in LAUNCHING_WORDS:
        # Only `find` takes such a word anywhere. Elsewhere an operand before it names another subcommand.
        last = len(arguments) if program in ("find", "fd") or "--" in LAUNCHING_WORDS[program] else 0
        last = last or max(_possible_operands(arguments, 1), default=len(arguments)) + 1
        starts = [at + 1 for at, each in enumerate(arguments[:last]) if each.text in LAUNCHING_WORDS[program]]
    elif program in LAUNCHERS_WITH_OPERAND or program in ("timeout", "gtimeout"):
        starts = [at + 1 for at in _possible_operands(arguments, 1)]
    else:
        starts = [1] if program in LAUNCHERS or program in TRANSPARENT_WRAPPERS else []
    if program in ("su", "runuser"):
        starts += [at + 1 for at, each in enumerate(arguments) if each.text in ("-c", "--command")]
    for at in dict.fromkeys(at for start in starts for at in _possible_operands(arguments, start)):
        yield arguments[at:]


def _possible_operands(arguments: Sequence[Argument], start: int) -> Iterator[int]:
    """Yield the position of each word that may be the first operand: after an option, it may be that option's value."""
    may_be_a_value = False
    for at in range(start, len(arguments)):
        text = arguments[at].text
        if text.startswith("-") or ("=" in text and text.partition("=")[0].isidentifier()):
            may_be_a_value = text.startswith("-") and "=" not in text and text != "--"
            continue
        yield at
        if not may_be_a_value:
            return
        may_be_a_value = False


def shell_text(arguments: Sequence[Argument]) -> Argument | None:
    """Return the text that `sh -c`, `sh <(...)`, `eval` or `trap` runs."""
    program = base_name(arguments[0].text)
    if program == "eval":
        return Argument(" ".join(each.text for each in arguments[1:]), all(each.is_known for each in arguments))
    if program == "trap":
        return next((each for each in arguments[1:-1] if not each.text.startswith("-")), None)
    operands = _shell_operands(arguments) if program in SHELLS else []
    options = (each.text for each in arguments[1 : len(arguments) - len(operands)])
    if (program in SHELLS or program in ("source", ".")) and arguments[1:] and arguments[1].text.startswith("<("):
        return arguments[1]
    return operands[0] if operands and any(each[:1] == "-" != each[1:2] and "c" in each for each in options) else None


def runs_its_input(arguments: Sequence[Argument]) -> bool:
    """Return whether a command runs its standard input as shell text."""
    program = base_name(arguments[0].text)
    if program not in SHELLS and program not in ("source", "."):
        return False
    operands = _shell_operands(arguments)
    has_no_script = not operands or operands[0].text in ("/dev/stdin", "/dev/fd/0")
    return has_no_script or any(each.text == "-s" for each in arguments[: len(arguments) - len(operands)])


def _shell_operands(arguments: Sequence[Argument]) -> Sequence[Argument]:
    at = 1
    while at < len(arguments) and (option := arguments[at].text).startswith(("-", "+")):
        takes_a_value = option in ("--rcfile", "--init-file") or (option[1:2] != "-" and "o" in option.lower())
        at += 2 if takes_a_value else 1
    return arguments[at:]


def plain_spelling(words: Sequence[str]) -> list[str]:
    """Return a command as a rule would name it: `./RM` and `rm@1` as `rm`, `git -C . push` as `git push`."""
    program, at = base_name(words[0]).lower(), 1
    while program == "git" and at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_OPTIONS_WITH_VALUE else 1
    return [program.partition("@")[0] or program, *words[at:]]


def runs_a_command(program: str) -> bool:
    """Return whether a program takes a command to run as its first operand."""
    return program in SHELLS or program in LAUNCHERS or program in TRANSPARENT_WRAPPERS
