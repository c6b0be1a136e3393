import json
import os

import pytest

from contenox_render.engine.evaluator import Evaluator
from contenox_render.model.policy import Call, Condition, Policy, Rule
from contenox_render.read.places import PACKAGE_FOLDER
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.permission_files import (
    AUTORUN_GLOBS,
    PERMISSION_GLOBS,
    runs_automatically,
    sets_permissions,
)
from contenox_render.runtimes.permission_paths import autorun_paths, extra_globs, imports_in, permission_paths

SETTINGS = sorted({name for runtime in RUNTIMES.values() for name in runtime.settings_files})
PERMISSIONS = [*SETTINGS, ".contenox/agents.toml", "web/CLAUDE.md", ".mcp.json", "x/hitl-policy-dev.json"]
AUTORUN = [".husky/pre-commit", ".git/config", ".github/workflows/ci.yml", "web/.envrc", ".vscode/tasks.json"]
ORDINARY = ["README.md", ".github/CODEOWNERS", "src/claude.py", "my.claude/x", "hitl-policy.md", "hooks/x.json"]


def is_matched(globs, path):
    rules = tuple(Rule("*", "*", "deny", (Condition("path", "glob", glob),)) for glob in globs)
    return (
        Evaluator(Policy(rules=rules, default_action="allow")).decide(Call("a", "b", {"path": path})).action == "deny"
    )


def extras(ws, **options):
    project = ws.project(**options)
    return extra_globs(project, permission_paths(project))


@pytest.mark.parametrize("path", [*PERMISSIONS, *AUTORUN, *ORDINARY])
def test_the_names_and_the_globs_agree(path):
    assert sets_permissions(path) == sets_permissions(path.upper()) == (path in PERMISSIONS)
    assert is_matched(PERMISSION_GLOBS, path) == (path in PERMISSIONS)
    assert runs_automatically(path) == is_matched(AUTORUN_GLOBS, path) == (path in AUTORUN)


def test_a_plain_workspace_has_no_file_beyond_the_names(ws):
    ws.config("[envelopes.dev]\n")
    assert extras(ws) == []
    assert {PACKAGE_FOLDER, str(ws.root / ".contenox"), str(ws.home / ".claude")} <= set(permission_paths(ws.project()))


def test_links_are_followed(ws):
    ws.write("ops/policy.toml", "[envelopes.dev]\n")
    ws.write("ops/claude/settings.json", "{}")
    (ws.root / ".contenox").mkdir()
    os.symlink("../ops/policy.toml", ws.root / ".contenox/agents.toml")
    os.symlink("ops/claude", ws.root / ".claude")
    assert extras(ws) == ["**/ops/claude/**", "**/ops/policy.toml"]


def test_the_defaults_file_counts(ws):
    assert extras(ws, defaults=str(ws.write("base.toml", "[envelopes.dev]\n"))) == ["**/base.toml"]


def test_scripts_that_settings_run_count_even_if_missing(ws):
    ws.write("tools/check", "")
    commands = ['"$CLAUDE_PROJECT_DIR"/tools/check src && echo done', "python3 tools/later.py"]
    hooks = [{"type": "command", "command": command} for command in commands]
    ws.write(".claude/settings.json", json.dumps({"hooks": {"Stop": [{"hooks": hooks}]}}))
    ws.write(".github/hooks/log.json", json.dumps({"hooks": {"preToolUse": [{"bash": "./log.sh"}]}}))
    ws.write("src/app.py", "")
    assert extras(ws) == ["**/log.sh", "**/tools/check", "**/tools/later.py"]


def test_a_script_with_an_exported_policys_name_is_no_hook(ws):
    ws.write("default", "#!/bin/sh\n")
    ws.run("export", "claude-code", "default", "--write")
    assert extras(ws) == []


def test_files_that_claude_md_imports_count(ws):
    ws.write("CLAUDE.md", "See @docs/style.md and mail me@example.test.\n")
    ws.write("docs/style.md", "@more.md\n")
    ws.write("docs/more.md", "@style.md\n")
    assert extras(ws) == ["**/docs/more.md", "**/docs/style.md"]


def test_code_holds_no_import():
    assert imports_in("@a `@b`\n```\n@c\n```\n@d\\ e#part") == ["a", "d e"]


def test_gits_own_hook_folder_is_run_by_git(ws):
    ws.write(".git/config", "[core]\n\thooksPath = tools/git-hooks\n")
    ws.write("tools/git-hooks/pre-commit", "")
    assert extra_globs(ws.project(), autorun_paths(ws.project())) == ["**/tools/git-hooks/**"]
