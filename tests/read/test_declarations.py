"""Finding declarations, and reading their frontmatter."""

import pytest

import contenox_render
from contenox_render.model.origin import Layout
from contenox_render.syntax.yaml_subset import parse_yaml

HELPER = ".contenox/agents/helper.md"


def agents(ws, *options):
    return {agent["id"]: agent for agent in ws.run("list", "--format", "json", *options).json["agents"]}


def test_ids_by_folder_and_format(ws):
    ws.agent("own", path=".contenox/agents/deep/er/OTHER.MD")
    ws.agent("a", path=".claude/agents/a.md")
    ws.agent("b", "color: red", path=".agents/agents/b.md")
    ws.agent("c", "mainAgent: true", path=".agents/agents/c.md")
    ws.agent("d", path="~/.claude/agents/d.md")
    ws.agent("skipped", path=".contenox/agents/ReadMe.md")
    ws.agent("skipped", path=".contenox/agents/notes.txt")
    assert set(agents(ws)) == {"own", "claude-code-a", "claude-code-b", "antigravity-c", "claude-code-d"}
    ws.config("[naming]\nscope_with_dialect = false")
    assert set(agents(ws, "--no-home")) == {"own", "a", "b", "c"}


def test_the_first_source_of_an_id_wins(ws):
    ws.config("[naming]\nscope_with_dialect = false")
    places = [".contenox/agents/a.md", ".contenox/agents/b.md", ".claude/agents/a.md", "~/.contenox/agents/a.md"]
    files = [ws.agent(path=place) for place in places]
    for place, file in zip(places, files, strict=True):
        assert agents(ws)["helper"]["file"] == place
        file.unlink()


def test_a_leading_chain_is_not_part_of_the_file_name(ws):
    ws.agent("chain-triage")
    assert ws.document("chain-agent-triage.json")["id"] == "chain-triage"


@pytest.mark.parametrize(
    ("fields", "posture"),
    [
        ("", "ask_always"),
        ("permissionMode: manual", "ask_always"),
        ("permissionMode: acceptEdits", "auto_edit"),
        ("permissionMode: auto", "auto_edit"),
        ("permissionMode: plan", "read_only"),
        ("permissionMode: dontAsk", "read_only"),
        ("permissionMode: readOnly", "ask_always"),
        ("permissionMode: auto\nposture: READ_ONLY", "read_only"),
        ("mainAgent: true\npermissionMode: readOnly", "read_only"),
        ("mainAgent: true\npermissionMode: acceptEdits", "auto_edit"),
        ("mainAgent: true\npermissionMode: auto", "ask_always"),
        ("mainAgent: true\nposture: auto_edit", "ask_always"),
    ],
)
def test_posture(ws, fields, posture):
    ws.agent(fields=fields, path=".agents/agents/a.md" if "mainAgent" in fields else None)
    assert [agent["posture"] for agent in agents(ws).values()] == [posture]


def test_a_posture_does_not_excuse_bypass(ws):
    ws.agent(fields="posture: read_only\npermissionMode: bypassPermissions")
    assert ws.diagnostics() == [("error", "bypass", 5)]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text,
        lambda text: "\n  \n" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n---\n", "\n--- \t\n\n"),
        lambda text: text.replace("Read, Bash", "[Read, Bash]"),
        lambda text: text.replace("Read, Bash", "\n- Read\n- Bash # both"),
    ],
    ids=["bom", "blank-lines", "crlf", "blanks-after-closing", "flow-list", "block-list"],
)
def test_the_way_a_file_is_saved_does_not_matter(ws, resave):
    path = ws.agent(fields="tools: Read, Bash", body="One.\n\nTwo.")
    expected = ws.tasks()
    ws.write(HELPER, resave(path.read_text()))
    assert ws.tasks() == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((word, word) for word in ("yes", "No", "on", "OFF", "1:30", "1.2.3", "tRue")),
        ("True", True),
        ("~", None),
        ("1_000", 1000),
        ("0x1F", 31),
        ("010", 8),
        ("1e3", 1000.0),
        ("'7'", "7"),
        ("!!str 7", "7"),
        (">\n  a\n  b\n", "a b\n"),
        ("{<<: [{a: 1, b: 1}, {a: 2, c: 2}], b: 3}", {"a": 1, "b": 3, "c": 2}),
        ("[&a x, *a]", ["x", "x"]),
    ],
)
def test_yaml_values(text, value):
    found = parse_yaml(f"key: {text}", Layout({}, {}, []), 0)["key"]
    assert (found, type(found)) == (value, type(value))


def test_places_count_characters_not_bytes(ws):
    ws.write(HELPER, f"---\nname: a\ndescription: {chr(0x1F600) * 40}\nposture: none\n---\n")
    (fault,) = contenox_render.load().diagnostics
    assert (fault.line, fault.column) == (4, 10)


@pytest.mark.parametrize(
    "line",
    [
        'description: Use when: a "path" has \\ in it',
        "description: `code` first",
        'description: "Fast" and careful',
        'description: "Helps',
        "description: [draft]",
        "description: 2026-01-02",
        "description:Helps",
        "description = Helps",
        "description:\u00a0Helps",
        "tools: *",
        "tools: [Read, *]",
        "tools: [Read, Edit",
        "tools: Read\n  model: haiku",
        "permissionMode: bypassPermissions",
    ],
)
def test_the_corrected_text_is_accepted(ws, line):
    lines = [
        "---",
        "name: helper",
        *([] if "description" in line else ["description: Helps"]),
        *line.split("\n"),
        "---",
    ]
    ws.write(HELPER, "\n".join(lines))
    (fault,) = contenox_render.load().diagnostics
    lines[fault.line - 1] = fault.help.split("\n")[-1]
    ws.write(HELPER, "\n".join(lines))
    assert list(agents(ws)) == ["helper"]


def test_a_misspelt_field_is_matched_in_its_own_case(ws):
    ws.agent(fields="max_turns: 3")
    (note,) = contenox_render.load().diagnostics
    assert note.message.endswith('did you mean "maxTurns"?')


@pytest.mark.parametrize("name", ["../../out", "/tmp/out", "a\\b", '"a\\nb"', '"a\\0b"'])
def test_a_name_cannot_leave_the_folder(ws, name):
    ws.agent(name, path=HELPER)
    assert ws.run().code == 1
    assert not list(ws.root.parent.rglob("chain-agent-*"))
    assert ("error", "bad-name", 2) in ws.diagnostics()


def test_an_alias_bomb_a_huge_file_and_a_link_loop_stop_no_other_agent(ws):
    bomb = "\n".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(20))
    ws.agent("bomb", "a0: &a0 x\n" + bomb)
    with ws.agent("huge").open("ab") as stream:
        stream.truncate(2**26)
    (ws.agent().parent / "loop").symlink_to(ws.root)
    assert [code for _, code, _ in ws.diagnostics()] == ["limit", "limit", "link-loop"]
    assert list(agents(ws)) == ["helper"]


@pytest.mark.parametrize(
    "fields",
    [
        *(f"mcpServers:\n  a:\n    command: a\n    {key}: hunter2" for key in ("authToken", "token", "password")),
        "remoteTools: {a: {url: 'https://example.com', secret: hunter2}}",
        "mcpServers: {a: {command: a, token: hunter2}",
        "mcpServers:\n  a:\n    token: hunter2\n    token: hunter2",
        "mcpServers:\n  a:\n    token: *hunter2",
        "mcpServers:\n  a:\n\ttoken: hunter2",
        "mcpServers:\n  - a: {token: hunter2}",
        "mcpServers:\n  a: {type: hunter2}",
    ],
)
def test_a_literal_credential_is_never_printed(ws, fields):
    ws.agent(fields=fields)
    for argv in ([], ["--format", "json"], ["list"]):
        result = ws.run(*argv)
        assert "agent refused" in result.out + result.err
        assert "hunter2" not in result.out + result.err
