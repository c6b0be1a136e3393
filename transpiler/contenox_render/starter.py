"""`init`: write a workspace's first files. A file that exists is never touched."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from attrs import evolve

from contenox_render.edit.saving import FileChange, save
from contenox_render.emit.json_bytes import json_bytes
from contenox_render.enforce.sandbox.stand_ins import check_engine
from contenox_render.files.paths import shown_from
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.project import Project
from contenox_render.queries.schema import SCHEMA_NAME, TESTS_SCHEMA_NAME, config_schema, tests_schema
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, shipped_file
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.report import Document
from contenox_render.runtimes.by_name import CONTENOX, RUNTIME_NAMES
from contenox_render.runtimes.permission_paths import autorun_paths, extra_globs, permission_paths

ENVELOPES = ("review", "dev", "ci")


class Need(NamedTuple):
    """Something that this machine lacks for the sandbox."""

    runtimes: list[str]
    fault: Diagnostic


class InitReport(NamedTuple):
    """The files that `init` wrote and left alone, and what is still needed."""

    created: list[str]
    kept: list[str]
    has_starter: bool
    """Whether the starter's envelopes were written."""
    needs: list[Need]
    still_open: list[str]
    """The routes that cannot be closed in this workspace, on this machine."""

    def to_json(self) -> Document:
        needs = [{"in": runtimes, "message": fault.message, "help": fault.help} for runtimes, fault in self.needs]
        return {"created": self.created, "kept": self.kept, "sandbox_needs": needs, "open": self.still_open}


def _starter(name: str) -> bytes:
    return Path(shipped_file(os.path.join("starter", name))).read_bytes()


def _fitted(project: Project, files: dict[str, bytes]) -> tuple[dict[str, bytes], list[str]]:
    """Harden the starter for what only this workspace has, such as hook scripts or a disk that ignores letter case.

    Return its files, and a sentence for each route that cannot be closed here.
    """
    started = project.with_files(files)
    own_files = extra_globs(started, [*permission_paths(started), *autorun_paths(started)])
    if not own_files and not project.places.ignores_case:
        return files, []
    from contenox_render.harden.plan import proved_plan
    from contenox_render.harden.rounds import Request
    from contenox_render.reach.routes import route_in_words
    from contenox_render.runtimes.by_name import runtime_title

    plan = proved_plan(started, Request(ENVELOPES, runtimes=RUNTIME_NAMES))
    first = {(each.policy, each.route.runtime): each for each in reversed(plan.still_open)}
    return files | plan.files, [
        f"{name} in {runtime_title(runtime)}: {route_in_words(each.route)}" for (name, runtime), each in first.items()
    ]


def _sandbox_needs(project: Project) -> Iterator[Need]:
    """Claude Code has an engine of its own, and every other runtime uses `srt`."""
    others = [name for name in RUNTIME_NAMES if name != "claude-code"]
    for runtimes, tried_as in ((["claude-code"], "claude-code"), (others, CONTENOX)):
        try:
            check_engine(project, "dev", tried_as)
        except Invalid as invalid:
            yield Need(runtimes, invalid.diagnostics[0])


def init(project: Project) -> InitReport:
    """Write whichever of a workspace's files are missing, and check that the starter's sandbox can start."""
    found = project.places
    # contenox marks home as a workspace too, and a project below it must not be taken for part of that one.
    workspace = found.start if found.workspace == found.real_home else found.workspace
    project = evolve(project, workspace=workspace, use_home=False, defaults=None)
    state = project.places.state
    has_starter = not os.path.lexists(state(CONFIG_NAME))
    tests = _starter("envelope-tests.toml" if has_starter else TESTS_NAME)
    files = {state(CONFIG_NAME): _starter(CONFIG_NAME), state(TESTS_NAME): tests}
    still_open: list[str] = []
    if has_starter:
        files, still_open = _fitted(project, files)
        files[state(SCHEMA_NAME)] = json_bytes(config_schema())
    if not os.path.lexists(state(TESTS_NAME)):  # Only a file of ours has the #:schema line that needs it.
        files[state(TESTS_SCHEMA_NAME)] = json_bytes(tests_schema())
    files[state(MARKER_NAME)] = f'{{"id":"{uuid4()}"}}'.encode()
    files[state(".gitignore")] = _starter("gitignore")

    kept = [path for path in files if os.path.lexists(path)]
    created = [path for path in files if path not in kept]
    save([FileChange(path, None, files[path]) for path in created], project)
    needs = list(_sandbox_needs(evolve(project))) if has_starter else []
    shown = ([shown_from(project.working_folder, path) for path in paths] for paths in (created, kept))
    return InitReport(next(shown), next(shown), has_starter, needs, still_open)
