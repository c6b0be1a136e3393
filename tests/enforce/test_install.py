import itertools
import json
import os
import re
import subprocess

import pytest

from contenox_render.runtimes.contenox.lookup import resolve_installed_name
from support import COMMAND, contents

LOCKED = '[envelopes.locked]\nextends = "read_only"\n'
STRICTER = LOCKED + 'default_action = "deny"\n'


def copies(ws):
    return sorted((ws.home / ".contenox").glob("hitl-policy-*.json"))


def rendered(ws, name="locked"):
    return ws.run("render", name, "--stdout").out


@pytest.fixture
def copy(ws):
    ws.config(LOCKED)
    return ws.home / f".contenox/hitl-policy-{ws.run('install', 'locked').out.strip()}.json"


def test_the_copy_has_the_rendered_bytes_and_is_written_only_when_they_differ(ws, copy):
    assert re.fullmatch(r"hitl-policy-project-[0-9a-f]{12}-locked\.json", copy.name)
    assert copy.read_text() == rendered(ws)
    inode = copy.stat().st_ino
    assert ws.run("install", "locked", "--format", "json").json["installed"][0]["changed"] is False
    assert copy.stat().st_ino == inode


@pytest.mark.parametrize(
    ("folder", "shown"),
    [("My Shöp", "my-shop"), (".dots", "dots"), ("商店", "workspace"), ("x" * 255, "x" * 48), ("a\nb\udcff", "a-b")],
    ids=range(5),
)
def test_any_folder_and_agent_give_a_valid_name(ws, folder, shown):
    ws.agent("A." + "b" * 190, path=f"{folder}/.contenox/agents/a.md")
    name = ws.run("install", "A." + "b" * 190, "-C", folder).out.strip()
    assert re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,199}", name)
    assert name.startswith(f"{shown}-")
    assert ws.run("install", "-C", folder).out.strip() == name


def test_checkouts_and_lookalike_policies_never_share_a_copy_but_a_link_is_the_same_checkout(ws):
    for checkout in ("a/shop", "b/shop"):
        for number, name in enumerate(("x.y", "x-y")):
            ws.agent(name, path=f"{checkout}/.contenox/agents/{number}.md")
    (ws.root / "link").symlink_to("a/shop")
    first, second, linked = (
        ws.run("install", "x.y", "x-y", "-C", at).out.split() for at in ("a/shop", "b/shop", "link")
    )
    assert len({*first, *second}) == 4
    assert linked == first
    ws.run("install", "--remove", "-C", "a/shop")
    assert len(copies(ws)) == 2
    ws.run("install", "--remove", *second)
    assert copies(ws) == []


def test_with_no_name_it_refreshes_and_prunes(ws):
    ws.config(LOCKED + "[envelopes.gone]")
    ws.run("install", "locked", "gone")
    ws.config(STRICTER)
    result = ws.run("install")
    assert "-gone" in result.err
    assert [path.read_text() for path in copies(ws)] == [rendered(ws)]


def test_a_hand_written_shadow_is_what_gets_installed_and_must_be_valid(ws, copy):
    ws.write("~/.contenox/hitl-policy-locked.json", '{"rules": []}\r\n')
    assert "shadowed-file" in ws.run("install", "locked").err
    assert copy.read_bytes() == b'{"rules": []}\r\n'
    ws.write("~/.contenox/hitl-policy-locked.json", '{"rules": [{"whn": [], "action": "allow"}]}')
    assert ws.run("install", "locked").code == 2
    assert "whn" not in copy.read_text()
    assert ws.run("install", "locked", "--no-home").code == 0
    assert copy.read_text() == rendered(ws)


@pytest.mark.parametrize("start", [".", "../home"])
def test_copies_are_not_taken_for_hand_written_policies(ws, copy, start):
    ws.run("install", "default", "-C", start)
    ws.write("~/.contenox/hitl-policy-mine.json", "{}")
    assert list(ws.project(start=str(ws.root / start)).inputs.hand_written) == ["mine"]


def test_a_record_cannot_hide_a_file_that_shadows(ws):
    ws.write("~/.contenox/hitl-policy-default.json", "{}")
    ws.write("~/.contenox/.render-installed/default.json", "{}")
    assert "shadowed-file" in ws.run().err


def test_someone_elses_file_stops_the_whole_install(ws, copy):
    ws.run("install", "--remove")
    copy.write_text("mine")
    result = ws.run("install", "default", "locked")
    assert (result.code, result.out) == (2, "")
    assert "we did not write it" in result.err
    ws.run("install", "--remove")
    assert [path.read_text() for path in copies(ws)] == ["mine"]


def test_a_link_in_a_copys_place_is_neither_followed_nor_removed(ws, copy):
    copy.unlink()
    copy.symlink_to(ws.write("mine.json", "{}"))
    assert ws.run("install", "locked").code == 2
    ws.run("install", "--remove")
    assert (copy.is_symlink(), copy.read_text()) == (True, "{}")


def test_an_edited_copy_is_restored_and_the_edit_is_kept(ws, copy):
    copy.write_text("edited")
    assert "is now restored" in ws.run("install").err
    assert copy.read_text() == rendered(ws)
    assert b"edited" in contents(copy.parent / ".render-installed").values()


def test_an_edited_copy_is_not_removed(ws, copy):
    copy.write_text("{}")
    assert "so it stays" in ws.run("install", "--remove").err
    assert copy.read_text() == "{}"


@pytest.mark.parametrize("damage", ["", "[]", '{"workspace": 1, "policy": 2, "digests": 3}'])
def test_a_damaged_record_makes_nothing_ours(ws, copy, damage):
    (record,) = (copy.parent / ".render-installed").iterdir()
    record.write_text(damage)
    ws.config(STRICTER)
    assert ws.run("install", "locked").code == 2
    ws.config(LOCKED)
    assert ws.run("install", "locked").code == 0
    assert json.loads(record.read_text())["policy"] == "locked"


def test_a_broken_configuration_removes_nothing_unasked_and_does_not_stop_a_removal(ws, copy):
    ws.config("[envelopes.locked]\nshel = 'deny'")
    assert (ws.run("install").code, copy.exists()) == (2, True)
    assert (ws.run("install", "--remove", "locked").code, copy.exists()) == (0, False)


@pytest.mark.parametrize("argv", [["lockd"], ["./locked.json"], ["--remove", "lockd"]])
def test_a_word_that_names_no_policy(ws, copy, argv):
    assert ws.run("install", *argv).code == 2


def killed_at(step, ws, *argv):
    """Whether the run reached its `step`th rename or removal, where it died without tidying up."""
    if (pid := os.fork()) == 0:
        steps = itertools.count()
        for name in ("replace", "unlink"):
            real = getattr(os, name)
            setattr(os, name, lambda *paths, real=real: os._exit(9) if next(steps) == step else real(*paths))
        try:
            ws.run(*argv)
        finally:
            os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 9


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("argv", [["default"], ["locked"], ["--remove"]])
@pytest.mark.parametrize("step", [0, 1])
def test_after_a_kill_every_copy_is_whole_and_still_ours(ws, copy, argv, step):
    old = copy.read_text()
    ws.config(STRICTER)
    assert killed_at(step, ws, "install", *argv)
    assert {path.read_text() for path in copies(ws)} <= {old, rendered(ws), rendered(ws, "default")}
    assert "warning" not in ws.run("install", "--remove").err
    assert [path for path in ws.home.rglob("*") if path.is_file()] == []


def test_eight_at_once(ws):
    names = ["default", "strict", "acpx", "serve"]
    runs = [subprocess.Popen([*COMMAND, "install", name], stdout=subprocess.DEVNULL) for name in names * 2]
    assert [run.wait() for run in runs] == [0] * 8
    assert {path.read_text() for path in copies(ws)} == {rendered(ws, name) for name in names}
    assert len(ws.run("install").out.split()) == 4


@pytest.mark.parametrize("stand_in", [False, True])
def test_the_copy_of_an_agent_with_a_typo_is_kept_and_the_typo_is_shown(ws, stand_in):
    ws.agent("helper", "posture: read_only", path=".contenox/agents/other-name.md")
    gone = ws.agent("gone")
    ws.run("install", "helper", "gone")
    (copy,) = ws.home.glob(".contenox/hitl-policy-*-helper.json")
    before = copy.read_bytes()
    ws.agent("helper", "posture: readonly", path=".contenox/agents/other-name.md")
    gone.unlink()
    if stand_in:
        ws.agent("helper", "posture: auto_edit", path="~/.contenox/agents/helper.md")
    result = ws.run("install")
    assert (result.code, "readonly" in result.err, "is kept" in result.err) == (2, True, True)
    assert ([*ws.home.glob(".contenox/hitl-policy-*")], copy.read_bytes()) == ([copy], before)


def test_a_policy_with_a_sandbox_is_never_installed_alone(ws):
    ws.config('[envelopes.dev]\nextends = "auto_edit"\n')
    ws.run("install", "dev")
    (copy,) = ws.home.glob(".contenox/hitl-policy-*")
    before = copy.read_bytes()
    ws.config('[envelopes.dev]\nextends = "auto_edit"\nshell = "allow"\n[sandbox.dev]\n')
    for result in (ws.run("install", "dev"), ws.run("install")):
        assert (result.code, result.out, "exec dev" in result.err) == (2, "", True)
    assert copy.read_bytes() == before


def test_an_installed_name_stands_for_what_contenox_enforces(ws):
    ws.config('[envelopes.dev]\nextends = "auto_edit"\n')
    name = ws.run("install", "dev").out.strip()
    for word in (name, f"hitl-policy-{name}.json", "dev"):
        assert resolve_installed_name(ws.project(), word) == "dev"
    ws.config('[envelopes.dev]\nextends = "read_only"\n')
    assert resolve_installed_name(ws.project(), name) == f"{ws.home}/.contenox/hitl-policy-{name}.json"
    ws.run("install", "--remove")
    assert resolve_installed_name(ws.project(), name) == "dev"
