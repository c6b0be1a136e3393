"""`unsafe-allowlist`: an allowlist entry that can run anything, such as a shell, an interpreter or a wrapper."""

import re
import shlex
from collections.abc import Iterator

from contenox_render.lint.finding import Finding, finding, removing
from contenox_render.lint.subject import Subject, chosen_entries
from contenox_render.model.codes import Code
from contenox_render.model.text import quote
from contenox_render.shell.catalogue import catalogue, fill

CODE: Code = "unsafe-allowlist"

_ANYTHING = "./anything"
# For each kind of program, the words that make it run something else.
_RUNNERS = {
    r"(?:ba|da|a|k|z|c|tc|fi)?sh|pwsh|powershell|cmd": "-c ./anything",
    r"(?:python|pypy|ipython|node|nodejs|deno|bun|ruby|perl|php|lua|tclsh|Rscript|osascript)[\d.]*": _ANYTHING,
    r"[gm]?awk": "-f ./anything",
    r"find": ". -exec ./anything {} +",
    (
        r"eval|exec|source|\.|env|command|builtin|xargs|nohup|setsid|timeout|watch|time|nice|ionice|stdbuf|chroot"
        r"|sudo|doas|su|ssh|busybox|strace|parallel|npx|uvx|bunx"
    ): _ANYTHING,
    r"(?:uv|poetry|pipenv|pdm|hatch|pipx|conda) run|(?:npm|pnpm|yarn|bundle) exec|(?:pnpm|yarn) dlx": _ANYTHING,
    r"(?:docker|podman|kubectl) (?:run|exec)": "any-name ./anything",
    r"podman|kubectl": "exec any-name -- ./anything",
    r"gh": "alias set --shell x ./anything",
    r"terraform|tofu": "apply -auto-approve",
    r"cargo|yarn|pnpm|uv|poetry|pipenv|pdm|hatch|pipx|conda": "run anything",
    r"pip3?": "install ./anything",
}
_ONLY_PRINTS = ("--version", "--help", "-V", "-h")


def _catalogued_ending(name: str) -> str | None:
    """Only where the caller writes the command. A build tool runs the project's code, which is why it is listed."""
    program = catalogue().get((name,))
    for example in program.examples.get("runs", ()) if program and not program.builds else ():
        if any("{command}" in word or word == "{argv}" for word in example):
            return shlex.join(fill(example, file="notes.txt", url="https://example.com/", command=[_ANYTHING]))
    return None


def way_to_run_anything(entry: str) -> str | None:
    """Return the arguments with which an entry runs any program, or None if it cannot.

    Options alone do not limit what it runs; the name of a script, a module or a subcommand does.
    """
    words = re.sub(r"^git -C \S+", "git", entry).split()
    if any(word in _ONLY_PRINTS for word in words) or words == ["command", "-v"]:
        return None
    named = " ".join(word for word in words if not word.startswith("-") and not word.isdigit())
    # Whatever folder find is given, -exec can still follow.
    runner = "find" if words[0] == "find" else named
    ending = next((ending for pattern, ending in _RUNNERS.items() if re.fullmatch(pattern, runner)), None)
    if ending is None:
        return _catalogued_ending(named)
    return ending if len(words) == 1 else ending.removeprefix(". ").removeprefix("-c ")


def check(subject: Subject) -> Iterator[Finding]:
    # Running code of its own choosing is what a sandbox is there to let an agent do.
    unconfined = (use for use in subject.uses("command_prefix_allowlist") if not subject.is_sandboxed(use.name))
    for entry, origin in dict.fromkeys(entry for _, entry in chosen_entries(subject, unconfined)):
        if ending := way_to_run_anything(entry):
            message = f"{quote(entry)} can be made to run anything: it also allows `{entry} {ending}`"
            help = 'remove it, or name what it may run, as in "git status" or "python3 -m pytest"'
            yield finding(CODE, origin, message, help, remedy=removing(origin, entry))
