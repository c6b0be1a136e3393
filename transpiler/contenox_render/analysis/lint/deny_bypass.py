"""A path that is denied to reading, yet that another route reads unasked."""

from collections.abc import Iterator

from contenox_render.analysis.lint.finding import Finding
from contenox_render.analysis.lint.read_denies import read_denies
from contenox_render.analysis.lint.subject import Subject


def check(subject: Subject) -> Iterator[Finding]:
    # Most workspaces deny no path of their own, and need not load the analysis of routes.
    if denies := read_denies(subject):
        from contenox_render.analysis.lint.deny_routes import bypasses

        yield from bypasses(subject, denies)
