"""A file of permissions that seems to apply, and is never read."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress

from contenox_render.analysis.lint.finding import Finding, finding
from contenox_render.analysis.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Origin, Source
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, STATE_FOLDER, Places
from contenox_render.syntax.disk import FILE
from contenox_render.syntax.text_file import MIB
from contenox_render.syntax.toml_file import parse_toml

CODE: Code = "unread-config"

# The nearest are looked at first, so only the depths of a very large tree are left out.
MAX_FOLDERS = 5000
_NOT_THE_USERS = frozenset({"node_modules", "vendor", "target", "dist", "build", "venv", "__pycache__"})


def _ignored_names(places: Places) -> frozenset[str]:
    """The plain names in the top `.gitignore`."""
    with suppress(OSError):
        text = places.fs.read(os.path.join(places.workspace, ".gitignore"), MIB).decode(errors="replace")
        return _NOT_THE_USERS | set(re.findall(r"(?m)^/?([\w.-]+)/?\s*$", text))
    return _NOT_THE_USERS


def _folders_with_config(places: Places) -> Iterator[str]:
    """Below the workspace. One with a marker is a workspace of its own, and a link leads out of this one."""
    ignored, pending = _ignored_names(places), deque([places.workspace])
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        folder, names = pending.popleft(), []
        with suppress(OSError):
            names = [name for name, is_folder in places.fs.entries(folder) if is_folder]
        if STATE_FOLDER in names and folder != places.workspace:
            if places.has(folder, MARKER_NAME) or places.fs.real(folder) != folder:
                continue
            if places.has(folder, CONFIG_NAME):
                yield folder
        pending += (os.path.join(folder, name) for name in names if name[0] != "." and name not in ignored)


def _nested(places: Places) -> Iterator[Finding]:
    for folder in _folders_with_config(places) if places.has(places.workspace, MARKER_NAME) else ():
        path = os.path.join(folder, STATE_FOLDER, CONFIG_NAME)
        source = Source(path, places.label(path), "workspace")
        with suppress(Invalid):  # Its text is wanted only for a comment that silences this.
            source = parse_toml(source, places.fs.read)[1]
        message = f"this file is never read: an agent that starts in its folder gets the workspace's {CONFIG_NAME}"
        help = f"move its rules there, or make its folder a workspace with a file {MARKER_NAME} beside it"
        yield finding(CODE, Origin(source), message, help)


def check(subject: Subject) -> Iterator[Finding]:
    if (build := subject.build) is None:
        return
    places = subject.project.places
    yield from _nested(places)
    path = os.path.join(places.workspace, ".claude", "settings.json")
    if any(agent.declared.imported for agent in build.agents.values()) and places.fs.kind(path) == FILE:
        from contenox_render.analysis.lint.unread_denies import lost_denies

        yield from lost_denies(subject, build, Source(path, places.label(path), "workspace"))
