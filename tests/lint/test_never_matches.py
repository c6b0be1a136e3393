import pytest
import tomli

from lint_support import OFFERED, SAFE, check_envelope, found, paths, shell
from support import CONFIG, deny_rule


@pytest.mark.parametrize(
    ("dead", "fine", "fix"),
    [
        ("**/*.d/**", "**/*.d/*", SAFE),
        ("~/**", "/home/**", None),
        ("~/.netrc", "**/a~", SAFE),
        ("**/[a", "**/[a]", None),
        ("**.pem", "**/*.pem", SAFE),
        ("**/private/", "**/private/**/", SAFE),
        ("!**/a", "**/a!", None),
        ("**/!(a).py", "**/(a).py", None),
        ("**/*.@(pem|key)", "**/*(1).pem", SAFE),
        (r"keys\*.pem", r"**/\[id\].ts", SAFE),
        (r"**\keys\**", r"**/*\.pem", SAFE),
        ("**/[!a]x", "**/[^a]x", SAFE),
    ],
)
def test_globs(ws, dead, fine, fix):
    check_envelope(ws, "never-matches", paths(dead), paths(fine), fix)


@pytest.mark.parametrize(
    ("written", "fixed"),
    [
        ("secrets/", "**/secrets/**"),
        ("/secrets/", "**/secrets/**"),
        ("/etc/", "/etc/**"),
        ("./deploy/**", "**/deploy/**"),
        ("{.env,secrets/**}", "**/{.env,secrets/**}"),
        ("{/srv/**,a/,~/b}", "{/srv/**,**/a/**,**/b}"),
        ("apps/*/{keys,certs}/**", "**/apps/**/{keys,certs}/**"),
    ],
)
def test_a_mended_glob_keeps_every_alternative(ws, written, fixed):
    path = ws.config(f"[envelopes.e]\n{paths(written)}")
    assert ws.run("lint", "--fix").code == 0
    assert tomli.loads(path.read_text())["envelopes"]["e"]["files"]["write"]["deny_paths"] == [fixed]


def test_a_dead_allow_is_never_made_live_unasked(ws):
    ws.config(f"[envelopes.e]\nalways_allow = [{deny_rule('docs/')}]")
    before = (ws.root / CONFIG).read_bytes()
    assert ws.run("lint", "--fix").code == 1
    assert (ws.root / CONFIG).read_bytes() == before


@pytest.mark.parametrize(
    ("dead", "meant"),
    [
        ("git diff *", '"git diff"'),
        ("git diff:*", '"git diff"'),
        ("Bash(git status)", '"git status"'),
        ("go vet && go test 2>&1", '"go vet" and "go test"'),
        ('go test "./..."', '"go test ./..."'),
        ("CI=1 npm test", '"npm test"'),
        ("/bin/ls", '"ls"'),
    ],
)
def test_allowlist_entries(ws, dead, meant):
    check_envelope(ws, "never-matches", shell(dead), shell("make check V=1", "ls *.go src"), OFFERED)
    ws.config(f"[envelopes.e]\n{shell(dead)}")
    assert found(ws)[0].help.startswith(f"write {meant},")


def test_no_advice_leads_to_an_entry_that_runs_anything(ws):
    check_envelope(ws, "never-matches", shell("git *"), shell("git branch"))


@pytest.mark.parametrize(("dead", "fix"), [("/bin/rm", SAFE), ("rm:*", SAFE), ("git push", OFFERED), ("|", None)])
def test_lists_of_programs(ws, dead, fix):
    faulty, fine = (shell(*entries, grant="allow", key="ask_always") for entries in ([dead], ["rm", ">>"]))
    check_envelope(ws, "never-matches", faulty, fine, fix)


@pytest.mark.parametrize(("grant", "missed"), [("allow", "approve"), ("approve", "approve")])
def test_a_subcommand_in_the_blacklist_becomes_a_standing_deny(ws, grant, missed):
    ws.config(f"[envelopes.e]\n{shell('git push', grant=grant, key='blacklist')}")
    assert ws.run("lint", "--fix").code == 0

    def action(line):
        return ws.run("explain", "e", "--run", line, "--format", "json").json["action"]

    assert [action(line) for line in ("git push origin", "git push 'a;b'", "make")] == ["deny", missed, grant]
