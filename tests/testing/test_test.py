import pytest

from support import deny_rule


def run_tests(ws, text, *argv):
    ws.write(".contenox/policy-tests.toml", text)
    return ws.run("test", *argv)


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
    assert "auto_edit, as contenox reads the files" in result.out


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
        ('[[test]]\npolicy = "*"\nexpect = "deny"', "does not say what to check"),
        ('[[test]]\npolicy = "*"\nrun = "ls"\nread = "a"\nexpect = "deny"', "has run and read"),
        ('[[test]]\npolicy = "*"\nrun = "ls"\nargs = {}\nexpect = "deny"', "args goes only with call"),
        ('[[invariant]]\npolicy = "*"\nread = "~/.ssh/**"\nat_most = "deny"', "would prove nothing"),
        ('[[invariant]]\npolicy = "*"\nrun = "ls"', "has no at_most"),
        ('[[invariant]]\npolicy = "*"\nnever_asks = false', "checks nothing"),
        ('[[invariant]]\npolicy = "*"\nnever_asks = true\nat_most = "deny"', "takes no at_most"),
        ('[[invariant]]\npolicy = "*"\nwithin = "strict"\nroutes = "all"', "routes goes only with"),
        ('[[invariant]]\npolicy = "*"\nwithin = "strikt"', 'did you mean "strict"?'),
    ],
)
def test_bad_input(ws, text, words):
    result = run_tests(ws, text)
    assert result.code == 2
    assert words in result.err


def test_a_missing_file_is_not_a_pass(ws):
    assert ws.run("test").code == 2


QUIET = '[envelopes.e]\ndefault_action = "deny"\nfiles.read = "allow"\n'


@pytest.mark.parametrize(
    ("line", "asks"),
    [
        ("", None),
        ('tools."tracker.close" = "approve"', "tracker.close"),
        ('files.write = { grant = "allow", approve_paths = ["**/*.lock"] }', ".lock"),
        ('shell = { grant = "allow", ask_always = ["rm"] }', "rm"),
        # The tool itself refuses these, and no policy is asked about a mission.
        ('tools.native-ssh = "approve"\nmissions.fire = "approve"', None),
    ],
)
def test_never_asks(ws, line, asks):
    ws.config(QUIET + line)
    result = run_tests(ws, '[[invariant]]\npolicy = "e"\nnever_asks = true')
    assert result.code == bool(asks)
    assert (asks or "1 passed") in result.out


@pytest.mark.parametrize(
    ("line", "beyond"),
    [
        ('shell = { grant = "deny", prefix_allowlist = ["ls"] }', None),
        ('shell = { grant = "deny", prefix_allowlist = ["make"] }', "running `make` is allowed, not denied"),
        ("compute.max_tokens = 0", "maxTokens"),
        ('[sandbox.e]\nhosts = ["pypi.org"]', "pypi.org"),
    ],
)
def test_within(ws, line, beyond):
    ceiling = 'compute.max_tokens = 9\nshell = { grant = "deny", prefix_allowlist = ["ls", "pwd"] }'
    ws.config(f'[sandbox.top]\n[envelopes.top]\n{ceiling}\n[envelopes.e]\nextends = "top"\n{line}')
    result = run_tests(ws, '[[invariant]]\npolicy = "e"\nwithin = "top"')
    assert result.code == bool(beyond)
    assert (beyond or "1 passed") in result.out


def test_a_proof_covers_each_export_and_says_so(ws):
    ws.config(QUIET + 'shell = { grant = "deny", prefix_allowlist = ["pytest"] }')
    text = '[[invariant]]\npolicy = "e"\nability = "run-anything"\nat_most = "deny"'
    assert run_tests(ws, text).out.endswith("Checked for contenox.\n")
    ws.run("export", "claude-code", "e", "--write")
    result = ws.run("test")
    assert (result.code, "Checked for contenox and Claude Code." in result.out) == (1, True)
    assert ws.run("test", "--in", "contenox").code == 0


@pytest.mark.parametrize(
    ("expect", "runtimes", "code"),
    [
        ("deny", ["contenox"], 0),
        ("deny", ["contenox", "copilot"], 1),
        ("allow", ["contenox", "copilot"], 0),
        ("allow", ["claude-code"], 0),
    ],
)
def test_one_call_is_judged_by_the_hook_and_the_loosest_runtime_counts(ws, expect, runtimes, code):
    ws.config(QUIET + 'shell = { grant = "deny", prefix_allowlist = ["ls"] }')
    chosen = [word for name in runtimes for word in ("--in", name)]
    assert run_tests(ws, f'[[test]]\npolicy = "e"\nrun = "ls 2>&1"\nexpect = "{expect}"', *chosen).code == code


def test_an_untrue_vouch_proves_nothing_and_is_warned_of(ws):
    ws.config('[envelopes.e]\ndefault_action = "deny"\nshell = { grant = "deny", prefix_allowlist = ["git show"] }')
    invariant = '[[invariant]]\npolicy = "e"\nread = "**/payroll/**"\nroutes = "all"\nat_most = "approve"'
    result = run_tests(ws, f'{invariant}\n[effects.commands]\n"git show" = []')
    assert (result.code, "[false-vouch]" in result.err, "remove the vouch" in result.out) == (1, True, True)


def test_a_route_of_several_calls_is_shown_with_the_upgrade_step(ws, snapshot):
    ws.config('[envelopes.e]\ndefault_action = "deny"\nfiles.write = "allow"\ntools.native-go = "allow"')
    result = run_tests(ws, '[[invariant]]\npolicy = "e"\nability = "read-secrets"\nat_most = "approve"')
    assert result.transcript == snapshot
    assert ws.run("harden", "e", "--write").code == ws.run("test").code == 0


def test_untracked_is_checked_against_the_repository(ws):
    ws.config('[envelopes.e]\ndefault_action = "deny"\ntools."native-git.git_show" = "allow"')
    text = '[[invariant]]\npolicy = "e"\nread = "**/pay/**"\nroutes = "all"\nuntracked = true\nat_most = "deny"'
    ws.commit()
    ws.write("pay/a.csv", "1")
    assert run_tests(ws, text).code == 0
    ws.commit()
    result = ws.run("test")
    assert (result.code, "git has pay/a.csv" in result.out) == (1, True)
