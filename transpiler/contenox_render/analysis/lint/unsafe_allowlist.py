"""An allowlist entry that runs anything: a bare shell, interpreter or wrapper."""

import re
from collections.abc import Iterator

from contenox_render.analysis.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.text import quote

CODE: Code = "unsafe-allowlist"

# For each kind of program, the words that make it run something else.
_RUNNERS = {
    r"(?:ba|da|a|k|z|c|tc|fi)?sh|pwsh|powershell|cmd": "-c ./anything",
    r"(?:python|pypy|ipython|node|nodejs|deno|bun|ruby|perl|php|lua|tclsh|Rscript|osascript)[\d.]*": "./anything",
    r"[gm]?awk": "-f ./anything",
    r"find": ". -exec ./anything {} +",
    (
        r"eval|exec|source|\.|env|command|builtin|xargs|nohup|setsid|timeout|watch|time|nice|ionice|stdbuf|chroot"
        r"|sudo|doas|su|ssh|busybox|strace|parallel|npx|uvx|bunx"
    ): "./anything",
    r"(?:uv|poetry|pipenv|pdm|hatch|pipx|conda) run|(?:npm|pnpm|yarn|bundle) exec|(?:pnpm|yarn) dlx": "./anything",
}
_ONLY_PRINTS = ("--version", "--help", "-V", "-h")


def _way_to_run_anything(entry: str) -> str | None:
    """Options alone do not pin a runner down; a script's or a module's name does."""
    words = entry.split()
    if any(word in _ONLY_PRINTS for word in words) or words == ["command", "-v"]:
        return None
    named = " ".join(word for word in words if not word.startswith("-") and not word.isdigit())
    # Whatever folder find is given, -exec can still follow.
    runner = "find" if words[0] == "find" else named
    ending = next((ending for pattern, ending in _RUNNERS.items() if re.fullmatch(pattern, runner)), None)
    return ending and (ending if len(words) == 1 else ending.removeprefix(". ").removeprefix("-c "))


def check(subject: Subject) -> Iterator[Diagnostic]:
    for use in subject.written("command_prefix_allowlist"):
        for entry, origin in use.entries if use.rule.action == "allow" else ():
            if entry.split() and (ending := _way_to_run_anything(entry)):
                message = f"{quote(entry)} runs whatever it is given, so `{entry} {ending}` is allowed unasked"
                yield warning(CODE, origin, message, 'remove it, or name what it may run, as in "python3 -m pytest"')
