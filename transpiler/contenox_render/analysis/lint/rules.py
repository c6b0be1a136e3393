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
from contenox_render.model.codes import FINDINGS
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


def _findings(subject: Subject) -> Iterator[Diagnostic]:
    for rule in _RULES:
        causes: dict[object, Diagnostic] = {}
        for finding in rule.check(subject):
            causes.setdefault((finding.origin, rule is exposed_secret and finding.message), finding)
        yield from causes.values()
    for remark in subject.build.remarks if subject.build else ():
        # A list in which nothing resolves refuses its agent, for the same cause.
        code = "tool-dropped" if remark.code == "no-tools" else remark.code
        if code in FINDINGS:
            yield evolve(remark, severity="warning", code=code)


def lint(subject: Subject) -> list[Diagnostic]:
    """Once for each cause, however many policies inherit it."""
    return in_reading_order(unsilenced(_findings(subject)))
