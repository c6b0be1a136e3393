import pytest

from contenox_render.editor.offers import Offers, diagnose
from support import CONFIG

TESTS, AGENT = ".contenox/policy-tests.toml", ".contenox/agents/new.md"
HEAD = "---\nname: new\ndescription: New\n"
DEAD = '[envelopes.ci.files.write]\ngrant = "approve"\ndeny_paths = [\n  "**/build/",\n]\n'
BYPASSED = '[[invariant]]\npolicy = "default"\nwrite = "**/.ssh/**"\nat_most = "deny"\n'


def found(ws):
    return diagnose(ws.project(tolerant=True)).diagnostics


def offers(ws, code):
    project = ws.project(tolerant=True)
    diagnosis = diagnose(project)
    (diagnostic,) = (each for each in diagnosis.diagnostics if each.code == code)
    return Offers(project, diagnosis).of(diagnostic)


def test_errors_findings_notes_failed_tests_and_their_warnings_come_together_and_once(ws):
    ws.config(DEAD + '[envelopes.broken]\nshell = "alow"\n')
    ws.agent(fields="color: red")
    ws.agent("refused", fields="tools: Nothing")
    entries = '[[test]]\npolicy = "default"\nrun = "ls"\nexpect = "deny"\n'
    ws.write(TESTS, entries + BYPASSED)
    wanted = ["bad-value", "never-matches", "not-carried", "open-route", "test-failed", "tool-dropped"]
    assert sorted(each.code for each in found(ws)) == wanted


def test_a_workspace_needs_no_tests(ws):
    assert found(ws) == []
    ws.write(TESTS, "[effects.commands]\nmine = []\n")
    assert found(ws) == []


@pytest.mark.parametrize(
    ("file", "text", "code", "wrong", "right"),
    [
        (CONFIG, '[envelopes.ci]\nshel = "deny"\n', "unknown-key", "shel", "shell"),
        (CONFIG, '[envelopes.ci]\nshell = "deyn"\n', "bad-value", "deyn", "deny"),
        (CONFIG, '[envelopes.ci]\nextends = "strcit"\n', "extends", "strcit", "strict"),
        (CONFIG, "[agents.helpr.chain]\nmain_rounds = 3\n", "no-effect", "helpr", "helper"),
        (CONFIG, '[policy.postures.read_onyl]\nlocal_shell = "deny"\n', "no-effect", "read_onyl", "read_only"),
        (TESTS, '[[test]]\npolicy = "strcit"\nrun = "ls"\nexpect = "deny"\n', "unknown-name", "strcit", "strict"),
        (AGENT, HEAD + "posture: read_onyl\n---\n", "bad-posture", "read_onyl", "read_only"),
        (AGENT, HEAD + "permissionMode: acceptEdit\n---\n", "unknown-mode", "acceptEdit", "acceptEdits"),
        (AGENT, HEAD + "postrue: read_only\n---\n", "not-carried", "postrue", "posture"),
        (AGENT, HEAD + "tools: Bash, Raed\n---\n", "tool-dropped", "Raed", "Read"),
        (AGENT, HEAD + "tools:\n  - 'Raed'\n---\n", "tool-dropped", "Raed", "Read"),
        (AGENT, HEAD + "allowed-tools: Read\n---\n", "all-tools", "allowed-tools", "tools"),
    ],
)
def test_each_did_you_mean_is_an_edit(ws, file, text, code, wrong, right):
    ws.agent()
    ws.write(file, text)
    (change,) = offers(ws, code)[0].changes
    assert change.after.decode() == text.replace(wrong, right)


@pytest.mark.parametrize(
    ("file", "text", "code", "comment"),
    [
        (CONFIG, DEAD, "never-matches", '\n  # lint: allow never-matches\n  "**/build/"'),
        (CONFIG, DEAD.replace("[\n", "[\n# lint: allow no-effect\n"), "never-matches", "never-matches, no-effect\n"),
        (AGENT, HEAD + "color: red\n---\n", "not-carried", "\n# lint: allow not-carried\ncolor"),
        (TESTS, BYPASSED, "open-route", "route\nwrite"),
    ],
)
def test_silencing_ends_the_finding_and_nothing_else(ws, file, text, code, comment):
    ws.write(file, text)
    (change,) = offers(ws, code)[-1].changes
    assert comment in change.after.decode()
    ws.write(file, change.after)
    assert found(ws) == []


def test_no_comment_is_put_inside_a_string(ws):
    ws.config(DEAD.replace('  "**/build/"', '"""**/a\\\n.txt""", "**/build/"'))
    assert [offer.risk for offer in offers(ws, "never-matches")] == ["safe"]


def test_an_error_cannot_be_silenced(ws):
    ws.config("nothing_like_a_key = 1\n")
    assert offers(ws, "unknown-key") == []
