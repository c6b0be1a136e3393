"""A glob or a list entry that cannot match what it seems to."""

from collections.abc import Iterator

from contenox_render.analysis.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.policy import NAME_OPERATORS
from contenox_render.model.text import quote
from contenox_render.targets.contenox.engine.glob_flaws import glob_flaw

CODE: Code = "never-matches"


def check(subject: Subject) -> Iterator[Diagnostic]:
    for use in subject.written("glob"):
        if flaw := glob_flaw(use.condition.value):
            message = f"{quote(use.condition.value)} does not match what it seems to: {flaw.reason}"
            yield warning(CODE, use.origin, message, flaw.fix)
    for use in subject.written(*NAME_OPERATORS):
        for entry, origin in use.entries:
            program = entry.split()[0].rpartition("/")[2] if entry.split() else ""
            if program != entry:
                message = f"{quote(entry)} never matches: this list is compared with a program's bare name"
                others = ", and allowlist the commands that are fine under a stricter grant" if " " in entry else ""
                yield warning(CODE, origin, message, f"write {quote(program)} to cover every use of it{others}")
