import random
import shlex

import pytest

from contenox_render.engine.shell_call import Allowlist, ShellCall, Truth
from contenox_render.shell.line import ShellLine
from contenox_render.shell.plain import could_spell

WIPE = frozenset({"wipe"})
ALLOWLIST = Allowlist("ls,echo")
FRAMES = [
    "ls && %s",
    "ls | { %s; }",
    "( %s )",
    "{ %s; }",
    "if %s; then ls; fi",
    'ls "$( %s )"',
    "case a in a) %s;; esac",
]
WRAPPERS = ["sh -c %s", "eval %s", "echo %s | bash"]
PIECES = [
    *"'\"`\\$(){}#;&|<> \n\r\0=!\ud800é",
    *("wi", "pe", "wipe", " ls ", "eval ", "sh -c ", "echo ", "|sh", "A=", "$A", "$(", "${", "$((", "<<E", "\nE\n"),
    *("if ", " then ", " fi", "case ", " in ", " esac", "for ", " do ", "[[ ", " ]]", "function ", "\\\n", "<(ls)"),
]


def test_a_nested_command_is_always_found():
    rng = random.Random(1)
    for _ in range(300):
        line = "wipe disk"
        for _ in range(rng.randint(1, 4)):
            line = rng.choice(FRAMES) % line
            if rng.random() < 0.5:
                line = rng.choice(WRAPPERS) % shlex.quote(line)
        call = ShellCall({"command": line})
        assert call.runs_any(WIPE) == Truth(True, True), line
        assert call.runs_any(frozenset({"disk"})) == Truth(False, True), line


def test_noise_gives_consistent_answers():
    rng = random.Random(2)
    for _ in range(4000):
        line = "".join(rng.choices(PIECES, k=rng.randint(1, 12)))
        call = ShellCall({"command": line, "shell": rng.random() < 0.5})
        allowed = call.allowlisted(ALLOWLIST)
        assert call.doubt or (allowed.certain and call.runs_any(WIPE).certain and call.substitutes().certain), line
        assert call.allowlist_miss(ALLOWLIST) is None or not allowed.holds, line
        for command in ShellLine(line).commands:
            assert not command.program or could_spell(line, frozenset({command.program})), line


@pytest.mark.parametrize(
    "unit",
    ["(", "$(", '"${a:-', "$((", "`", "\\", "{ ", "eval ", "xargs ", "A=sh;$A|", "echo a|sh|", "<<E\n$(", "\ud800"],
)
def test_a_huge_line_is_never_allowed(unit):
    call = ShellCall({"command": "wipe ;" + unit * (60_000 // len(unit)), "shell": True})
    assert call.runs_any(WIPE) == Truth(True, True)
    assert not call.allowlisted(ALLOWLIST).holds
    assert call.allowlist_miss(Allowlist("git")) is None


@pytest.mark.parametrize("value", [None, 3, 1.5, True, [], [None, {}], {"a": [1]}])
def test_values_of_the_wrong_type_match_nothing(value):
    call = ShellCall({"command": value, "args": value, "shell": value})
    assert not any(truth.holds for truth in (call.runs_any(WIPE), call.substitutes(), call.allowlisted(ALLOWLIST)))
    assert call.doubt == "`command` is not a string"
