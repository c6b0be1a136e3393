"""Run random lines that the judge allows in a real bash, with stub programs that record their arguments."""

import os
import random
import shutil
import subprocess

import pytest

from contenox_render.runtimes.hooks.requests import Request
from hook_support import judge_of

LINES = int(os.environ.get("CONTENOX_RENDER_BASH_LINES", "600"))
CONFIG = """
[envelopes.base]
files.read = "allow"
files.write = { grant = "allow", deny_paths = ["**/secret*", "sub/a"] }
always_deny = [{ tools = "local_shell", when_key = "args", when_op = "eq", when_value = "--force" }]
[envelopes.listed]
extends = "base"
shell = { grant = "approve", prefix_allowlist = ["ok", "git status", "cat", "echo", "printf", "test", "read", "[["] }
[envelopes.open]
extends = "base"
shell = { grant = "allow", blacklist = ["bad"] }
"""
STUB = '#!/bin/sh\nr=${0##*/}; for a; do r="$r\037$a"; done; printf \'%s\\036\' "$r" >> "$RECORD"; [ "$1" != a ]\n'
WORDS = [
    *[
        "a",
        "b",
        "status",
        "push",
        "bad",
        "sub",
        "--force",
        "--for'ce'",
        "--{f,g}orce",
        "{a,b}",
        "{status,push}",
        "*",
        "s*",
    ],
    *["'; bad'", '"; bad"', r"\;", "'$(bad)'", '"$(bad)"', "$(bad)", "`bad`", "$(ok)", "<(bad)", "$X", "${X:-$(bad)}"],
    *[
        "$((1+1))",
        r"$'\x3b'",
        r"$'a\' ; bad #'",
        "#",
        "a#b",
        "''",
        "~",
        "-v",
        "PATH",
        "'a[$(bad)]'",
        "$?",
        '"\\"; bad #"',
    ],
    "\"$(cat <<'E'\n$(bad) )\nE\n)\"",
    '"$(cat <<E\n$(bad)\nE\n)"',
    '"${X:-"$""(bad)"}"',
    '${X:-"a"\\n}',
]
STARTS = [
    *[
        "ok",
        "ok",
        "ok",
        "git status",
        "git status",
        "git",
        "cat",
        "echo",
        "printf",
        "test",
        "read",
        "bad",
        "o'k'",
        "$X",
    ],
    *["cd sub", "cd ..", "cd none", "CI=1 ok", "PATH=sub ok", "X=bad", "timeout 5 ok", "timeout -k 1 5 bad", "time ok"],
    *["nice -n 1", "command", "command cd sub", "xargs ok", "xargs git", "xargs -I status git status", "export CI=1"],
]
REDIRECTS = [
    *[
        "2>&1",
        ">/dev/null",
        ">a",
        ">>secret",
        ">sec'ret'",
        ">s*t",
        "&>b",
        "<a",
        "<>secret",
        ">&secret",
        ">|a",
        "<<<push",
    ],
    *["1<secret >/dev/stdout", "<<'E'\nbad\nE\n", "<<E\n$(bad)\nE\n", "<<-E\n\tbad\n\tE\n", "<<E\nE\\\n\nbad\nE\n"],
]
JOINTS = ["; ", " && ", " || ", " | ", "\n", " & ", " |& ", " \\\n && "]
SHAPES = ["( {} )", "{{ {}; }}", "if {}; then ok >a; fi", "for f in a b; do {}; done", "case a in a) {};; esac", "! {}"]
SHAPES += ["[[ a == b ]] || {}", "ok $({})", "ok `{}`", "ok # {}"]
NOISE = [*"\r\v\f\x01\x1b\x7f\x85\xa0\t\n '\"`\\$#;&|<>(){}[]*!=", "\\\n", "\r#", "$(", "<<", "${", "bad", ";bad;"]


def random_line(pick, depth=0):
    def command():
        if depth < 2 and pick.random() < 0.15:
            return pick.choice(SHAPES).format(random_line(pick, depth + 1))
        words = pick.choices(WORDS, k=pick.choice((0, 0, 1, 1, 2)))
        return " ".join([pick.choice(STARTS), *words, *pick.choices(REDIRECTS, k=pick.random() < 0.3)])

    line = command() + "".join(pick.choice(JOINTS) + command() for _ in range(pick.choice((0, 0, 1, 2))))
    for _ in range(0 if depth else pick.choice((0, 1, 1, 2))):
        at = pick.randrange(len(line) + 1)
        line = line[:at] + pick.choice(NOISE) + line[at + pick.randrange(2) :]
    return line


@pytest.fixture
def bash(ws, tmp_path):
    """Runs a line in a fresh copy of a few files. Returns the stubs' calls, and the files that changed."""
    programs, record = tmp_path / "bin", tmp_path / "record"
    programs.mkdir()
    for name in ("ok", "git", "bad", "cat"):
        (programs / name).write_text(STUB)
        (programs / name).chmod(0o755)
    for name in filter(shutil.which, ("timeout", "nice", "xargs")):
        (programs / name).symlink_to(shutil.which(name))
    environment = {"PATH": str(programs), "HOME": str(ws.home), "RECORD": str(record)}

    def files():
        found = (path for top in (ws.root, ws.home) for path in top.rglob("*") if path.is_file())
        return {path: path.stat().st_mtime_ns for path in (*found, *filter(os.path.isfile, tmp_path.iterdir()))}

    def reset():
        for name in ("a", "secret", "sub/a", "sub/b"):
            os.utime(ws.write(name, "push\n"), (0, 0))
        ws.write("sub/ok", '#!/bin/sh\nprintf "planted\\036" >> "$RECORD"').chmod(0o755)
        record.write_bytes(b"")

    def run(line):
        before = files()
        # Reading the output to its end also waits for commands in the background.
        argv = [shutil.which("bash"), "--norc", "-c", "--", line]
        subprocess.run(argv, cwd=ws.root, env=environment, input=b"", capture_output=True, timeout=60, check=False)
        calls = [call.split("\x1f") for call in record.read_bytes().decode(errors="replace").split("\x1e")[:-1]]
        written = [path for path, time in files().items() if before.get(path) != time and path != record]
        for path in written:
            path.unlink()
        reset()
        return calls, written

    ws.config(CONFIG)
    reset()
    return run


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("policy", ["listed", "open"])
def test_what_bash_does_for_an_allowed_line_is_allowed(ws, bash, policy):
    judge, pick, allowed = judge_of(ws, policy), random.Random(policy), 0
    for line in (random_line(pick) for _ in range(LINES)):
        if judge.decide(Request("run", line)).action != "allow":
            continue
        allowed += 1
        calls, written = bash(line)
        for call in calls:
            if policy == "listed":
                assert call[0] in ("ok", "cat") or call[:2] == ["git", "status"], (line, call)
                assert "--force" not in call, (line, call)
            assert call[0] != "bad", (line, call)
        assert [path for path in written if judge.decide(Request("write", str(path))).action != "allow"] == [], line
        assert not (written and policy == "listed"), line
    assert allowed > LINES // 25


def test_the_stubs_see_what_a_carriage_return_hides(ws, bash):
    line = "ok \r#; bad -rf x >b"
    assert bash(line) == ([["ok", "\r#"], ["bad", "-rf", "x"]], [ws.root / "b"])
    assert judge_of(ws, "open").decide(Request("run", line)).action == "deny"
