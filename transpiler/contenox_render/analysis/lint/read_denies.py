"""The paths that the user denies to reading."""

from typing import NamedTuple

from contenox_render.analysis.lint.glob_mends import glob_fault, meant_glob, without_dead_patterns
from contenox_render.analysis.lint.subject import Subject, Use
from contenox_render.model.diagnostic import unsilenced, warning
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.policy import Policy
from contenox_render.targets.contenox.axes import READ_TOOLS


class ReadDeny(NamedTuple):
    glob: str
    """As it is meant. The routes round a dead glob are told at once, so that mending it brings no new finding."""
    origin: Origin
    use: Use


def _shipped_globs(subject: Subject) -> set[str]:
    if subject.shipped or subject.build is None:
        return set()
    defaults = subject.build.defaults
    lists = [each.always_deny for each in (defaults.policy, *defaults.envelopes.values()) if each]
    return {rule.when_value or "" for rules in lists if rules for rule in rules.value}


def _as_meant(glob: str, origin: Origin) -> str | None:
    """A user who accepts that a glob seems dead means it as it is written."""
    is_dead = glob_fault(glob) and unsilenced([warning("never-matches", origin, "")])
    return meant_glob(glob, anchor=True) if is_dead else without_dead_patterns(glob)


def read_denies(subject: Subject) -> dict[Policy, list[ReadDeny]]:
    """Restating a shipped rule, as the runtime's reading asks for, does not make its gaps the user's."""
    shipped = _shipped_globs(subject)
    found: dict[Policy, list[ReadDeny]] = {}
    for use in subject.uses("glob"):
        (key, _, glob), rule = use.condition, use.rule
        if rule.action != "deny" or key != "path" or len(rule.when) > 1 or not rule.covers(*READ_TOOLS[0]):
            continue
        if (glob in shipped and rule.tool in ("*", "")) or subject.restates_shipped(Stated(glob, use.origin)):
            continue
        if meant := _as_meant(glob, use.origin):
            found.setdefault(use.evaluator.policy, []).append(ReadDeny(meant, use.origin, use))
    return found
