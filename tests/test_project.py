import os
import subprocess
import sys
from typing import get_args

import pytest

from contenox_render.engine.conditions import condition_test
from contenox_render.files.disk import FILE, FOLDER, MISSING, Disk
from contenox_render.files.file_system import Overlay
from contenox_render.model.codes import CODES, Code
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.policy import Condition
from support import COMMAND, CONFIG

PARTLY_BROKEN = """
    [envelopes.sound]
    shell = "deny"
    [envelopes.broken]
    shell = "alow"
    [envelopes.child]
    extends = "broken"
"""


def test_a_broken_envelope_takes_only_what_rests_on_it(ws):
    ws.config(PARTLY_BROKEN + '[envelopes.auto_edit]\nshel = "deny"\n')
    ws.agent("editor", "posture: auto_edit")
    ws.agent("reader", "posture: read_only")
    project = ws.project(tolerant=True)
    assert {"sound", "reader"} <= set(project.build().names)
    assert not {"broken", "child", "auto_edit", "editor"} & set(project.build().names)
    assert sorted(each.code for each in project.errors) == ["bad-value", "unknown-key"]
    with pytest.raises(Invalid):
        ws.project().build()


def test_an_analysis_answers_beside_the_error_and_a_render_writes_nothing(ws):
    ws.config(PARTLY_BROKEN)
    shown = ws.run("show", "sound")
    assert (shown.code, "deny" in shown.out, shown.err.count("error:")) == (2, True, 1)
    child = ws.run("show", "child")
    assert (child.code, child.out, child.err) == (2, "", shown.err)
    assert ws.run().code == 2
    assert not ws.generated.exists()


def test_an_error_outside_any_envelope_stops_everything(ws):
    ws.config('[policy]\ndefault_action = "alow"\n')
    assert ws.run("show", "default")[:2] == (2, "")


def test_unsaved_files_are_read_in_place_of_the_disk(ws):
    ws.config("[envelopes.saved]\n")
    gone = ws.agent("gone")
    unsaved = {
        str(ws.root / CONFIG): b"[envelopes.unsaved]\n",
        str(ws.root / ".claude/agents/new.md"): b"---\nname: new\ndescription: New\n---\n",
        str(gone): None,
    }
    project = ws.project()
    assert project.with_files(unsaved).build().own_names == ["unsaved", "claude-code-new"]
    assert project.build().own_names == ["saved", "gone"]


def test_an_overlay_follows_links_and_makes_folders(ws):
    (ws.root / "link").symlink_to(ws.write("real", "old"))
    fs = Overlay(Disk(), {str(ws.root / "link"): b"new", str(ws.root / "a/b"): b""})
    assert fs.read(str(ws.root / "real"), 10) == b"new"
    assert [fs.kind(str(ws.root / name)) for name in ("a", "a/b", "a/c")] == [FOLDER, FILE, MISSING]


def test_every_code_has_a_meaning():
    assert set(CODES) == set(get_args(Code))


def test_an_unknown_operator_is_an_error():
    with pytest.raises(AssertionError):
        condition_test(Condition("command", "regex", "rm"))


def test_a_rule_knows_its_axis(ws):
    axes = [rule.axis for rule in ws.project().build().policy("default").rules]
    assert set(axes) == {"always_deny", "files.read", "files.write", "missions.fire", "shell"}


def test_a_diagnostic_has_a_range_over_several_lines_and_a_fix(ws):
    ws.config('[envelopes.e]\nshel = "deny"\nextends = [\n  "default",\n]\n')
    key, value = sorted(ws.project(tolerant=True).inputs.errors, key=lambda each: each.range())
    assert (key.range(), value.range()) == ((2, 1, 2, 5), (3, 11, 5, 2))
    assert key.fixes[0].edits[0][1:] == (("envelopes", "e", "shel"), "shell")


def test_errors_are_capped_and_counted(ws):
    ws.config("".join(f"[envelopes.e{n}]\nkey{n} = 1\n" for n in range(300)))
    result = ws.run()
    assert (result.code, result.err.count("error:")) == (2, 50)
    assert result.err.endswith("and 250 more errors\n")


@pytest.mark.parametrize("argv", [["--help"], ["lint", "--help"], ["lint", "--shipped", "--format", "sarif"]])
def test_no_output_comes_from_a_docstring(ws, argv):
    stripped = subprocess.run([sys.executable, "-OO", *COMMAND[1:], *argv], capture_output=True, text=True)
    assert stripped.stdout == ws.spawn(*argv).out != ""


@pytest.mark.parametrize(("stream", "code"), [(1, 2), (2, 0)])
def test_a_closed_stream_is_no_internal_error(ws, stream, code):
    done = subprocess.run([*COMMAND, "list"], capture_output=True, text=True, preexec_fn=lambda: os.close(stream))
    assert done.returncode == code
    assert "internal" not in done.stderr
