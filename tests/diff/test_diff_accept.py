import json
import subprocess

import pytest
import tomli

from support import CONFIG

ACCEPTED = ".contenox/accepted.toml"


def allowing(*programs, name="e"):
    return f'[envelopes.{name}]\nshell = {{ grant = "deny", prefix_allowlist = {list(programs)} }}\n'


def accept(ws, reason="Wanted", *options):
    assert ws.run("diff", "--base", "HEAD", "--accept", reason, *options).code == 0
    return [
        (each["policy"], each["reason"]) for each in tomli.loads((ws.root / ACCEPTED).read_text()).get("accepted", ())
    ]


def passes(ws):
    return ws.run("diff", "--base", "HEAD").code == 0


def test_the_change_is_still_shown_and_only_a_change_in_effect_voids_the_entry(ws):
    ws.config(allowing())
    ws.commit()
    ws.config(allowing("ls", "pwd"))
    reason = 'To "list"\n<b>@files</b>'
    assert accept(ws, reason) == [("e", reason)]
    result = ws.run("diff", "--base", "HEAD", "--format", "json")
    (policy,) = (each for each in result.json["policies"] if each["name"] == "e")
    assert (result.code, result.json["verdict"], policy["accepted"], policy["reason"]) == (0, "wider", True, reason)
    assert '### Accepted: To `"list"` `<b>@files</b>`' in ws.run("diff", "--base", "HEAD", "--format", "markdown").out
    ws.config("# Why.\n" + allowing("pwd", "ls") + 'description = "Lists."')
    assert passes(ws)
    ws.config(allowing("ls", "pwd", "cat"))
    assert not passes(ws)


def test_an_entry_does_not_hold_from_another_base(ws):
    ws.config(allowing("ls"))
    ws.commit()
    ws.config(allowing("ls", "pwd"))
    accept(ws)
    ws.config(allowing())
    ws.commit()
    ws.config(allowing("ls", "pwd"))
    assert not passes(ws)


def test_accepting_again_keeps_what_applies_and_drops_the_rest(ws):
    ws.config("".join(allowing(name=name) for name in "abc"))
    ws.commit()
    ws.config(allowing("ls", name="a") + allowing("ls", name="b") + allowing(name="c"))
    accept(ws, "First")
    ws.write(ACCEPTED, "# Ask the security team.\n" + (ws.root / ACCEPTED).read_text())
    ws.config(allowing("ls", name="a") + allowing(name="b") + allowing("ls", name="c"))
    assert accept(ws, "Second") == [("a", "First"), ("c", "Second")]
    assert accept(ws, "Better") == [("a", "Better"), ("c", "Better")]
    ws.commit()
    assert accept(ws) == []
    assert (ws.root / ACCEPTED).read_text().startswith("# Ask the security team.\n")


SERVER = "---\nname: a\ndescription: d\nmcpServers: {s: {command: x, env: {A: %s}}}\n---\n"
INVARIANT = '[[invariant]]\npolicy = "e"\ncall = "s"\nat_most = "%s"\n'


@pytest.mark.parametrize(
    ("name", "text", "values"),
    [
        (".contenox/agents/a.md", SERVER, "123"),
        (".claude/agents/refused.md", "Prose %s.", "123"),
        (".contenox/policy-tests.toml", INVARIANT, ("deny", "approve", "allow")),
        (CONFIG, '[tools_policies.native-ssh]\n_allowed_hosts = "%s"', "abc"),
        (CONFIG, '[tools]\nLook = "s.%s"', "abc"),
        (CONFIG, '[envelopes.e]\nnetwork.read = "%s"', ("deny", "approve", "allow")),
        (f"web/{CONFIG}", '[envelopes.e]\nshell = "%s"', ("deny", "approve", "allow")),
        (f"web/{CONFIG}", "broken %s", "123"),
    ],
)
def test_each_kind_of_change_can_be_accepted_and_none_can_ride_on_it(ws, name, text, values):
    ws.write(name, text % values[0])
    ws.commit()
    ws.write(name, text % values[1])
    assert not passes(ws)
    accept(ws)
    assert passes(ws)
    ws.write(name, text % values[2])
    assert not passes(ws)


def test_a_removal_is_accepted_against_the_default_of_that_time(ws):
    ws.config('[envelopes.default]\nshell = "allow"\n[envelopes.e]\nextends = "acpx"')
    ws.commit()
    ws.config('[envelopes.default]\nshell = "approve"')
    assert accept(ws) == [("e", "Wanted")]
    ws.config('[envelopes.default]\nshell = "allow"')
    assert not passes(ws)


def test_a_folder_with_no_past_can_be_accepted(ws):
    ws.commit()
    ws.write(f"new/{CONFIG}", "")
    assert ws.run("diff", "--base", "HEAD", "-C", "new", "--accept", "New").code == 0
    assert ws.run("diff", "--base", "HEAD", "-C", "new").code == 0


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["--base", "HEAD", "--accept", " "], "needs a reason"),
        (["--base", "HEAD", "--accept", "Authorization: Bearer fake-key-123456"], "seems to hold a credential"),
        (["acpx", "default", "--accept", "Why"], "only with --base"),
    ],
)
def test_bad_input_writes_nothing(ws, argv, words):
    ws.commit()
    ws.config(allowing("ls"))
    result = ws.run("diff", *argv)
    assert (result.code, words in result.err, (ws.root / ACCEPTED).exists()) == (2, True, False)


def test_nothing_to_accept(ws):
    ws.config("")
    ws.commit()
    result = ws.run("diff", "--base", "HEAD", "--accept", "Why")
    assert (result.code, result.err, (ws.root / ACCEPTED).exists()) == (0, "there is nothing to accept\n", False)


def test_a_broken_file_is_an_error_at_its_line(ws):
    ws.commit()
    ws.write(ACCEPTED, f'[[accepted]]\npolicy = "e"\nreason = "r"\nbefore = "*"\nafter = "{"a" * 64}"\n')
    result = ws.run("diff", "--base", "HEAD")
    assert (result.code, result.err.partition(" ")[0]) == (2, f"{ACCEPTED}:4:10:")


def test_an_entry_that_the_base_has_is_used_up(ws):
    ws.config(allowing())
    ws.commit()
    for _ in range(3):
        ws.config(allowing("ls"))
        assert not passes(ws)
        assert accept(ws) == [("e", "Wanted")]
        assert ACCEPTED in ws.git("status", "--porcelain")
        assert passes(ws)
        ws.config(allowing())
        ws.commit()


@pytest.mark.parametrize(("style", "newline"), [("merge", "\n"), ("diff3", "\r\n")])
def test_a_merge_conflict_is_mended_with_the_reasons_of_both_sides(ws, style, newline):
    def config(first, second):
        return ws.config(allowing(*first, name="a") + "\n" * 9 + allowing(*second, name="b"))

    config((), ())
    ws.commit()
    start = ws.git("rev-parse", "HEAD").strip()
    for branch, programs in (("one", (["ls"], ())), ("two", ((), ["pwd"]))):
        ws.git("checkout", "-q", "-b", branch, start)
        config(*programs)
        accept(ws, f"Reason {branch}")
        ws.write(ACCEPTED, (ws.root / ACCEPTED).read_text() + f"# Note {branch}\n")
        ws.commit()
    with pytest.raises(subprocess.CalledProcessError):
        ws.git("-c", f"merge.conflictStyle={style}", "merge", "one")
    ws.write(ACCEPTED, (ws.root / ACCEPTED).read_text().replace("\n", newline))
    refused = ws.run("diff", "--base", "one")
    assert (refused.code, "merge conflict" in refused.err, "--accept" in refused.err) == (2, True, True)
    assert accept(ws, "Merged", "--base", "one") == [("b", "Reason two"), ("a", "Reason one")]
    assert ws.run("diff", "--base", "one").code == 0
    assert (ws.root / ACCEPTED).read_text().count("# Note") == 2


HOOK = {"type": "command", "command": "contenox-render hook claude-code e || exit 2"}
SETTINGS = ".claude/settings.json"


def test_a_released_acceptance_of_a_removed_hook_counts_but_covers_nothing_that_it_did_not_see(ws):
    ws.config(allowing())
    ws.write(SETTINGS, json.dumps({"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [HOOK]}]}}))
    ws.commit()
    digests = (  # As version 0.2.0 wrote them.
        'before = "ee06580f21195aa559020728f374b18f80f0ed36cc3788f50265f7327277d459"\n'
        'after = "a683096011db3975a1e401e33b0047d1f2677a11efe85ef12806f016ae039795"\n'
    )
    ws.write(ACCEPTED, f'[[accepted]]\npolicy = "{SETTINGS}"\nreason = "Leaving"\n{digests}')
    ws.write(SETTINGS, "{}")
    assert passes(ws)
    ws.write(SETTINGS, '{"permissions": {"allow": ["Bash"]}}')
    assert not passes(ws)
