"""A secret that another tool declares, and that some policy lets a file tool read unasked."""

from collections.abc import Iterator

from contenox_render.analysis.exposure import Exposures
from contenox_render.analysis.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.text import listing
from contenox_render.targets.contenox.engine.calls import call_in_words

CODE: Code = "exposed-secret"


def check(subject: Subject) -> Iterator[Diagnostic]:
    if not subject.secrets:
        return
    exposures = Exposures(subject.builds)
    for secret in subject.secrets:
        if found := list(exposures.of(secret)):
            names = listing(dict.fromkeys(each.policy for each in found), most=3)
            message = f"{call_in_words(found[0].call)}, a secret of {secret.declared_by}, is allowed under {names}"
            yield warning(CODE, secret.origin, message, "`contenox-render protect` prints the rules that deny it")
