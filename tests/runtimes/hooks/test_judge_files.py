import os
import random
import shutil
import subprocess

import pytest

from contenox_render.runtimes.hooks import judge_search, searched_files
from contenox_render.runtimes.hooks.requests import DECISIONS, Request
from contenox_render.runtimes.hooks.searched_files import FILE_TYPES, Search
from hook_support import decisions, judge_of
from support import CONFIG

POLICY = """
[envelopes.e]
extends = "auto_edit"
files.read = { grant = "allow", deny_paths = ["**/hr/**", "notes/own.md", "**/café/**"], approve_paths = ["**/.env"] }
files.write = { grant = "allow", deny_paths = ["migrations/**", "/etc/**"] }
"""
needs_ripgrep = pytest.mark.skipif(not shutil.which("rg"), reason="needs ripgrep")


@pytest.fixture(autouse=True)
def policy(ws):
    ws.config(POLICY)


def check(ws, kind, wanted, **options):
    assert decisions(judge_of(ws, **options), kind, wanted) == wanted


def search(ws, path=".", *globs, runtime="claude-code", kind="search", file_type="", **options):
    request = Request(kind, path, globs=globs, file_type=file_type)
    return DECISIONS[judge_of(ws, runtime=runtime, **options).decide(request).action]


def test_reads(ws):
    wanted = {"src/a.py": "allow", ".contenox/agents.toml": "allow", ".env": "ask", f"{ws.root}-other/a": "ask"}
    wanted |= {f"/{ws.root}/src/../notes/own.md": "deny", "notes/own.md ": "deny", "a/" * 3000: "deny"}
    check(ws, "read", wanted | {"~/notes.txt": "ask", "~/.ssh/config": "deny"})


def test_denies_and_asks_hold_in_any_letter_case(ws):
    check(ws, "read", {".ENV": "ask", "a/HR/b": "deny", "Notes/Own.MD": "deny", "CAFE\u0301/a": "deny", "HR2": "allow"})
    check(ws, "read", {f"{ws.root}/notes/own.md".upper(): "deny", ".CLAUDE/worktrees/w/notes/own.md": "deny"})


def test_what_sets_permissions_asks(ws):
    ws.write(".claude/settings.json", '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./go.sh"}]}]}}')
    ws.write("go.sh", "")
    names = [".CONTENOX/agents.toml", "app/.claude/settings.local.json", ".mcp.json", "CLAUDE.md", ".git/config"]
    names += ["p/hitl-policy-ci.json", ".github/hooks/a.json", ".claude/worktrees/w/.contenox/agents.toml", "go.sh"]
    check(ws, "write", dict.fromkeys(names, "ask") | {".claude/worktrees/w/a.py": "allow", "p/hitl-policy.md": "allow"})
    check(ws, "edit", dict.fromkeys(["~/.contenox/.render-cache/a", "~/.contenox/.render-state/a", "/etc/a"], "deny"))


def test_links(ws):
    ws.write("deep/hr/pay.csv", "")
    (ws.root / CONFIG).rename(ws.root / "rules.toml")
    (ws.root / ".claude").mkdir()
    links = {"to-hr": "deep/hr", "out": ws.home, CONFIG: "../rules.toml", ".claude/settings.json": "../claude.json"}
    for name, target in links.items():
        (ws.root / name).symlink_to(target)
    check(ws, "read", {"to-hr/pay.csv": "deny", "to-hr/../hr": "deny", "out/a": "ask"})
    check(ws, "write", {"rules.toml": "ask", "claude.json": "ask", "a": "allow"})


def test_a_project_behind_a_link_is_still_the_project(ws):
    (alias := ws.home / "alias").symlink_to(ws.root)
    check(
        ws,
        "read",
        {f"{alias}/a": "allow", f"{ws.root}/a": "allow", f"{alias}/notes/own.md": "deny"},
        project=str(alias),
    )


def test_a_relative_allow_holds_and_an_absolute_deny_wins(ws):
    ws.config(f"""
        [envelopes.e]
        files.write = {{ grant = "deny", deny_paths = ["{ws.root}/src/fixed"] }}
        always_allow = [{{ tools = "local_fs", when_key = "path", when_op = "glob", when_value = "src/**" }}]
    """)
    check(
        ws, "write", {"src/a": "allow", "SRC/a": "deny", "src/fixed": "deny", ".claude/worktrees/w/src/fixed": "deny"}
    )


def test_a_path_in_a_worktree_counts_from_its_top(ws):
    ws.commit()
    for top in (".claude/worktrees/fix", "trees/fix2", "../beside"):
        ws.git("worktree", "add", "-q", top)
        check(ws, "edit", {f"{top}/src/a.py": "allow", f"{top}/migrations/1.sql": "deny", f"{top}/.git": "ask"})
    ws.write(".git/worktrees/planted/gitdir", f"{ws.home}/.git\n")
    check(ws, "read", {f"{ws.home}/a": "ask"})


def test_a_search_is_judged_by_the_files_that_it_reaches(ws):
    for name in ("src/a.py", "app/.ENV", "staff/hr/pay.csv", "keys/id_rsa"):
        ws.write(name, "")
    assert [search(ws, path) for path in (".", "app", "src", "staff/hr", "..")] == [
        "ask",
        "ask",
        "allow",
        "deny",
        "ask",
    ]
    assert [search(ws, ".", glob) for glob in ("*.py", "!.ENV", "src/**", ".E*", "#")] == ["allow"] * 3 + ["ask"] * 2
    assert [search(ws, file_type=name) for name in ("py", "unheard-of")] == ["allow", "ask"]
    assert [search(ws, path) for path in ("staff", "keys", "keys/id_rsa")] == ["allow", "allow", "deny"]
    assert [search(ws, path, runtime="copilot") for path in ("staff", "keys", "src")] == ["ask", "ask", "allow"]
    assert search(ws, "staff", left_out=()) == "ask"


def test_a_file_that_git_ignores_is_reached_only_by_a_glob(ws):
    ws.write(".env", ""), ws.write(".gitignore", ".env\r\n")
    assert search(ws) == "ask"
    ws.git("init", "-q")
    assert [search(ws), search(ws, ".", "*"), search(ws, ".", "*.py", kind="list")] == ["allow", "ask", "allow"]


def test_an_ignore_file_above_the_searched_folder_is_not_trusted_where_the_runtimes_misapply_it(ws):
    ws.git("init", "-q")
    for name in ("app/deep/.env", "lib/deep/.ENV"):
        ws.write(name, "")
    ws.write(".gitignore", ".env\nlib/deep/.ENV\n")
    assert [search(ws, path) for path in (".", "app", "app/deep", "lib")] == ["allow", "allow", "ask", "ask"]


def test_a_search_past_the_bound_asks(ws, monkeypatch):
    for module in (searched_files, judge_search):
        monkeypatch.setattr(module, "MAX_ENTRIES", 3)
    for name in ("few/a", *(f"many/{name}" for name in "abcd")):
        ws.write(name, "")
    assert [search(ws, "few"), search(ws, "many")] == ["allow", "ask"]


def test_imagined_files_stand_in_for_the_disk(ws):
    ws.write("src/.env", "")
    assert [search(ws, "src", files=()), search(ws, "app", files=["app/.env"])] == ["allow", "ask"]


@needs_ripgrep
def test_we_list_the_files_that_ripgrep_reads(ws):
    folders = ("", "a/", "a/b/", "b/", "repo/")
    for name in (folder + name for folder in folders for name in (".env", "x.py", "é.md", "c")):
        ws.write(name, "")
    (ws.root / ".git").mkdir(), (ws.root / "repo/.git").mkdir()
    patterns = [
        "*",
        "*.py",
        ".env",
        "/.env",
        "a",
        "b/",
        "/a/b",
        "a/**",
        "**/b/*",
        "a/**/c",
        "?.md",
        "??.md",
        "[a-c]",
        "c ",
    ]
    pick, exact = random.Random(0), 0
    for _ in range(60):
        for name in (".gitignore", "a/.gitignore", ".ignore", ".git/info/exclude"):
            lines = (pick.choice(("", "", "!")) + each for each in pick.choices(patterns, k=pick.randrange(3)))
            ws.write(name, "\n".join(lines))
        globs = [pick.choice(("", "!")) + each for each in pick.choices([*patterns, "*.{py,md}"], k=pick.randrange(3))]
        root = str(ws.root / pick.choice(("", "", "a")))
        argv = ["rg", "--files", "--hidden", *(f"--glob={glob}" for glob in (*globs, "!.git")), root]
        real = set(subprocess.run(argv, capture_output=True, encoding="utf-8", check=False).stdout.splitlines())
        walk = Search(root, globs, uses_ignore_files=True)
        ours = {os.path.join(top, name) for top, names in walk.folders() for name in names if walk.reads(top, name)}
        assert ours >= real, globs
        assert ours == real or root != str(ws.root) or any("/" in glob for glob in globs), globs
        exact += ours == real
    assert exact > 30


@needs_ripgrep
def test_our_file_types_take_in_all_of_ripgreps():
    listing = subprocess.run(["rg", "--type-list"], capture_output=True, text=True, check=True).stdout
    real = dict(line.split(": ") for line in listing.splitlines())
    for name, endings in FILE_TYPES.items():
        assert set(real[name].split(", ")) <= {f"*{ending}" for ending in endings}
