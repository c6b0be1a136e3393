"""Which files git holds, for the proofs that rest on a file not being committed."""

import os

from contenox_render.files.git import held_paths


def held(ws, history):
    return [os.path.relpath(path, ws.root) for path in held_paths(str(ws.root), os.environ, str(ws.root), history)]


def test_the_index_and_the_history(ws):
    gone = ws.write("old/é\n.key", "x")
    assert held(ws, history=True) == []
    ws.git("init", "-q")
    ws.git("add", "-A")
    assert held(ws, history=True) == ["old/é\n.key"]
    ws.commit()
    gone.unlink()
    ws.write("kept", "x")
    ws.commit()
    ws.write("untracked", "x")
    assert (held(ws, history=False), held(ws, history=True)) == (["kept"], ["kept", "old/é\n.key"])
