"""A history, as the runtime stores one."""

import json
import sqlite3
from contextlib import closing

WORKSPACE_ID = "0f0f0f0f-0000-4000-8000-00000000abcd"
TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE IF NOT EXISTS message_indices (id TEXT PRIMARY KEY, name TEXT, workspace_id TEXT);
CREATE TABLE IF NOT EXISTS messages (idx_id TEXT, payload TEXT, added_at TIMESTAMP);
CREATE TABLE IF NOT EXISTS hitl_approvals (
    id TEXT, session_id TEXT, state TEXT, resolution TEXT, created_at TIMESTAMP, resolved_at TIMESTAMP
);
"""
ASKED_AT = "2026-05-04 10:00:00.123456789 +0000 UTC"
LATER = "2026-05-04 10:00:09 +0000 UTC"


def step(name, args, reply="ok", state=None, by=None, at=LATER, id=None):
    """One call. With no `state` nobody was asked, and with a `reply` of None none was stored."""
    return {"name": name, "args": args, "reply": reply, "state": state, "by": by, "at": at, "id": id}


def command(line, **how):
    program, *args = line.split()
    return step("local_shell.local_shell", {"command": program, "args": args}, **how)


def approved(*lines):
    return [command(line, state="approved") for line in lines]


def refused(line, **how):
    return command(line, **({"state": "denied", "reply": "User denied the operation."} | how))


def connect(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(path)
    connection.executescript(TABLES)
    return connection


def add_message(connection, run, payload):
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    connection.execute("INSERT INTO messages VALUES (?, ?, ?)", (run, data, ASKED_AT))


def add_run(connection, steps, run="run", workspace=WORKSPACE_ID):
    connection.execute("INSERT OR IGNORE INTO message_indices VALUES (?, ?, ?)", (run, run, workspace))
    for number, each in enumerate(steps):
        id, args = each["id"] or f"call_{number}", each["args"]
        function = {"name": each["name"], "arguments": args if isinstance(args, str) else json.dumps(args)}
        add_message(connection, run, {"role": "assistant", "callTools": [{"id": id, "function": function}]})
        if each["reply"] is not None:
            add_message(connection, run, {"role": "tool", "tool_call_id": id, "content": each["reply"]})
        if each["state"]:
            resolution = json.dumps({"decidedBy": each["by"]} if each["by"] else {})
            row = id, run, each["state"], resolution, ASKED_AT, each["at"]
            connection.execute("INSERT INTO hitl_approvals VALUES (?, ?, ?, ?, ?, ?)", row)
    connection.commit()


def record(ws, *steps, **where):
    ws.write(".contenox/workspace.id", json.dumps({"id": WORKSPACE_ID}))
    path = ws.home / ".contenox/local.db"
    with closing(connect(path)) as connection:
        add_run(connection, steps, **where)
    return path


def replayed(ws, policy="dev", *options):
    result = ws.run("replay", policy, "--format", "json", *options)
    assert result.code == bool(result.out and result.json["refused_now_allowed"]), result.err
    return result.json
