import subprocess
import sys

import pytest

from contenox_render.engine.shell_call import Allowlist, ShellCall, Truth, call_for_line

YES, NO = Truth(True, True), Truth(False, True)
WIPE = frozenset({"wipe"})
ALLOWLIST = Allowlist("ls, git status,go  test,,xargs,./check")


def shell(line):
    return ShellCall({"command": line, "shell": True})


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("/sbin/wipe", YES),
        ("cat docs/wipe", YES),
        ("wipe 'unclosed", YES),
        ("ls; w'ip'e a/b", YES),
        ("ls; wipe 'unclosed", NO),
        ("ls wipe", NO),
        ("sudo wipe", NO),
        ("zsh -o pipefail -ec 'ls; wipe'", YES),
        ("zsh --norc wipe", NO),
        ("ls | xargs -0 -I {} --max-procs 2 -n1 wipe {}", YES),
        ("xargs -a wipe ls", NO),
        ("eval 'ls;' wipe", YES),
        ("echo -n wipe | . /dev/stdin", YES),
        ("printf 'w\\151p\\x65' | dash", YES),
        ("echo wipe | cat", NO),
        ('TOOL=wipe; "${TOOL}" disk', YES),
        ("S=sh; $S -c wipe", YES),
        ("TOOL=wipe; ls $TOOL", NO),
        ("eval " * 4 + "wipe", YES),
        ("eval " * 5 + "wipe", NO),
        ("ls @(a); wipe", Truth(False, False)),
        ("ls @(a); ls", NO),
        ("sh -c 'ls @(a)'; wipe", YES),
        ("echo wipe | tee log | sh", Truth(True, False)),
        ("ls | echo wipe | sh", Truth(True, False)),
        ("echo wipe | sh | cat", Truth(True, False)),
        ("echo wipe | (sh)", Truth(True, False)),
        ("{ echo wipe; ls; } | sh", Truth(True, False)),
        ("echo wipe |& sh", Truth(True, False)),
        ("echo -- wipe | sh", Truth(True, False)),
        ("ls && echo wipe | sh", YES),
        ("echo wipe | sort | uniq", NO),
        ("wipe\\", Truth(True, False)),
        ("w\\ipe || else", Truth(False, False)),
        ("ls; wipe; fi", Truth(False, False)),
        ("ls; fi", NO),
        ("wipe\u00a0disk", Truth(True, False)),
        ("ls\u2003;\u2003wipe", Truth(False, False)),
        ("ls\u00a0-l", NO),
        ("cat docs/wipe/", Truth(False, False)),
        ("wipe/", Truth(True, False)),
        ("wipe/ disk", Truth(True, False)),
        ("wipe docs/", YES),
        ("ls docs/", NO),
        ("printf '%s' wipe | sh", Truth(True, False)),
        ("T=ls; T=wipe; $T", Truth(True, False)),
        ("eval wipe $DISK", Truth(True, False)),
    ],
)
def test_runs_any(line, expected):
    call = shell(line)
    assert call.runs_any(WIPE) == expected
    assert expected.certain or call.doubt


@pytest.mark.parametrize(
    ("switch", "on"), [(True, True), ("YES", True), ("1", True), ("On", True), ("no", False), (None, False), (1, False)]
)
def test_args_join_the_line_only_with_shell_on(switch, on):
    assert ShellCall({"command": "ls", "args": "; wipe", "shell": switch}).runs_any(WIPE) == Truth(on, True)


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        *(({"command": "ls", "args": [f"'{mark}'"]}, YES) for mark in ("$(", "`", "<(", ">(", "$[", "${}")),
        ({"command": "ls", "args": ["$HOME", "${HOME}", "$", "("]}, NO),
        ({"command": "ls", "cwd": "$(pwd)"}, YES),
        ({"command": "ls $\\\n(pwd)"}, Truth(False, False)),
    ],
)
def test_substitutes(args, expected):
    assert ShellCall(args).substitutes() == expected


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        ({"command": "git", "args": ["status", "-s"]}, YES),
        ({"command": "git status", "args": []}, YES),
        ({"command": "/opt/bin/go", "args": "test *.go"}, YES),
        ({"command": "./check"}, YES),
        ({"command": "ls *.go"}, YES),
        ({"command": "xargs ls"}, YES),
        ({"command": "ls && git status"}, YES),
        ({"command": "git"}, NO),
        ({"command": "bin/ls"}, NO),
        ({"command": "go test *.go"}, NO),
        ({"command": "xargs wipe"}, NO),
        ({"command": "ls", "args": ["a;b"]}, NO),
        ({"command": "ls", "shell": True}, NO),
        ({"command": "ls docs/"}, YES),
        ({"command": "/bin/ls/"}, Truth(True, False)),
        ({"command": " ", "args": ["ls"]}, Truth(True, False)),
        ({"args": ["make"]}, NO),
        ({"command": "git\u00a0status"}, Truth(False, False)),
        ({"command": "ls", "args": ["a\u00a0b"]}, YES),
        ({"command": ["ls"]}, Truth(False, False)),
    ],
)
def test_allowlisted(args, expected):
    assert ShellCall(args).allowlisted(ALLOWLIST) == expected


@pytest.mark.parametrize(
    "line", ["ls | ls", "ls 'a;*' || /bin/ls \"b c\" && go test;", "ls &&\n  git 'status' # note", "ls \\\n  | ls"]
)
def test_a_covered_chain_holds(line):
    assert shell(line).allowlisted(ALLOWLIST) == YES
    assert shell(line).allowlist_miss(ALLOWLIST) is None


@pytest.mark.parametrize(
    ("line", "phrase"),
    [
        ("go test 2>&1 | ls", "`go test` is allowlisted, but the line has a redirect"),
        ("ls && git push origin", "`ls` is allowlisted, but `git push` is not"),
        ("ls -l", "`ls` is allowlisted, but a single command sent with shell on never matches"),
        ("git push origin", "`git status` is allowlisted, but not `git push`"),
        ("ls | ls; ls", "`ls` is allowlisted, but the line has more than one statement"),
        ("A=1 ls | ls", "`ls` is allowlisted, but the line has an assignment"),
        ("! ls | ls", "`ls` is allowlisted, but the line has a `!`"),
        ("ls | ls &", "`ls` is allowlisted, but the line has a background `&`"),
        ("(ls | ls)", "`ls` is allowlisted, but the line has a compound command"),
        ("ls |& ls", "`ls` is allowlisted, but the line has bash-only syntax"),
        ("ls ~ | ls", "`ls` is allowlisted, but the line has an expansion, a wildcard or a backslash"),
        ("ls | xargs ls", "`ls` is allowlisted, but `xargs` never matches as part of a longer line"),
        ("ls | \x1bc", "`ls` is allowlisted, but `\\x1bc` is not"),
        ("make | wc", None),
    ],
)
def test_a_miss_is_explained(line, phrase):
    assert shell(line).allowlisted(ALLOWLIST) == NO
    assert shell(line).allowlist_miss(ALLOWLIST) == phrase


@pytest.mark.parametrize("blank", [{}, {"command": ""}, {"command": " ", "shell": True}])
def test_with_no_command_a_name_among_the_args_is_uncertain(blank):
    call = ShellCall(blank | {"args": ["wipe"]})
    assert call.runs_any(WIPE) == Truth(True, False)
    assert call.doubt


def test_entries_are_split_into_words():
    assert ALLOWLIST.entries == (("ls",), ("git", "status"), ("go", "test"), ("xargs",), ("./check",))


def test_plain_words_are_sent_apart():
    assert call_for_line(" go test -run=A ./... ") == {"command": "go", "args": ["test", "-run=A", "./..."]}


@pytest.mark.parametrize("line", ["ls | wc", "ls 'a'", "ls *", "A=1 ls", "ls # a", "! ls", "ls\nls", ""])
def test_any_other_line_is_sent_whole(line):
    assert call_for_line(line) == {"command": line, "shell": True}


@pytest.mark.parametrize(("line", "imported"), [("ls -l", False), ("ls 'a' | wc", False), ("{ ls; }", True)])
def test_tree_sitter_is_imported_only_when_needed(line, imported):
    program = (
        "import sys; from contenox_render.engine.shell_call import ShellCall;"
        "ShellCall({'command': sys.argv[1]}).doubt; print('tree_sitter' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, line], text=True) == f"{imported}\n"


@pytest.mark.parametrize(("line", "imported"), [("git status -s", False), ("git 'status'", True)])
def test_the_parser_is_imported_only_for_more_than_plain_words(line, imported):
    program = (
        "import sys; from contenox_render.engine.shell_call import Allowlist, ShellCall;"
        "call = ShellCall({'command': sys.argv[1]}); call.runs_any(frozenset(['git', 'status']));"
        "call.substitutes(); call.allowlisted(Allowlist('git')); print('contenox_render.shell.line' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program, line], text=True) == f"{imported}\n"
