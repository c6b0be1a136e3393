import json
import random
import sqlite3
from contextlib import closing
from statistics import median

CALLS = 100_000
CALLS_A_RUN = 50
DIFFERENT_FILES = 5_000
TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE message_indices (id TEXT PRIMARY KEY, name TEXT, workspace_id TEXT);
CREATE TABLE messages (id TEXT, idx_id TEXT, payload TEXT, added_at TIMESTAMP);
CREATE TABLE hitl_approvals (
    id TEXT, session_id TEXT, state TEXT, resolution TEXT, created_at TIMESTAMP, resolved_at TIMESTAMP
);
"""
ASKED, ANSWERED = "2026-05-04 10:00:00.123456789 +0000 UTC", "2026-05-04 10:00:09 +0000 UTC"
REPLY = json.dumps(('    if name == "x":  # a line of some source file\n' * 210)[:10_000])
COMMANDS = ("ls {}", "grep -n todo {}", "go test ./...", "git status", "git diff {}", "make check", "rm {}")


def some_call(chance):
    """Its name, its arguments, and whether `default` asks about it."""
    path, kind = f"src/part{chance.randrange(DIFFERENT_FILES)}.py", chance.random()
    if kind < 0.6:
        return "local_fs.read_file", {"path": path}, False
    if kind < 0.7:
        return "local_fs.write_file", {"path": path, "content": f"value = {chance.random()}\n" * 40}, True
    program, *args = chance.choice(COMMANDS).format(path).split()
    return "local_shell.local_shell", {"command": program, "args": args}, program in ("git", "make", "rm")


def write_history(path, total):
    chance = random.Random(1)
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(TABLES)
        for number in range(total):
            run, id = f"run-{number // CALLS_A_RUN}", f"call_{number % CALLS_A_RUN}"
            name, args, asks = some_call(chance)
            entry = {"id": id, "function": {"name": name, "arguments": json.dumps(args)}}
            call = json.dumps({"role": "assistant", "callTools": [entry]})
            reply = f'{{"role": "tool", "tool_call_id": "{id}", "content": {REPLY}}}'
            connection.execute("INSERT OR IGNORE INTO message_indices VALUES (?, ?, 'bench')", (run, run))
            rows = ((id, run, payload.encode(), ASKED) for payload in (call, reply))
            connection.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", rows)
            if asks:
                row = id, run, ASKED, ANSWERED
                connection.execute("INSERT INTO hitl_approvals VALUES (?, ?, 'approved', '{}', ?, ?)", row)
        connection.commit()
        connection.execute("PRAGMA journal_mode = WAL")


def measure(bench):
    seconds = []
    for total in (CALLS // 10, CALLS):
        path = bench.scratch / "history.db"
        write_history(path, total)
        arguments = ["replay", "default", "--everywhere", "--db", str(path)]
        seconds.append(median(bench.run([bench.command, *arguments], bench.scratch)[0] for _ in range(3)))
        if total == CALLS:
            bench.against_python(f"replay: {total:,} calls with 10 KB replies", arguments, bench.scratch, 450, runs=3)
        path.unlink()
    growth = seconds[1] / seconds[0]
    bench.report("replay: ten times the calls", f"{growth:.1f} times the time", "10 times", growth <= 10)
