"""Tell the globs that contenox ships from those that a user chose.

A grant replaces its parent's whole, so users often restate shipped globs. That does not make them the user's own:
`lint` does not blame the user for the routes round them, and `harden` does not add a goal for each.
"""

from functools import cache
from typing import Literal

import tomli

from contenox_render.model.config import Config
from contenox_render.read.places import CONFIG_NAME, shipped_file


@cache
def secret_globs() -> tuple[str, ...]:
    """Return the globs of the well-known secrets, whatever `--defaults` says.

    They are the files that contenox asks about before reading, then the ones that it always denies.
    """
    with open(shipped_file(CONFIG_NAME), "rb") as stream:
        envelopes = tomli.load(stream)["envelopes"]
    always_denied = (rule["when_value"] for rule in envelopes["read_only"]["always_deny"])
    return *envelopes["ask_always"]["files"]["read"]["approve_paths"], *always_denied


def shipped_globs(defaults: Config, axis: Literal["read", "write"]) -> frozenset[str]:
    """Return the globs that the defaults (`Build.defaults`) already protect from reading, or from writing.

    The axis matters: a glob that ships as a write deny is the user's own choice when they deny reading it.
    """
    globs = set(secret_globs())
    for envelope in defaults.envelopes.values():
        if grant := envelope.files and getattr(envelope.files, axis):
            globs |= {entry.value for entry in (*grant.deny_paths, *grant.approve_paths)}
    for owner in (defaults.policy, *defaults.envelopes.values()):
        if owner and owner.always_deny:
            globs |= {rule.when_value for rule in owner.always_deny.value if rule.when_op == "glob" and rule.when_value}
    return frozenset(globs)
