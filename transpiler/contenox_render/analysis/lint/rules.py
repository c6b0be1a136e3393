"""Every lint rule, and running them."""

from collections.abc import Iterator

from attrs import evolve

from contenox_render.analysis.lint import (
    allowlist_beats_ask,
    deny_bypass,
    dropped_protection,
    exposed_secret,
    invisible_character,
    never_matches,
    no_effect,
    shadowed_rule,
    unanchored_path,
    unsafe_allowlist,
)
from contenox_render.analysis.lint.subject import Subject
from contenox_render.model.diagnostic import Diagnostic, in_reading_order, unsilenced

_RULES = (
    shadowed_rule,
    allowlist_beats_ask,
    dropped_protection,
    never_matches,
    unanchored_path,
    unsafe_allowlist,
    deny_bypass,
    no_effect,
    invisible_character,
    exposed_secret,
)
# A render finds these too, so they come with the build.
FROM_THE_BUILD = {
    "runtime-differs": "Something that the runtime reads more permissively than our default reading does.",
    "shadowed-file": "A hand-written policy that hides a generated one.",
    "all-tools": "A declaration that gets every tool by accident.",
    "tool-dropped": "A tool name that resolves to nothing.",
}
SUMMARIES = {rule.CODE: (rule.__doc__ or "").split(". ")[0].rstrip(".") + "." for rule in _RULES} | FROM_THE_BUILD


def _findings(subject: Subject) -> Iterator[Diagnostic]:
    for rule in _RULES:
        causes: dict[object, Diagnostic] = {}
        for finding in rule.check(subject):
            causes.setdefault((finding.origin, rule is exposed_secret and finding.message), finding)
        yield from causes.values()
    for remark in subject.build.remarks if subject.build else ():
        # A list in which nothing resolves refuses its agent, for the same cause.
        code = "tool-dropped" if remark.code == "no-tools" else remark.code
        if code in SUMMARIES:
            yield evolve(remark, severity="warning", code=code)


def lint(subject: Subject) -> list[Diagnostic]:
    """Once for each cause, however many policies inherit it."""
    return in_reading_order(unsilenced(_findings(subject)))
