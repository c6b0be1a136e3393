import json

import pytest

from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Source
from contenox_render.runtimes.claude_code.settings_file import read_settings


def read(content):
    data = content if isinstance(content, bytes) else json.dumps(content, indent=2).encode()
    return read_settings(Source("/s.json", "s.json", "workspace"), lambda path, limit: data)


@pytest.mark.parametrize(
    ("written", "tool", "spec"),
    [
        ("Bash", "Bash", None),
        ("Bash(*)", "Bash", None),
        ("Bash(echo $(date))", "Bash", "echo $(date)"),
        ("mcp__*__put", "mcp__*__put", None),
        ("*", "*", None),
        *((bad, "", None) for bad in ("Bash(ls", "Bash()", "bash(x)", "Bash (x)", "", 5, {"a": 1})),
    ],
)
def test_a_rule_is_split_or_skipped_alone(written, tool, spec):
    first, second = read({"permissions": {"deny": [written, "Read"]}}).rules
    assert (first.tool, first.spec, second.tool) == (tool, spec, "Read")


def test_a_byte_order_mark_and_crlf_change_nothing():
    settings = read(b'\xef\xbb\xbf{\r\n"permissions": {"allow": [],\r\n"ask": ["Edit"], "defaultMode": "plan"}}\r\n')
    assert [(rule.list, rule.text, rule.origin.place()) for rule in settings.rules] == [("ask", "Edit", "s.json:3")]
    assert settings.mode == "plan"


def test_unknown_keys_are_harmless():
    assert read({"colour": 5}).rules == ()


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ({"model": 5}, 2),
        ({"permissions": None}, 2),
        ({"permissions": {"deny": "Bash"}}, 3),
        ({"permissions": {"defaultMode": "acceptedits"}}, 3),
        ({"permissions": {"additionalDirectories": [1]}}, 4),
        (b'{\n"permissions": {"deny": ["Bash",]}}', 2),
        (b"{\n\n// ours\n}", 3),
    ],
)
def test_a_file_that_claude_code_drops_is_an_error_with_its_line(content, line):
    with pytest.raises(Invalid) as caught:
        read(content)
    assert [each.position().line for each in caught.value.diagnostics] == [line]
