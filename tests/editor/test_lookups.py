"""Completion, definition and hover. In a text, `|` is the cursor."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contenox_render.editor.complete import complete
from contenox_render.editor.describe import define, describe
from contenox_render.editor.file_roles import MEANINGS, fields_in, role_of
from contenox_render.editor.hover import hover_markdown
from contenox_render.editor.names import TypedFile
from support import CONFIG

TESTS, AGENT = ".contenox/policy-tests.toml", ".contenox/agents/new.md"
CI = "[envelopes.ci]\n"
HEAD = "---\nname: new\ndescription: New\n"
ACTIONS = {"allow", "approve", "deny"}


def ask(operation, ws, file, marked):
    path, text = str(ws.root / file), marked.replace("|", "")
    project = ws.project(tolerant=True).with_files({path: text.encode()})
    return operation(project, TypedFile(role_of(path, project.fs), text), marked.index("|"))


def hover(ws, file, marked):
    found = ask(describe, ws, file, marked)
    return found and hover_markdown(found[0])


@pytest.mark.parametrize(
    ("file", "marked", "offered", "not_offered"),
    [
        (CONFIG, "|", {"version", "envelopes"}, {"extends"}),
        (CONFIG, "[|", {"envelopes", "policy"}, {"version"}),
        (CONFIG, CI + 'extends = "strict"\nfiles.read = "deny"\n|', {"shell", "files"}, {"extends"}),
        (CONFIG, CI + 'files.read = "deny"\nfiles.|', {"write"}, {"read"}),
        (CONFIG, CI + 'shell = { grant = "deny", |', {"blacklist"}, {"grant", "deny_paths"}),
        (CONFIG, "[envelopes.ci.|]", {"shell", "tools"}, {"extends", "always_deny"}),
        (CONFIG, "[[envelopes.ci.al|", {"always_deny"}, {"extends"}),
        (CONFIG, "[envelopes.mi|ne]", {"default"}, {"mine"}),
        (CONFIG, CI + "default_action = |", ACTIONS, {"grant"}),
        (CONFIG, CI + 'tools."a.b" = { grant = "|', ACTIONS, set()),
        (CONFIG, CI + 'shell.substitution = "|"', {"off"}, {"allow"}),
        (CONFIG, CI + 'extends = "|\n[envelopes.later\n', {"later", "read_only", "homely"}, {"ci", "helper"}),
        (CONFIG, '[envelopes.a]\nshell.blacklist = ["rm",\nx = "\n' + CI + "ex|", {"extends"}, set()),
        (CONFIG, CI + 'shell.prefix_allowlist = [\n  "ls", # why\n  "|",\n]', {"git status"}, set()),
        (CONFIG, '[envelopes.ci.tools]\n"|', {"*", "native-git", "native-git.*", "local_fs.sed"}, {"webtools"}),
        (CONFIG, '[[policy.always_deny]]\ntools = "|"', {"local_fs"}, {"local_fs.sed"}),
        (CONFIG, 'policy.always_deny = [{ tools = "*" }, { tool = "|", tools = "local_fs" }]', {"sed"}, {"git_log"}),
        (CONFIG, '[[policy.always_deny]]\ntools = "local_shell"\nwhen_key = |', {"command"}, {"path"}),
        (CONFIG, "[agents.helper.tools_policies.local_shell]\n|", {"_allowed_commands"}, {"_max_read_bytes"}),
        (CONFIG, CI + "[sandbox.|]", {"ci", "default"}, {"helper"}),
        (CONFIG, CI + "[sandbox.ci]\n|", {"hosts", "readable", "writable", "env"}, {"extends"}),
        (TESTS, '[[invariant]]\npolicy = "*"\n|', {"never_asks", "within"}, {"policy"}),
        (TESTS, '[[invariant]]\nwithin = "|"', {"strict", "homely"}, {"helper", "*"}),
        (CONFIG, "[agents.|", {"helper", "claude-code-guest"}, {"default"}),
        (CONFIG, "[policy.postures.|]", {"auto_edit"}, {"strict"}),
        (TESTS, '[[test]]\nrun = "ls"\n[[test]]\nexpect = "deny"\n|', {"run", "policy"}, {"expect", "at_most"}),
        (TESTS, '[[test]]\npolicy = ["default", "|', {"*", "helper", "homely", "strict"}, set()),
        (TESTS, '[[test]]\ncall = "local_fs.read_file"\nargs = { |', {"path"}, {"content"}),
        (TESTS, "[[invariant]]\nability = |", {"read-secrets"}, set()),
        (TESTS, "[effects.commands]\nmine = [|]", {"reads", "runs"}, set()),
        (AGENT, HEAD + "|", {"posture", "tools"}, {"name", "mainAgent"}),
        (".agents/agents/new.md", HEAD + "ma|\n---\n", {"mainAgent"}, set()),
        (AGENT, HEAD + "posture: |\n---\n", {"read_only"}, {"strict"}),
        (AGENT, HEAD + "permissionMode: a|\n---\n", {"acceptEdits"}, {"bypassPermissions", "readOnly"}),
        (AGENT, HEAD + "tools: [Read, |\n---\n", {"Bash", "native-git.*"}, set()),
        (AGENT, HEAD + "disallowedTools:\n  - Read\n  - |\n---\n", {"Bash", "local_fs.sed"}, set()),
    ],
)
def test_what_is_offered(ws, file, marked, offered, not_offered):
    ws.agent()
    ws.agent("guest", path=".claude/agents/guest.md")
    ws.write("~/.contenox/agents.toml", "[envelopes.homely]\n")
    labels = {each.label for each in ask(complete, ws, file, marked)}
    assert (offered - labels, not_offered & labels) == (set(), set())


@pytest.mark.parametrize(
    ("file", "marked"),
    [
        (CONFIG, CI + "# |"),
        (CONFIG, CI + 'description = """\n|\n"""'),
        (CONFIG, CI + 'extends = "strict" |'),
        (CONFIG, CI + "shell.blacklist = |"),
        (CONFIG, "[nothing]\n|"),
        (AGENT, HEAD + "---\nposture: |"),
        (AGENT, HEAD + "mcpServers:\n  one:\n    tools: |\n---\n"),
    ],
)
def test_nothing_is_offered(ws, file, marked):
    assert ask(complete, ws, file, marked) == []


@pytest.mark.parametrize(
    ("file", "marked", "label", "result"),
    [
        (CONFIG, CI + "ex|", "extends", CI + "extends = "),
        (CONFIG, CI + 'e|x = "a"', "extends", CI + 'extends = "a"'),
        (CONFIG, CI + "fi|", "files", CI + "files"),
        (CONFIG, CI + "shell = de|", "deny", CI + 'shell = "deny"'),
        (CONFIG, CI + "shell = 'd|x'", "deny", CI + "shell = 'deny'"),
        (CONFIG, CI + 'shell = { grant = "d| }', "deny", CI + 'shell = { grant = "deny" }'),
        (CONFIG, CI + "tools.loc|", "local_fs.sed", CI + 'tools."local_fs.sed"'),
        (CONFIG, "routing.pin_model = |", "true", "routing.pin_model = true"),
        (AGENT, HEAD + "po|", "posture", HEAD + "posture: "),
        (AGENT, HEAD + "tools: Read, B|a, Edit", "Bash", HEAD + "tools: Read, Bash, Edit"),
    ],
)
def test_what_is_inserted(ws, file, marked, label, result):
    (found,) = (each for each in ask(complete, ws, file, marked) if each.label == label)
    text = marked.replace("|", "")
    assert text[: found.span[0]] + found.text + text[found.span[1] :] == result


@pytest.mark.parametrize(
    ("file", "marked", "places"),
    [
        (CONFIG, CI + "[sandbox.c|i]", [(CONFIG, "ci")]),
        (TESTS, '[[invariant]]\nwithin = "ac|px"', [("shipped/agents.toml", "acpx")]),
        (CONFIG, CI + 'extends = "ba|se"\nbroken =\n[envelopes.base.shell]', [(CONFIG, "base")]),
        (CONFIG, CI + 'extends = "|strict"', [(f"~/{CONFIG}", "strict"), ("shipped/agents.toml", "strict")]),
        (CONFIG, CI + 'extends = "no|ne"', []),
        (CONFIG, "[agents.claude-code-gu|est.chain]", [(".claude/agents/guest.md", "guest")]),
        (CONFIG, "naming.scope_with_dialect = false\n[agents.gu|est]", [(".claude/agents/guest.md", "guest")]),
        (TESTS, '[[test]]\npolicy = ["default", "hel|per"]', [(".contenox/agents/helper.md", "helper")]),
        (TESTS, '[[invariant]]\npolicy = "hitl-policy-read_|only.json"', [("shipped/agents.toml", "read_only")]),
        (TESTS, '[[test]]\npolicy = "def|ault"', [(".contenox/hitl-policy-default.json", "")]),
        (AGENT, HEAD + "posture: Auto_|Edit\n---\n", [("shipped/agents.toml", "auto_edit")]),
        (AGENT, HEAD + "permissionMode: pl|an\n---\n", [("shipped/agents.toml", "read_only")]),
        (AGENT, HEAD + "tools: Read, Ba|sh\n---\n", [("shipped/agents.toml", "Bash")]),
    ],
)
def test_definition(ws, file, marked, places):
    ws.agent()
    ws.agent("guest", path=".claude/agents/guest.md")
    ws.write("~/.contenox/agents.toml", "\ufeff# Mine.\r\n[envelopes.strict]\r\n")
    ws.write(".contenox/hitl-policy-default.json", "{}")
    assert [(source.label, source.text[slice(*span)]) for source, span in ask(define, ws, file, marked)] == places


@pytest.mark.parametrize(
    ("file", "marked", "said"),
    [
        (CONFIG, CI + "default_ac|tion =", "a call that no rule matches.\n\nTakes `allow`, `approve` or `deny`."),
        (CONFIG, CI + '[sandbox.c|i]\nhosts = ["pypi.org"]', "run in `[sandbox.ci]` (hosts: `pypi.org`)"),
        (CONFIG, CI + "[sandbox.ci]\nho|sts = []", "The hosts that commands may reach"),
        (CONFIG, CI + 'shell.prefix_allowlist = ["print|env"]', "prints environment variables"),
        (TESTS, "[[invariant]]\nnever_|asks = true", "No call is ever put to a person"),
        (CONFIG, CI + 'files.read.deny_paths = ["a|"]', "`deny_paths`: Globs that are denied"),
        (CONFIG, CI + 'tools."local_fs.s|ed" = "deny"', "Effects: writes."),
        (CONFIG, "tools_policies.local_fs._allowed_|dir = 1", "A folder that the tool stays in"),
        (CONFIG, CI + 'shell.prefix_allowlist = ["c|at"]', "pointed at, as in `cat FILE`"),
        (CONFIG, CI + 'shell.prefix_allowlist = ["go t|est ./..."]', "It runs the project's own code."),
        (CONFIG, CI + 'shell.prefix_allowlist = ["pw|d"]', "writes nothing"),
        (CONFIG, CI + 'shell.prefix_allowlist = ["frob|nicate"]', "is not known, so it may do anything"),
        (CONFIG, CI + 'shell.prefix_allowlist = ["mine| now"]', "- **network**: reaches another host\n\nThis rests on"),
        (CONFIG, '[envelopes.c|i]\nextends = "a"\n[envelopes.a]\nextends = "read_only"', "`a`, which extends `read_"),
        (CONFIG, '[envelopes.c|i]\ndescription = "![x](y) <b>"', "has no parent.\n\n!\\[x](y) \\<b>"),
        (CONFIG, '[envelopes.c|i]\nshell = "alow"', "Cannot tell what `ci` allows until the error at"),
        (CONFIG, "[agents.hel|per]", "Agent `helper` has the posture `ask_always`"),
        (TESTS, '[[test]]\npolicy = "str|ict"\nrun = "ls"\nexpect = "deny"', "Envelope `strict`"),
        (TESTS, "[[invariant]]\nat_m|ost", "The loosest action accepted"),
        (AGENT, HEAD + "post|ure: x\n---\n", "It overrides permissionMode."),
        (AGENT, HEAD + "posture: auto|_edit\n---\n", "- write-files: **OPEN**"),
        (AGENT, HEAD.replace("new", "n|ew") + "posture: read_only\n---\n", "Agent `new` has the posture `read_only`."),
    ],
)
def test_hover(ws, file, marked, said):
    ws.agent()
    ws.write(TESTS, '[effects.commands]\nmine = ["network"]\n')
    assert said in hover(ws, file, marked)


def test_an_envelopes_hover_is_its_row_of_audit(ws):
    marked = '[envelopes.c|i]\nextends = "read_only"\nshell = { grant = "deny", prefix_allowlist = ["curl"] }\n'
    ws.config(marked.replace("|", ""))
    heads, cells = (line.split()[1:] for line in ws.run("audit", "ci").out.splitlines()[2:4])
    rows = [line.replace("*", "").split(": ")[:2] for line in hover(ws, CONFIG, marked).splitlines()[2:]]
    assert rows == [[f"- {head}", cell] for head, cell in zip(heads, cells, strict=True)]


def test_every_field_of_a_declaration_has_its_meaning():
    assert MEANINGS.keys() == {*fields_in(".agents"), "default"}


PIECES = [*"[]{}.,=:#\"'\n\\ ", "[[", '"""', "---\n", "envelopes", "agents", "tools", "extends", "test", "args", "a"]


@settings(max_examples=60)
@given(st.sampled_from([CONFIG, TESTS, AGENT]), *[st.lists(st.sampled_from(PIECES), max_size=10).map("".join)] * 2)
def test_in_any_text_a_completion_replaces_text_at_the_cursor(ws, file, before, after):
    marked = f"{before}|{after}"
    ask(define, ws, file, marked), hover(ws, file, marked)
    assert all(each.span[0] <= len(before) <= each.span[1] for each in ask(complete, ws, file, marked))
