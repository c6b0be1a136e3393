import pytest

from contenox_render.lint import proof
from support import CONFIG

DEAD = '[envelopes.e]\nfiles.write = { grant = "allow", deny_paths = ["keys/"] }  # why\n'
MENDED = DEAD.replace("keys/", "**/keys/**")


def test_diff_shows_what_fix_then_writes(ws):
    path = ws.write(CONFIG, "\ufeff" + DEAD.replace("\n", "\r\n"))
    before, shown = path.read_bytes(), ws.run("lint", "--diff")
    assert (shown.code, path.read_bytes()) == (1, before)
    assert shown.out.splitlines()[-1] == "+" + MENDED.splitlines()[-1]
    fixed = ws.run("lint", "--fix", "--format", "json")
    assert (fixed.code, fixed.json["findings"], fixed.json["fixed"][0]["code"]) == (0, [], "never-matches")
    assert path.read_bytes().decode() == "\ufeff" + MENDED.replace("\n", "\r\n")
    assert ws.run("lint", "--diff")[:2] == (0, "")


def test_what_is_left_is_reported_at_its_new_line(ws):
    ws.config('[envelopes.a]\nextends = "auto_edit"\nfiles.write = "allow"\n[envelopes.b]\nmissions.fire = "deny"\n')
    (left,) = ws.run("lint", "--fix", "--format", "json").json["findings"]
    assert (ws.root / CONFIG).read_text().splitlines()[left["line"] - 1] == 'missions.fire = "deny"'


def test_a_fix_that_would_widen_a_child_is_left_out_and_the_others_are_made(ws):
    widening = '[envelopes.a]\ndefault_action = "allow"\nnetwork.read = "approve"\n'
    child = '[envelopes.b]\nextends = "a"\ndefault_action = "deny"\n'
    path = ws.config(widening + child + DEAD)
    report = ws.run("lint", "--format", "json").json
    assert [(each["code"], each["fix"]["safe"]) for each in report["findings"]] == [
        ("not-enforced", False),
        ("never-matches", True),
    ]
    assert ws.run("lint", "--fix").code == 1
    assert path.read_text() == widening + child + MENDED


def test_a_fix_that_would_bring_a_finding_is_not_made(ws):
    text = DEAD.replace("] }", '], approve_paths = ["**/keys/*.md"] }')
    path = ws.config(text)
    assert ws.run("lint", "--fix").code == 1
    assert path.read_text() == text


def test_a_child_that_replaces_the_list_gains_what_its_parent_does(ws):
    grant = 'shell = { grant = "approve", blacklist = ["nc"] }'
    ws.config(f'[envelopes.a]\nextends = "strict"\n{grant}\n[envelopes.b]\nextends = "a"\n{grant}\n')
    assert ws.run("lint", "--fix").code == 0
    assert ws.run("explain", "b", "--run", "shred x", "--format", "json").json["action"] == "deny"


@pytest.mark.parametrize("is_linked", [False, True])
def test_home_is_never_edited(ws, is_linked):
    path = ws.write("~/.contenox/agents.toml", DEAD)
    if is_linked:
        (ws.root / ".contenox").mkdir()
        (ws.root / CONFIG).symlink_to(path)
    assert ws.run("lint", "--fix").code == 1
    assert path.read_text() == DEAD
    assert (ws.root / CONFIG).exists() == is_linked


def test_a_change_that_is_made_during_the_proof_is_kept(ws, monkeypatch):
    path, compare = ws.config(DEAD), proof.compare_projects
    monkeypatch.setattr(proof, "compare_projects", lambda *sides: path.write_text(f"{DEAD}# new\n") and compare(*sides))
    result = ws.run("lint", "--fix")
    assert (result.code, path.read_text()) == (2, f"{DEAD}# new\n")
    assert "changed while" in result.err


@pytest.mark.parametrize(
    ("file", "text"), [(CONFIG, DEAD + '[envelopes.f]\nshell = "alow"\n'), (".contenox/hitl-policy-x.json", "{")]
)
def test_an_error_hides_no_finding_and_stops_every_fix(ws, file, text):
    ws.config(DEAD)
    ws.write(file, text)
    before, result = (ws.root / CONFIG).read_text(), ws.run("lint", "--fix")
    assert (result.code, (ws.root / CONFIG).read_text()) == (2, before)
    assert "[never-matches]" in result.out
    assert "error" in result.err


def test_policy_files_are_not_fixed(ws):
    ws.write("p.json", "{}")
    assert ws.run("lint", "p.json", "--fix").code == 2


def test_no_fix_copies_from_home(ws):
    ws.write("~/.contenox/agents.toml", '[envelopes.ask_always.files.write]\ndeny_paths = ["**/diary/**"]')
    config = ws.config('[envelopes.e]\nextends = "ask_always"\nfiles.write = "allow"')
    assert ws.run("lint", "--fix").code == 1
    assert "diary" not in config.read_text()
