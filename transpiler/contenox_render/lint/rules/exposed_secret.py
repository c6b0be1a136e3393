"""`exposed-secret`: a secret that another tool declares and a file tool may read without asking."""

from collections.abc import Iterator

from contenox_render.engine.calls import call_in_words
from contenox_render.inventory.exposure import Exposures
from contenox_render.lint.finding import Finding, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.text import listing

CODE: Code = "exposed-secret"


def check(subject: Subject) -> Iterator[Finding]:
    if not subject.secrets or subject.faults:
        return
    exposures = Exposures(subject.project.builds())
    for secret in subject.secrets:
        if found := list(exposures.of(secret)):
            names = listing(dict.fromkeys(each.policy for each in found), most=3)
            message = f"{call_in_words(found[0].call)}, a secret of {secret.declared_by}, is allowed under {names}"
            help = "`contenox-render protect` prints rules that deny it, and `protect --write` adds them"
            yield finding(CODE, secret.origin, message, help, cause=secret.path)
