import pytest

INLINE = 'local_shell = { _allowed_commands = "ls" }'


@pytest.mark.parametrize(
    ("text", "warns"),
    [
        (f"{INLINE} # lint: allow runtime-differs", False),
        (f"# lint: allow no-effect, runtime-differs\n{INLINE}", False),
        (f"# lint: allow runtime-differs\n\n{INLINE}", True),
        (f"{INLINE} # lint: allow no-effect", True),
        (INLINE.replace("ls", "# lint: allow runtime-differs"), True),
    ],
    ids=["same-line", "line-above", "too-far", "other-code", "inside-a-string"],
)
def test_a_comment_silences_a_warning(ws, text, warns):
    ws.config(f"[tools_policies]\n{text}")
    assert bool(ws.diagnostics()) == warns


def test_an_error_cannot_be_silenced(ws):
    ws.agent(fields="posture: none # lint: allow bad-posture")
    assert ws.diagnostics() == [("error", "bad-posture", 4)]
