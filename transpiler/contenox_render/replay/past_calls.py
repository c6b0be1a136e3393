"""Read past calls from contenox's database, or from a file of JSON lines."""

import os
import sqlite3
from collections.abc import Callable
from typing import BinaryIO, NamedTuple

from contenox_render.files.database import read_database
from contenox_render.files.disk import FILE, MISSING
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, usage_error
from contenox_render.model.origin import Origin, Source
from contenox_render.project import Project
from contenox_render.read.calls import read_calls
from contenox_render.read.places import MARKER_NAME, STATE_FOLDER
from contenox_render.replay.tally import Tally
from contenox_render.runtimes.contenox.history import DATABASE_NAME, CallEnding, History, missing_column
from contenox_render.runtimes.contenox.tools import is_gated
from contenox_render.syntax.json_file import parse_json

_CALLS_BETWEEN_REPORTS = 2000


class PastCalls(NamedTuple):
    """The calls that were read, and what was left out."""

    tally: Tally
    unreadable: int
    runs: int | None = None
    """None for a file, which records neither runs nor answers."""
    other_runs: int = 0
    first_fault: Diagnostic | None = None


def _database(project: Project, written: str | None) -> Source:
    if written is not None:
        return project.source(written)
    if not project.use_home:
        raise usage_error("--no-home leaves no history to read", "name a database with --db, or a file with --calls")
    return Source(os.path.join(project.home, STATE_FOLDER, DATABASE_NAME), f"~/{STATE_FOLDER}/{DATABASE_NAME}", "home")


def _workspace_id(project: Project) -> str:
    path = project.places.state(MARKER_NAME)
    source = Source(path, project.places.label(path), "workspace")
    try:
        marker, _ = parse_json(source, project.fs.read, accept_bom=True, last_key_wins=True)
    except Invalid:
        marker = None
    if isinstance(marker, dict) and isinstance(id := marker.get("id"), str) and id:
        return id
    fault = "there is no such file" if project.fs.kind(path) == MISSING else 'it does not hold {"id":"..."}'
    help = "--everywhere takes every run and session; `contenox init` gives a workspace an id for its later runs"
    raise Invalid(error("history", Origin(source), f"cannot tell which runs are this workspace's: {fault}", help))


def from_database(
    project: Project, written: str | None, everywhere: bool, new_tally: Callable[[], Tally], required: bool = True
) -> PastCalls:
    """Read this workspace's runs, or every run and session. Raises `Invalid`.

    Unless `required`, a missing database, or a workspace with no id to find its runs by, gives no calls.
    """
    source = _database(project, written)
    has_id = everywhere or project.fs.kind(project.places.state(MARKER_NAME)) != MISSING
    if not required and (project.fs.kind(source.path) == MISSING or not has_id):
        return PastCalls(new_tally(), 0, 0)

    def refuse(message: str) -> Invalid:
        help = "run an agent first, or name a database of contenox 1.0 with --db or a file of JSON lines with --calls"
        return Invalid(error("history", Origin(source), message, help))

    def read(connection: sqlite3.Connection) -> PastCalls:
        if lack := missing_column(connection):
            raise refuse(f"this is not a history that can be replayed: {lack}")
        tally = new_tally()
        history = History(connection, tally.judged, project.progress)
        for call, outcome in history.calls(None if everywhere else _workspace_id(project)):
            call.add(outcome)
        return PastCalls(tally, history.unreadable, history.runs, history.other_runs)

    if (kind := project.fs.kind(source.path)) != FILE:
        no_log = "" if written else ", and the hook has logged no call here"
        raise refuse(
            "there is no history: " + (f"no such file{no_log}" if kind == MISSING else "this is not a regular file")
        )
    try:
        return read_database(source.path, read)
    except (sqlite3.Error, OSError) as fault:
        raise refuse(f"cannot read the history: {getattr(fault, 'strerror', None) or fault}") from None


def from_lines(project: Project, stream: BinaryIO, source: Source, tally: Tally) -> PastCalls:
    """Read one call from each line, and take it to have run. Raises `Invalid` if no line is a call."""
    read, unreadable, first_fault = 0, 0, None
    while True:
        try:
            for call in read_calls(stream, source):
                if (read := read + 1) % _CALLS_BETWEEN_REPORTS == 0:
                    project.progress(f"replaying call {read:,}")
                if is_gated(call.tools):
                    tally.judged(call).add(CallEnding(ran=True))
            break
        except Invalid as invalid:  # The stream is now past that line.
            unreadable, first_fault = unreadable + 1, first_fault or invalid.diagnostics[0]
        except ValueError:
            unreadable += 1
    if first_fault and not read:
        raise Invalid(first_fault)
    return PastCalls(tally, unreadable, first_fault=first_fault)
