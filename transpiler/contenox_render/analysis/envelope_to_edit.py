"""Which envelope a command edits to change a policy, and a grant of it as TOML would state it."""

from typing import Any

from contenox_render.model.envelope import Grant
from contenox_render.model.origin import Stated
from contenox_render.model.table import stated_keys
from contenox_render.read.duration import wait_in_words
from contenox_render.targets.contenox.build import Build


def envelope_of(build: Build, name: str) -> str | None:
    """The envelope whose edit reaches a policy. None for a hand-written one."""
    envelope = name if name in build.envelopes else build.agents[name].posture.value if name in build.agents else None
    return envelope if envelope in build.envelopes and name not in build.inputs.hand_written else None


def as_written(grant: Grant) -> dict[str, Any]:
    written: dict[str, Any] = {}
    for key, stated in stated_keys(grant).items():
        if isinstance(stated, Stated):
            written[key] = wait_in_words(stated.value) if key == "timeout" else stated.value
        elif stated:
            written[key] = [entry.value for entry in stated]
    return written
