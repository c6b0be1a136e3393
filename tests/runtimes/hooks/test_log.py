import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from contenox_render.runtimes.hooks import log as hook_log
from contenox_render.runtimes.hooks.log import log_decision, log_files, log_path, read_log
from contenox_render.runtimes.hooks.requests import Event, Request
from hook_support import claude_event, judge_of, send

TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def log(ws, monkeypatch):
    ws.config("""
        [envelopes.e]
        extends = "default"
        always_deny = [{ tools = "board", when_key = "q", when_op = "eq", when_value = "pay" }]
    """)
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(ws.root))
    return Path(log_path(str(ws.home), str(ws.root)))


def call(ws, tool, **arguments):
    return send(ws, claude_event(ws, tool, **arguments), "claude-code", "e")


def entries(ws):
    return read_log(str(ws.home), str(ws.root))


def test_the_log_holds_no_content_or_credential_and_replays_to_the_same_decisions(ws, log):
    lines = [
        *[
            "cat > a <<'E'\nPRIVATE\nE\nls",
            "cat <<E\n$PRIVATE\nE",
            "cat <<< PRIVATE",
            "echo PRIVATE | cat",
            "ls 'PRIVATE",
        ],
        *["python3 -c 'a\nPRIVATE'", "echo \"$(cat <<'E'\nPRIVATE\nE\n)\"", f"ls {TOKEN}", "ls --password=PRIVATE"],
        "ls `cat <<'E'\nPRIVATE\nE\n`",
    ]
    for line in lines:
        call(ws, "Bash", command=line, description="PRIVATE")
    call(ws, "Write", file_path="a", content="PRIVATE")
    call(ws, "Grep", pattern="PRIVATE", glob="*.py")
    call(ws, "WebFetch", url="https://me:PRIVATE@docs.test/a?k=PRIVATE", prompt="PRIVATE")
    call(ws, "mcp__board__find", q="pay", body="PRIVATE")
    call(ws, "TodoWrite")
    assert [word for word in ("PRIVATE", TOKEN) if word in log.read_text()] == []
    logged, unreadable = entries(ws)
    assert (len(logged), unreadable, log.stat().st_mode & 0o777) == (len(lines) + 4, 0, 0o600)
    assert [judge_of(ws).decide(*each.requests, cwd=each.cwd).action for each in logged] == [e.action for e in logged]
    assert read_log(str(ws.home), None) == (logged, 0)


def test_a_log_that_cannot_be_written_changes_no_decision(ws, log):
    log.mkdir(parents=True)
    assert call(ws, "Bash", command="ls")["permissionDecision"] == "allow"
    log.rmdir()
    log.symlink_to(target := ws.write("a", ""))
    assert (call(ws, "Bash", command="ls")["permissionDecision"], target.read_text()) == ("allow", "")


def test_broken_lines_are_counted(ws, log):
    call(ws, "Bash", command="ls")
    good = log.read_text()
    log.write_text(good + good[:30] + "\n[]\n" + good.replace('"run"', '"x"') + good.replace('"ls"', "5") + good)
    logged, unreadable = entries(ws)
    assert (len(logged), unreadable) == (2, 4)


def test_several_writers_lose_nothing_and_the_size_is_bounded(ws, log, monkeypatch):
    judge = judge_of(ws)

    def write(number):
        log_decision(judge.policy, Event(judge.traits, (Request("read", str(number)),), str(ws.root), ""), "allow")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(200)))
    assert sorted(int(each.requests[0].target) for each in entries(ws)[0]) == list(range(200))
    monkeypatch.setattr(hook_log, "MAX_LOG_BYTES", 2000)
    for number in range(100):
        write(number)
    assert sum(map(os.path.getsize, log_files(str(ws.home), str(ws.root)))) < 5000
    assert entries(ws)[0][-1].requests[0].target == "99"
