"""`false-vouch`: a vouch in `policy-tests.toml` that leaves out an effect which the command is known to have."""

import shlex
from collections.abc import Iterator

from contenox_render.lint.finding import Finding, Remedy, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.edit import RemoveValue
from contenox_render.model.policy_tests import Effect
from contenox_render.model.text import quote
from contenox_render.reach.vouches import Vouches, hidden_by

CODE: Code = "false-vouch"

_IN_WORDS: dict[Effect, str] = {
    "runs": "run any program",
    "reads": "print any file, or the environment",
    "tracked": "print any file that git holds",
    "writes": "write files",
    "network": "reach another host",
}


def check(subject: Subject) -> Iterator[Finding]:
    for vouch in Vouches(subject.effects).commands.values() if subject.build else ():
        if hidden := hidden_by(vouch):
            message = (
                f"this vouch is not true: {quote(vouch.subject)} can {_IN_WORDS[hidden.effect]}, "
                f"as in `{shlex.join(hidden.argv)}`"
            )
            help = "remove it, as no proof counts it; then take the command off the allowlist, or add a sandbox"
            remedy = Remedy("remove the vouch", (RemoveValue(vouch.origin.source.path, vouch.origin.path),))
            yield finding(CODE, vouch.origin, message, help, at_key=True, remedy=remedy)
