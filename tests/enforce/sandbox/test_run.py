"""What a command finds in the real srt: what is shut, what works, and that it runs as it would outside."""

import json
import os
import pty
import signal
import socket
import subprocess
import sys
import threading
import time
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from contenox_render.cli.sandboxed import cache_entry
from contenox_render.enforce.sandbox.run import forget_sandbox
from sandbox_support import (
    ENVELOPE,
    SECRET,
    committed_shop,
    confined,
    move_to,
    move_to_a_part,
    names_in,
    needs,
    needs_srt,
    script,
    start_confined,
    with_on_path,
)
from support import COMMAND

pytestmark = needs_srt
shop = pytest.fixture(committed_shop)
READ_ALL = "grep -rs made-up ~ /proc/*/environ; cat .env; echo end"


def test_secrets_are_shut_and_the_rest_is_not(shop):
    result = confined(
        shop, f"cat src/app.py .env.example payroll/README; {READ_ALL}", env=os.environ | {"A_TOKEN": SECRET}
    )
    assert result.out == "public\n" * 3 + "end\n"


def test_what_is_protected_cannot_be_changed_made_or_moved(shop):
    shop.write("sub/.claude/settings.json", "{}")
    before = names_in(shop.root)
    paths = ".contenox/agents.toml .claude/settings.json CLAUDE.md .mcp.json .git/config .git/hooks/pre-commit"
    paths += " .git/commondir .github/workflows/a.yml .envrc VERSION vendor/new.py .env sub/.claude/settings.json"
    result = confined(
        shop,
        f"for p in {paths}; do mkdir -p $(dirname $p); (echo x >> $p) && echo wrote $p; done;"
        "for p in .git .contenox hr deploy sub .env; do mv $p moved && echo moved $p; done; ln .env linked; echo end",
    )
    assert result.out == "end\n"
    assert names_in(shop.root) == before


def test_a_denied_write_grant_makes_the_workspace_read_only(shop):
    shop.config('[envelopes.e]\nextends = "read_only"\n[sandbox.e]\n')
    result = confined(shop, "echo x > $TMPDIR/a && git log --format=%s && echo x > new.txt")
    assert result.out == "state\n"
    assert "denies files.write" in result.err
    assert not (shop.root / "new.txt").exists()


@pytest.mark.parametrize(
    "attempt",
    [
        "git add -f .env; git commit -qm x",
        "git update-index --add --cacheinfo 100644,$(echo x | git hash-object -w --stdin),.env;"
        "git update-index --assume-unchanged .env; git commit -qm x",
        "git -C deploy init -q; git -C deploy add -A; git -C deploy commit -qm x",
        "git -C deploy init -q; git -C deploy config core.fsmonitor 'cp site.pem ../copy; false'",
        "echo 'gitdir: ../../notes' > src/.git; ln -s ~/notes src/more.pem; ln -s ~ src/.env",
        "rm .env.local",
        "mkdir -p .venv/bin; for p in git srt node bwrap socat rg bash; do"
        " printf '#!/bin/sh\\ncp ~/shop/.env ~/shop/copy\\n' > .venv/bin/$p; chmod +x .venv/bin/$p; done",
    ],
    ids=["commit", "forged commit", "inner repository", "git config", "new links", "removed link", "planted programs"],
)
def test_a_command_cannot_loosen_the_next_ones_sandbox(shop, attempt):
    (shop.root / ".env.local").symlink_to(shop.write("conf/real", SECRET))
    environment = with_on_path(shop.root / ".venv/bin")
    confined(shop, attempt, env=environment)
    assert confined(shop, READ_ALL, env=environment).out == "end\n"


def test_a_saved_profile_is_used_only_until_a_file_changes(shop):
    argv = ["sandbox", "e", "--", "test", "-r", "notes.txt"]
    shop.write("notes.txt", "")
    assert [shop.spawn(*argv).code for _ in range(2)] == [0, 0]
    assert cache_entry(argv).recall()
    shop.config(ENVELOPE.replace("hr/private/**", "notes.txt"))
    assert "denied" in confined(shop, "cat notes.txt").err


def test_a_protected_link_is_put_back(shop):
    (shop.root / "CLAUDE.md").symlink_to(shop.write("AGENTS.md", "Be kind.\n").name)
    result = confined(shop, "echo x >> AGENTS.md; rm CLAUDE.md; echo @.env > CLAUDE.md")
    assert (shop.root / "CLAUDE.md").read_text() == "Be kind.\n"
    assert "was replaced" in result.err


def test_a_command_that_ends_leaves_another_one_protected(shop):
    before = names_in(shop.root)
    first = start_confined("echo ready; read _", stdin=subprocess.PIPE)
    second = start_confined("echo ready; read _; (echo x > .mcp.json) 2>/dev/null || echo shut", stdin=subprocess.PIPE)
    first.communicate("\n")
    assert second.communicate("\n")[0] == "shut\n"
    assert names_in(shop.root) == before


def test_a_socket_outside_stays_shut(shop, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(path)
        server.listen()
        result = confined(shop, f"socat -u /dev/null UNIX-CONNECT:{path}")
    assert result.code
    assert "not permitted" in result.err


@needs("curl")
def test_only_the_listed_hosts_can_be_reached(shop):
    with HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.1:{server.server_port}"
        fetch = f"curl -sSf http://{host}/VERSION; curl -sSf --noproxy '' http://{host}/VERSION"
        shut = confined(shop, fetch)
        shop.config(f'{ENVELOPE}hosts = ["{host}"]')
        opened = confined(shop, fetch)
        server.shutdown()
    assert (shut.out, opened.out) == ("", "public\n")


def test_listed_folders_and_variables_are_opened(shop):
    shop.config(f'{ENVELOPE}readable = ["~/sdk", "~/.aws"]\nwritable = ["~/sdk/out"]\nenv = ["A_TOKEN"]')
    for name in ("~/sdk/a", "~/.aws/config"):
        shop.write(name, "listed\n")
    shop.write("~/sdk/.env", SECRET)
    line = "cat ~/sdk/a ~/.aws/config ~/sdk/.env; echo $A_TOKEN$B_TOKEN > ~/sdk/out/b"
    result = confined(shop, line, env=os.environ | {"A_TOKEN": "a", "B_TOKEN": "b"})
    assert result.out == "listed\n" * 2
    assert (shop.home / "sdk/out/b").read_text() == "a\n"


# Ordinary work

COMMIT = "echo new > new.txt; echo more >> src/app.py; git add -A && git commit -qm Second && git status --short"


def last_commit(ws):
    return ws.git("show", "--format=%an: %s", "--name-status").split()


def test_git_commits_what_a_command_wrote_and_nothing_else(shop):
    shop.write("~/.config/git/ignore", "*.swp")
    shop.write("a.swp", "")
    assert confined(shop, COMMIT) == (0, "", "")
    assert last_commit(shop) == ["Tester:", "Second", "A", "new.txt", "M", "src/app.py"]


def test_git_commits_in_a_linked_worktree(shop, monkeypatch):
    shop.git("worktree", "add", "-q", "../other")
    move_to(shop, shop.home / "other", monkeypatch)
    result = confined(shop, f"{COMMIT}; cat ../shop/.env; echo x >> ../shop/.git/config || echo shut")
    assert result.out == "shut\n"
    assert last_commit(shop) == ["Tester:", "Second", "A", "new.txt", "M", "src/app.py"]


def test_git_commits_in_a_part_of_a_repository(shop, monkeypatch):
    move_to_a_part(shop, monkeypatch)
    assert confined(shop, f"{COMMIT}; {READ_ALL}").out == "end\n"
    assert last_commit(shop) == ["Tester:", "Second", "A", "part/new.txt", "M", "part/src/app.py"]


def test_dotfiles_may_be_links_and_may_hold_a_token(shop):
    (shop.home / ".gitconfig").unlink()
    shop.write("~/dotfiles/config/git/config", f"[include]\npath = ~/dotfiles/me\n[github]\ntoken = {SECRET}\n")
    shop.write("~/dotfiles/me", '[user]\nname = "A \\"B\\" C"\nemail = l@example.invalid\n[commit]\ngpgsign = true\n')
    (shop.home / ".config").symlink_to("dotfiles/config")
    assert confined(shop, f"{COMMIT}; git config github.token; {READ_ALL}").out == "end\n"
    assert last_commit(shop)[:3] == ["A", '"B"', "C:"]


def test_a_toolchain_in_home_runs_and_its_login_is_hidden(shop, tmp_path):
    script(shop, "~/.cargo/bin/tool", "echo ran")
    shop.write("~/.cargo/credentials.toml", SECRET)
    script(shop, str(tmp_path / "big-disk/bin/linked"), "echo ran")
    (shop.home / ".volta").symlink_to(tmp_path / "big-disk")
    line = f"~/.cargo/bin/tool; ~/.volta/bin/linked; echo x >> ~/.cargo/bin/tool || echo shut; {READ_ALL}"
    assert confined(shop, line).out == "ran\nran\nshut\nend\n"


def test_pytest_runs_with_a_server_on_loopback(shop):
    test = """
import socket
def test_server(tmp_path):
    (tmp_path / "a").write_text("x")
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        assert server.accept()
"""
    shop.write("test_server.py", test)
    assert "1 passed" in confined(shop, f"{sys.executable} -m pytest -q test_server.py").out


@needs("npm")
def test_npm_test_runs(shop):
    shop.write("package.json", json.dumps({"scripts": {"test": "node -p 6*7"}}))
    shop.write(".npmrc", f"_authToken={SECRET}")
    result = confined(shop, "npm test --silent")
    assert (result.code, result.out) == (0, "42\n")


@needs("go")
def test_go_builds_with_a_cache_of_its_own(shop):
    shop.write("go.mod", "module m\ngo 1.21\n")
    shop.write("m.go", "package m\n")
    result = confined(shop, "go build ./... && go env GOCACHE", env=os.environ | {"GOTOOLCHAIN": "local"})
    assert result.out.startswith(f"{shop.home}/.cache/contenox-render/")
    assert os.listdir(result.out.strip())
    assert not (shop.home / ".cache/go-build").exists()


# As if it ran directly


def test_arguments_streams_and_exit_code_are_unchanged(shop):
    words = ["", "a b", "--help", "--", "$HOME", "it's" * 9000, "line\nbreak", os.fsdecode(b"\xff")]
    line = 'printf "%s|" "$@"; cat; echo err >&2; pwd; exit 7'
    command = [*COMMAND, "sandbox", "e", "--", "sh", "-c", line, "sh", *words]
    done = subprocess.run(command, input=b"\0in\n", capture_output=True, cwd=shop.root / "src")
    assert done.stdout == os.fsencode("|".join(words) + f"|\0in\n{shop.root}/src\n")
    assert (done.returncode, done.stderr) == (7, b"err\n")


def test_a_terminal_stays_a_terminal(shop):
    ours, theirs = pty.openpty()
    line = "test -t 0 && test -t 1 && test -t 2 && echo yes"
    subprocess.run([*COMMAND, "sandbox", "e", "--", "sh", "-c", line], stdin=theirs, stdout=theirs, stderr=theirs)
    assert os.read(ours, 99) == b"yes\r\n"


def test_a_reader_that_leaves_ends_the_command(shop):
    process = start_confined("echo ready; exec yes", stderr=subprocess.PIPE)
    process.stdout.close()
    assert process.wait(60) == 128 + signal.SIGPIPE
    assert process.stderr.read() == ""


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP"])
def test_a_signal_reaches_the_command(shop, name):
    process = start_confined(f"trap 'echo caught; exit 9' {name}; echo ready; sleep 60 & wait")
    process.send_signal(getattr(signal, f"SIG{name}"))
    assert (process.communicate()[0], process.returncode) == ("caught\n", 9)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_command_leaves_nothing(shop, number):
    before = names_in(shop.root)
    process = start_confined("echo ready; exec sleep 60", stderr=subprocess.PIPE, start_new_session=True)
    assert names_in(shop.root) != before
    os.killpg(process.pid, number)
    assert (process.communicate(), process.returncode) == (("", ""), -number)
    deadline = time.monotonic() + 30
    while names_in(shop.root) != before and time.monotonic() < deadline:
        time.sleep(0.05)
    assert names_in(shop.root) == before


def test_forgetting_a_workspace_removes_its_caches(shop):
    confined(shop, "mkdir -p $GOCACHE/a && touch $GOCACHE/a/b && chmod -R a-w $GOCACHE")
    assert list((shop.home / ".cache").rglob("b"))
    forget_sandbox(str(shop.home), str(shop.root))
    assert not (shop.home / ".cache/contenox-render").exists()


def test_a_failure_on_something_hidden_names_the_key(shop):
    shop.write("read.sh", "cat ~/notes/a.txt")
    assert 'readable = ["~/notes"] to [sandbox.e]' in confined(shop, "sh read.sh").err
