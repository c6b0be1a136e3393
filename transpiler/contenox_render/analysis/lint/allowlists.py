"""The allowlist entries that the user chose."""

from collections.abc import Iterable, Iterator

from contenox_render.analysis.lint.subject import Subject, Use
from contenox_render.model.origin import Stated


def chosen_entries(subject: Subject, uses: Iterable[Use]) -> Iterator[tuple[Use, Stated[str]]]:
    for use in uses:
        for entry in use.entries if use.rule.action == "allow" else ():
            if entry.value.split() and not subject.restates_shipped(entry):
                yield use, entry


def allowed_entries(subject: Subject) -> Iterator[tuple[Use, Stated[str]]]:
    """Each once."""
    return chosen_entries(subject, subject.written("command_prefix_allowlist"))
