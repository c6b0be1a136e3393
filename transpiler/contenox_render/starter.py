"""Starting a workspace. A file that exists is never touched."""

import os
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from contenox_render.emit.json_bytes import json_bytes
from contenox_render.files.paths import shown_from
from contenox_render.project import Project
from contenox_render.queries.schema import SCHEMA_NAME, TESTS_SCHEMA_NAME, config_schema, tests_schema
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, shipped_file
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.report import Document


class InitReport(NamedTuple):
    created: list[str]
    kept: list[str]
    starter: str | None
    """The envelope that was written, if one was."""

    def to_json(self) -> Document:
        return {"created": self.created, "kept": self.kept}


def _create(path: str, data: bytes) -> bool:
    try:
        stream = open(path, "xb")  # noqa: SIM115
    except FileExistsError:
        return False
    try:
        with stream:
            stream.write(data)
    except BaseException:
        os.unlink(path)  # Half a file would be kept for good by the next run.
        raise
    return True


def _starter(name: str) -> bytes:
    return Path(shipped_file(os.path.join("starter", name))).read_bytes()


def init(project: Project) -> InitReport:
    places = project.places
    os.makedirs(places.state(), exist_ok=True)
    is_new = not os.path.lexists(places.state(CONFIG_NAME))
    files = {CONFIG_NAME: _starter(CONFIG_NAME), TESTS_NAME: _starter("envelope-tests.toml" if is_new else TESTS_NAME)}
    # The starter's envelope can be tested, and a #:schema line needs its schema, only where a starter is written.
    if is_new:
        files[SCHEMA_NAME] = json_bytes(config_schema())
    if not os.path.lexists(places.state(TESTS_NAME)):
        files[TESTS_SCHEMA_NAME] = json_bytes(tests_schema())
    files[MARKER_NAME] = f'{{"id":"{uuid4()}"}}'.encode()
    files[".gitignore"] = _starter("gitignore")
    report = InitReport([], [], "review" if is_new else None)
    for name, data in files.items():
        path = places.state(name)
        (report.created if _create(path, data) else report.kept).append(shown_from(project.working_folder, path))
    return report
