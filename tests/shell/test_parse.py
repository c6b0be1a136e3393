import pytest

from contenox_render.shell.line import parse
from contenox_render.shell.plain import MAX_LINE_BYTES


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("", []),
        ("""t'a'r "c z" \\f # note""", [["tar", "c z", "f"]]),
        ("a && b || c | d; e & f\ng", [[name] for name in "abcdefg"]),
        ("A=1 <in tar 2>&1 x >out y", [["tar", "x", "y"]]),
        ("ta\\\nr x \\\n  y", [["tar", "x", "y"]]),
        ('a "$B" c$D', [["a", None, None]]),
        ("a `b``c`", [["b"], ["c"], ["a", None]]),
        ('a "${B:=$(c)}" $(($(d) + 1))', [["c"], ["d"], ["a", None, None]]),
        ("a <<END\n`b` \\$(c)\nEND\nd", [["a"], ["b"], ["d"]]),
        ("a <<-'END'\n$(b)\n\tEND", [["a"]]),
        ("a \"$(b <<'END'\nit's )\nEND\n)\"", [["b"], ["a", None]]),
        ("if a; then b; elif c; then d; else e; fi >log", [[name] for name in "abcde"]),
        ("for x in done $(a); do b done; done", [["a"], ["b", "done"]]),
        ("a $(case x in y|z) b;; *) ;; esac)", [["b"], ["a", None]]),
        ("f() { (a); }; ! b", [["a"], ["b"]]),
        # As POSIX sh, where these are ordinary words.
        ("time a; export B; [[ c ]]; $'d'", [["time", "a"], ["export", "B"], ["[[", "c", "]]"], ["$d"]]),
        ("((a))", [["a"]]),
        ("f(\r) { a; }", [["a"]]),
        # As bash, once any part is not POSIX.
        ("time a <(b); export C=1; [[ -f d ]]", [["b"], ["a", None]]),
        ("a &>log b |& c <<<d", [["a", "b"], ["c"]]),
        ("function f { a ${B/c/d}; }; E=(f g)", [["a", None]]),
    ],
)
def test_finds_every_simple_command(line, commands):
    script = parse(line)
    assert [[word.text for word in command.words] for command in script.commands] == commands
    assert (script.parsed, script.doubt) == (True, None)


@pytest.mark.parametrize(
    "line",
    ['a "b', "a `b", "a $(b", "a &&", "| a", "a;; b", "if a; then b", "(a) b", "a >", "a <<E\nb", "{ a }"],
)
def test_broken_text_is_certainly_no_line(line):
    script = parse(line)
    assert (script.parsed, script.commands, script.doubt) == (False, [], None)


def test_the_size_limit_counts_bytes():
    assert parse("é" * (MAX_LINE_BYTES // 2)).parsed
    assert not parse("é" * (MAX_LINE_BYTES // 2) + "a").parsed


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("a\0b", "NUL"),
        ("a &\\\n& b", "line break"),
        ("i\\\nf a; then b; fi", "line break"),
        ("a `b \\`c\\``", "inside backticks"),
        ("a @(b|c)", "extended glob"),
        ("a ${!b@}", "unusual `${...}`"),
        ("a $((b ? c : d))", "arithmetic"),
        ("a; done", "reserved word"),
        ("a || else", "reserved word"),
        ("a\\", "backslash at its end"),
        ("{ }", "empty body"),
        ("a 'b'#c", "`#`"),
        ("for ((;;)); do a; done", "C-style"),
        ("[[ a =~ (b) ]]", "[["),
        ("$(" * 100 + ")" * 100, "deeply nested"),
        ("(a);" * 1000, "very long"),
    ],
)
def test_says_what_it_cannot_read(line, reason):
    assert reason in parse(line).doubt
