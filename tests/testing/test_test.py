import pytest

from support import deny_rule


def run_tests(ws, text, *argv):
    ws.write(".contenox/policy-tests.toml", text)
    return ws.run("test", *argv)


def test_what_init_writes_passes_with_or_without_an_agents_toml(ws):
    ws.run("init")
    assert ws.run("test").out.startswith("6 passed, 0 failed")
    (ws.root / ".contenox/policy-tests.toml").unlink()
    ws.config("")
    ws.run("init")
    assert ws.run("test").out.startswith("3 passed, 0 failed")


def test_a_failure_shows_both_lines(ws):
    ws.config('[envelopes.e]\n\nshell = "allow"')
    result = run_tests(ws, '[[test]]\npolicy = "e"\nrun = "git push"\nexpect = "deny"')
    assert result.code == 1
    assert "policy-tests.toml:3:7: error: e: expected deny, but running `git push` is allowed" in result.out
    assert ".contenox/agents.toml:3:9: note: this rule decides" in result.out


def test_a_test_must_hold_under_both_readings(ws):
    ws.config(f"policy.always_deny = [{deny_rule('**/hr')}]")
    result = run_tests(ws, '[[test]]\npolicy = "auto_edit"\nwrite = "hr"\nexpect = "deny"')
    assert result.code == 1
    assert "auto_edit as the runtime reads the files" in result.out


def test_an_uncertain_answer_fails(ws):
    result = run_tests(ws, '[[test]]\npolicy = "default"\nrun = "C=ls; C=shred; $C x"\nexpect = "deny"')
    assert result.code == 1
    assert "cannot tell" in result.out


@pytest.mark.parametrize(
    ("scope", "refuted_by"),
    [
        ('write = "**/.git/**"', None),
        ('read = "**/*.pem"', None),
        ('read = "**/*.{pem,p12}"', {"tools": "local_fs", "tool": "read_file", "args": {"path": "example.p12"}}),
        ('call = "forge.merge"', None),
        ('call = "forge.*"', {"tools": "forge", "tool": "search", "args": {}}),
        ('call = "*.search"', {"tools": "forge", "tool": "search", "args": {}}),
    ],
)
def test_an_invariant_is_proved_or_refuted_with_a_call(ws, scope, refuted_by):
    ws.config('[envelopes.e]\nextends = "auto_edit"\ntools."forge.search" = "allow"')
    result = run_tests(ws, f'[[invariant]]\npolicy = ["e"]\n{scope}\nat_most = "approve"', "--format", "json")
    assert [each["call"] for each in result.json["results"][0]["failures"]] == ([refuted_by] if refuted_by else [])
    assert result.code == bool(refuted_by)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# nothing", "holds no test"),
        ('[[tests]]\npolicy = "*"', 'did you mean "test"?'),
        (
            '[[test]]\npolicy = "strikt"\nrun = "ls"\nexpect = "deny"',
            ':2:10: error: there is no envelope or agent "strikt"',
        ),
        ('[[test]]\npolicy = []\nrun = "ls"\nexpect = "deny"', "names no policy"),
        ('[[test]]\npolicy = "*"\nexpect = "deny"', "does not say what to try"),
        ('[[test]]\npolicy = "*"\nrun = "ls"\nread = "a"\nexpect = "deny"', "has run and read"),
        ('[[test]]\npolicy = "*"\nrun = "ls"\nargs = {}\nexpect = "deny"', "args goes only with call"),
        ('[[invariant]]\npolicy = "*"\nread = "~/.ssh/**"\nat_most = "deny"', "would prove nothing"),
    ],
)
def test_bad_input(ws, text, words):
    result = run_tests(ws, text)
    assert result.code == 2
    assert words in result.err


def test_a_missing_file_is_not_a_pass(ws):
    assert ws.run("test").code == 2
