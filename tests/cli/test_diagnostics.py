"""The full text of each diagnostic that a render gives."""

import pytest

from support import CONFIG, deny_rule

X = "[envelopes.x]\n"
RULE = "[[envelopes.x.always_deny]]\n"
SECRET = "s3cr3t-value"

ERRORS = {
    "unknown-top-level-key": "[envelope.x]\n",
    "unknown-key": "[chain]\nmain_round = 3\n",
    "unknown-key-synonym": X + 'shell = { grant = "deny", allowlist = ["ls"] }\n',
    "unknown-key-in-section": '[agents.helper]\nposture = "read_only"\n',
    "misspelt-grant-key": X + 'shell = { action = "deny" }\n',
    "refinement-of-another-axis": X + 'shell = { grant = "deny", deny_paths = ["**/a"] }\n',
    "misspelt-action": X + 'shell = "alow"\n',
    "action-synonym": X + 'shell = "ask"\n',
    "action-as-boolean": X + "shell = false\n",
    "files-as-action": X + 'files = "deny"\n',
    "missing-grant": '[envelopes.x.shell]\nblacklist = ["dd"]\n',
    "quoted-number": '[chain]\ntoken_limit = "4096"\n',
    "unquoted-string": "[chain]\nmax_tokens = 4096\n",
    "float-for-integer": X + "compute.max_tokens = 2e6\n",
    "word-for-boolean": '[routing]\npin_model = "yes"\n',
    "string-for-list": X + 'shell = { grant = "deny", blacklist = "dd" }\n',
    "list-for-string": X + 'extends = ["read_only", "strict"]\n',
    "single-brackets": '[policy.always_deny]\ntools = "github"\n',
    "double-brackets": '[[envelopes.x]]\nshell = "deny"\n',
    "string-for-rule": X + 'always_deny = ["**/.env"]\n',
    "list-for-tools": X + 'tools = ["github"]\n',
    "version": "version = 2\n",
    "below-range": "[chain]\nmain_rounds = 0\n",
    "above-range": X + "attention.max_agent_answers = 1001\n",
    "envelope-name": "[envelopes.Review]\n",
    "tools-pattern": X + 'tools."git*" = "deny"\n',
    "unquoted-tools-pattern": '[envelopes.x.tools]\ngithub.close_issue = "deny"\n',
    "tool-name": '[tools]\nGrep = "grep"\n',
    "model-name": '[models]\nsmall = "qwen"\n',
    "comma-in-entry": X + 'shell = { grant = "deny", blacklist = ["dd,mkfs"] }\n',
    "empty-glob": X + 'files.read = { grant = "allow", deny_paths = [" "] }\n',
    "unbalanced-glob": X + 'files.read = { grant = "allow", deny_paths = ["**/*.{pem,key"] }\n',
    "exploding-glob": X + f'files.read = {{ grant = "allow", deny_paths = ["{"{a,b}" * 12}"] }}\n',
    "relative-folder": X + 'trusted_binaries.dirs = ["~/bin"]\n',
    "short-digest": X + 'trusted_binaries.hashes = { "/bin/ls" = "abc123" }\n',
    "blank-model": X + 'compute.model_allowlist = [""]\n',
    "wait-in-days": X + 'shell = { grant = "approve", timeout = "2d" }\n',
    "wait-as-number": X + 'shell = { grant = "approve", timeout = 30 }\n',
    "wait-of-zero": X + 'shell = { grant = "approve", timeout = "0s" }\n',
    "wait-too-long": X + 'shell = { grant = "approve", timeout = "169h" }\n',
    "wait-with-a-fraction": X + 'shell = { grant = "approve", timeout = "1500ms" }\n',
    "wait-without-an-ask": X + 'shell = { grant = "allow", timeout = "1m" }\n',
    "wait-without-a-rule": X + 'missions.answer = { grant = "approve", timeout = "1m" }\n',
    "on-timeout-allow": X + 'shell = { grant = "approve", on_timeout = "allow" }\n',
    "on-timeout-beside-never": X + 'shell = { grant = "approve", timeout = "never", on_timeout = "deny" }\n',
    "rule-without-names": RULE,
    "rule-with-a-partial-glob": RULE + 'tools = "local_*"\n',
    "rule-without-when-key": RULE + 'tools = "a"\nwhen_op = "glob"\nwhen_value = "**/b"\n',
    "rule-without-when-op": RULE + 'tools = "a"\nwhen_key = "path"\n',
    "rule-with-unknown-op": RULE + 'tools = "a"\nwhen_key = "path"\nwhen_op = "equals"\n',
    "rule-with-spaces": '[[policy.always_deny]]\ntools = "github "\n',
    "missing-parent": X + 'extends = "readonly"\n',
    "own-parent": X + 'extends = "x"\n',
    "cycle": X + 'extends = "y"\n[envelopes.y]\nextends = "x"\n',
    "long-chain": "[envelopes.e0]\n" + "".join(f'[envelopes.e{n + 1}]\nextends = "e{n}"\n' for n in range(8)),
    "all-at-once": X + 'extends = "nobody"\nshell = "maybe"\n[chain]\nthinking = "high"\n',
    "control-characters": X + 'shell = "\\u001b[2Jdeny"\n',
    "tabs-and-wide-characters": X + '\ttools = { "a" = "\u8a31\u53ef", "b" = "no" }\n',
    "crlf": '[envelopes.x]\r\n\r\nshell = "no"\r\n',
    "secret-of-the-wrong-type": f'[tools_policies.web]\n_api_key = ["{SECRET}"]\n',
    "limit-file": "#" * (2**20 + 1),
    "limit-string": X + f'description = "{"a" * (2**18 + 1)}"\n',
    "limit-nesting": f"a = {'[' * 33}{']' * 33}\n",
    "limit-nesting-far": f"a = {'[' * 5000}{']' * 5000}\n",
    "limit-entries": f"a = [{'1,' * 4097}]\n",
    "limit-names": X + f"compute.model_allowlist = {['m'] * 257}\n",
    "limit-integer": f"version = {2**63}\n",
    "limit-digits": f"version = {'9' * 5000}\n",
    "limit-date": X + "description = 2026-01-02\n",
    "limit-infinity": "version = inf\n",
    "latin-1": b'[envelopes.x]\ndescription = "caf\xe9"\n',
    "utf-16": X.encode("utf-16"),
    "syntax-bare-word": X + "shell = deny\n",
    "syntax-no-value": X + "shell =\n",
    "syntax-bare-duration": "[envelopes.x.shell]\ntimeout = 30m\n",
    "syntax-capital-boolean": "[routing]\npin_model = True\n",
    "syntax-colon": X + 'shell: "deny"\n',
    "syntax-slashes": "// mine\n",
    "syntax-bare-star": '[envelopes.x.tools]\ngithub.* = "deny"\n',
    "syntax-typographic-quote": X + "shell = \u201cdeny\u201d\n",
    "syntax-no-break-space": X + 'shell =\u00a0"deny"\n',
    "syntax-bare-cr": '[envelopes.x]\rshell = "deny"\r',
    "syntax-open-string": X + 'shell = "deny\n',
    "syntax-open-literal": X + 'shell = \'deny\ndescription = "Mine"\n',
    "syntax-open-header": '[envelopes.x\nshell = "deny"\n',
    "syntax-backslash": X + 'description = "C:\\work"\n',
    "syntax-missing-comma": '[envelopes.x.shell]\nblacklist = ["dd" "rm"]\n',
    "syntax-trailing-comma": X + 'shell = { grant = "deny", }\n',
    "syntax-inline-over-lines": X + 'shell = {\n  grant = "deny"\n}\n',
    "syntax-key-twice": X + 'shell = "deny"\nshell = "allow"\n',
    "syntax-table-twice": X + X,
    "syntax-action-then-table": X + 'shell = "deny"\n[envelopes.x.shell]\nblacklist = ["dd"]\n',
    "syntax-closed-table": X + 'shell = { grant = "deny" }\nshell.blacklist = ["dd"]\n',
}


def declaration(fields="", name="helper"):
    return f"---\nname: {name}\ndescription: Helps\n{fields}---\nHelp.\n"


def described(description):
    return f"---\nname: helper\ndescription: {description}\n---\nHelp.\n"


REFUSALS = {
    "no-frontmatter": "# Helper\n",
    "unclosed-frontmatter": "---\nname: helper\n",
    "blanks-after-opening": "--- \nname: helper\n---\n",
    "bare-cr": "---\rname: helper\r---\r",
    "prose-for-frontmatter": "---\nJust words\n---\n",
    "colon-in-description": described('Use when: a "test" fails'),
    "colon-in-long-description": described("Reads the logs. " * 12 + "Example: a crash"),
    "description-over-lines": described("Helps\n  Example: a crash"),
    "description-at-the-margin": described("Helps\nwith the logs\ntools: Read"),
    "open-quote": described('"Helps'),
    "bare-star": declaration("tools: *\n"),
    "bare-star-in-a-list": declaration("tools: [Read, *]\n"),
    "bare-exclusion": declaration("tools:\n  - Read\n  - !webtools\n"),
    "open-list": declaration("tools: [Read, Edit\n"),
    "tab-indent": declaration("tools:\n\t- Read\n"),
    "stray-indent": declaration("tools: Read\n  model: haiku\n"),
    "no-space-after-colon": declaration("tools:Read\n"),
    "no-break-space": declaration("tools:\u00a0Read,\u00a0Edit\n"),
    "equals-sign": declaration("tools = Read\n"),
    "control-character": described("Helps\x07"),
    "key-twice": declaration("tools: Read\ntools: Edit\n"),
    "missing-fields": "---\ntools: Read\n---\n",
    "blank-description": described(""),
    "number-for-name": declaration(name="42"),
    "list-for-description": described("[draft]"),
    "separator-in-name": declaration(name="../up"),
    "long-name": declaration(name="n" * 201),
    "reserved-name": declaration(name="agent-planner"),
    "bypass": declaration("permissionMode: bypassPermissions\n"),
    "unknown-posture": declaration("posture: readonly\n"),
    "mapping-for-tools": declaration("tools:\n  read: true\n"),
    "no-known-tool": declaration("tools: Grep, mcp__jira__search, Bash(git:*)\n"),
    "tools-without-commas": declaration("tools: Read Edit\n"),
    "server-with-a-token": declaration(f"mcpServers:\n  jira: {{url: 'https://example.com', token: {SECRET}}}\n"),
    "server-with-bad-yaml": declaration(f"mcpServers:\n  jira:\n    token: {SECRET}: x\n"),
    "server-faults": declaration("mcpServers:\n  a: {type: stdio}\n  b: {type: sse}\n  c: {type: ws}\n  d: text\n"),
    "servers-as-text": declaration("mcpServers: jira\n"),
    "server-in-a-list": declaration("mcpServers:\n  - jira: {command: jira}\n"),
    "service-without-url": declaration("remoteTools:\n  billing: {}\n"),
    "too-large": declaration() + "a" * 2**18,
    "too-deep": declaration(f"extra: {'[' * 40}{']' * 40}\n"),
    "too-many-nodes": declaration(f"a: &a [{'1,' * 200}]\nb: [{'*a,' * 60}]\n"),
    "latin-1": b"---\nname: caf\xe9\n---\n",
}

HELPER = ".contenox/agents/helper.md"
TREE = ".contenox/agents/desk/"
ROUTER = {TREE + "agent.md": declaration("default: a\n", "desk"), TREE + "a/agent.md": declaration(name="a")}

# Each is the exit code, and the files.
REMARKS = {
    "differs-root-deny": (0, {CONFIG: f"[policy]\nalways_deny = [{deny_rule('**/vault/**')}]\n"}),
    "differs-replaced-list": (0, {CONFIG: f"[envelopes.read_only]\nalways_deny = [{deny_rule('**/vault/**')}]\n"}),
    "differs-replaced-agent-list": (
        0,
        {
            "~/" + CONFIG: '[[agents.helper.policy.always_deny]]\ntools = "jira"\n',
            CONFIG: '[[agents.helper.policy.always_deny]]\ntools = "github"\n',
            HELPER: declaration(),
        },
    ),
    "differs-default-action": (0, {CONFIG: '[policy]\ndefault_action = "deny"\n', HELPER: declaration()}),
    "differs-exclusion": (0, {HELPER: declaration('tools: "*, !webtools"\n')}),
    "differs-inline-table": (0, {CONFIG: '[tools_policies]\nlocal_shell = { _allowed_commands = "ls" }\n'}),
    "shadowed-file": (0, {".contenox/hitl-policy-strict.json": "{}"}),
    "shadowed-from-home": (0, {"~/.contenox/hitl-policy-helper.json": "{}", HELPER: declaration()}),
    "byte-order-mark": (0, {CONFIG: "\ufeffversion = 1\n"}),
    "other-workspace": (0, {"../" + CONFIG: ""}),
    "imported-refusal": (0, {".claude/agents/helper.md": described("Use when: stuck")}),
    "no-format": (0, {".agents/agents/helper.md": declaration()}),
    "both-formats": (0, {".agents/agents/helper.md": declaration("mainAgent: true\ncolor: red\n")}),
    "duplicate-id": (0, {HELPER: declaration(), "~/" + HELPER: declaration()}),
    "name-clash": (0, {HELPER: declaration(name="Strict")}),
    "unknown-mode": (0, {HELPER: declaration("permissionMode: accept-edits\n")}),
    "ignored-field": (0, {HELPER: declaration('maxTurns: "5"\n')}),
    "broken-skill": (0, {HELPER: declaration() + "{{skills}}", ".contenox/skills/a.md": "---\nname: a: b\n---\n"}),
    "section-for-no-agent": (0, {CONFIG: "[agents.helper]\n", ".claude/agents/helper.md": declaration()}),
    "envelope-owns-name": (0, {HELPER: declaration(name="strict")}),
    "notes-in-one-line": (0, {HELPER: declaration("tools: Read, Grep, Glob\ncolor: red\n")}),
    "all-tools": (0, {HELPER: declaration("allowedTools: Read\n")}),
    "tree-section": (0, {TREE + "agent.md": declaration(), CONFIG: "[agents.helper.chain]\nmain_rounds = 2"}),
    "tree-postures": (0, ROUTER | {TREE + "b/agent.md": declaration("posture: auto_edit\n", "b")}),
    "tree-without-default": (1, ROUTER | {TREE + "agent.md": declaration(), TREE + "b/agent.md": declaration()}),
    "tree-unknown-default": (1, ROUTER | {TREE + "agent.md": declaration("default: aa\n", "desk")}),
    "tree-router-recovery": (1, ROUTER | {TREE + "recovery.md": declaration()}),
    "tree-task-ids": (1, ROUTER | {TREE + "a/b/agent.md": declaration(), TREE + "a-b/agent.md": declaration()}),
    "many-refusals": (1, {f".contenox/agents/a{n}.md": "# Notes\n" for n in range(7)}),
    "error-in-home": (2, {"~/" + CONFIG: "[chain]\nmain_rounds = -1\n", CONFIG: "[chain]\nmain_rounds = 5\n"}),
    "folder-for-config": (2, {CONFIG + "/inside": ""}),
    "file-for-output": (2, {".contenox/.generated": ""}),
    "folder-for-policy": (2, {".contenox/.generated/hitl-policy-strict.json/inside": ""}),
}

USAGE = {
    "unknown-command": ["shwo"],
    "unknown-option": ["--chek"],
    "unknown-name": ["render", "strikt"],
    "stdout-without-a-name": ["--stdout"],
    "stdout-with-check": ["render", "strict", "--stdout", "--check"],
    "empty-out": ["--out", ""],
    "missing-start": ["-C", "nowhere"],
    "missing-defaults": ["--defaults", "nowhere.toml"],
}


def said(ws, code, *argv):
    result = ws.run(*argv)
    assert result.code == code, result.err
    assert SECRET not in result.err + result.out
    return result.err.replace(str(ws.root.parent), "<tmp>")


@pytest.mark.parametrize("case", ERRORS)
def test_error(ws, snapshot, case):
    ws.write(CONFIG, ERRORS[case])
    assert said(ws, 2) == snapshot
    assert not ws.generated.exists()


@pytest.mark.parametrize("case", REFUSALS)
def test_refusal(ws, snapshot, case):
    ws.write(HELPER, REFUSALS[case])
    assert said(ws, 1) == snapshot
    assert not list(ws.generated.glob("chain-*"))


@pytest.mark.parametrize("case", REMARKS)
def test_remark(ws, snapshot, case):
    code, files = REMARKS[case]
    for name, text in files.items():
        ws.write(name, text)
    assert said(ws, code) == snapshot


@pytest.mark.parametrize("case", USAGE)
def test_usage(ws, snapshot, case):
    assert said(ws, 2, *USAGE[case]) == snapshot


def test_defaults_that_lack_what_agents_need(ws, snapshot):
    ws.write("bare.toml", "[chain]\ntoken_limit = 1\nmain_rounds = 1\n[envelopes.read_only]\n[envelopes.auto_edit]\n")
    ws.agent()
    assert said(ws, 2, "--defaults", "bare.toml") == snapshot


def test_link_loop(ws, snapshot):
    folder = ws.agent().parent
    (folder / "again").symlink_to(folder)
    assert said(ws, 1) == snapshot


def test_foreign_file(ws, snapshot):
    ws.write("out/hitl-policy-strict.json", "{}")
    assert said(ws, 2, "--out", "out") == snapshot
