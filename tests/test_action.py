"""The GitHub Action: its shell steps are run as a runner would run them."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml

from support import REPOSITORY

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
INSTALL, REVIEW = ACTION["runs"]["steps"]
TIGHT = '[envelopes.e]\nshell = "deny"\n'
LOOSE = '[envelopes.e]\nshell = "approve"\n'
TEST = '[[test]]\npolicy = "e"\nrun = "ls"\nexpect = "deny"\n'


def needs(program):
    return pytest.mark.skipif(shutil.which(program) is None, reason=f"{program} is not installed")


def run_step(ws, step, cwd=None, **values):
    """The exit code, the log and the job summary."""
    assert values.keys() <= step["env"].keys()
    summary = ws.write("~/summary.md", "")
    runner = {"RUNNER_TEMP": ws.home / "temp", "GITHUB_STEP_SUMMARY": summary, "GITHUB_ACTION_PATH": REPOSITORY}
    environment = os.environ | dict.fromkeys(step["env"], "") | runner | values
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", ws.write("~/step.sh", step["run"])]
    done = subprocess.run(command, cwd=cwd or ws.root, env=environment, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr, summary.read_text()


def review(ws, cwd=None, **values):
    script = f'#!/bin/sh\nexec "{sys.executable}" -m contenox_render "$@"\n'
    ws.write("~/temp/contenox-render/bin/contenox-render", script).chmod(0o755)
    return run_step(ws, REVIEW, cwd, **({"FOLDER": ".", "BASE": "HEAD"} | values))


def test_it_installs_its_own_checkout_with_an_isolated_python(ws):
    """This python notes its arguments, and copies itself into the environment that it is asked to make."""
    script = '#!/bin/sh\necho "$@"\nif [ "$3" = venv ]; then mkdir -p "$4/bin"; cp "$0" "$4/bin/python"; fi\n'
    python = ws.write("~/a python", script)
    python.chmod(0o755)
    code, log, _ = run_step(ws, INSTALL, PYTHON=str(python))
    venv, install = log.splitlines()
    assert (code, venv) == (0, f"-I -m venv {ws.home}/temp/contenox-render")
    assert install.startswith("-I -m pip install ")
    assert install.endswith(f" {REPOSITORY}")


def test_a_clean_change_passes_and_inputs_stay_text(ws):
    out = "a b; $(touch ran)"
    ws.config(TIGHT)
    ws.write(".contenox/policy-tests.toml", TEST)
    ws.run("--no-home", "--out", out)
    ws.commit()
    code, _, summary = review(ws, OUT=out)
    assert (code, summary.count("| passed |")) == (0, 5)
    assert "## Agent permissions: equivalent" in summary
    assert not (ws.root / "ran").exists()


def test_every_check_runs_though_the_first_fails(ws):
    ws.config(TIGHT)
    ws.write(".contenox/policy-tests.toml", TEST)
    ws.run("--no-home", "--out", "policies")
    ws.run("export", "claude-code", "e", "--write")
    ws.commit()
    ws.config(LOOSE + 'files.read = { grant = "allow", deny_paths = ["a/*/b/**"] }\n')
    code, log, summary = review(ws, OUT="policies")
    assert (code, summary.count("| **failed**: ")) == (1, 5)
    rendered, exports, tests, lint = summary.partition("\n## ")[0].split('### Why "')[1:]
    assert "hitl-policy-e.json" in rendered
    assert ".claude/settings.json" in exports
    assert "policy-tests.toml:" in tests
    assert "never-matches" in lint
    assert "was denied, now asked about" in summary
    token = log.splitlines()[0].removeprefix("::stop-commands::")
    assert log.index(f"::{token}::") < log.index("::warning file=.contenox/agents.toml,line=3")


def test_the_summary_says_why_nothing_could_be_compared(ws):
    ws.config(TIGHT)
    ws.commit()
    code, _, summary = review(ws, BASE="nowhere")
    assert (code, "### Why " in summary, 'git knows no revision "nowhere"' in summary) == (1, True, True)


def test_a_long_reason_is_cut_and_cannot_leave_its_code_block(ws):
    ws.config(TIGHT)
    ws.write(".contenox/policy-tests.toml", '[[test]]\npolicy = "e"\nrun = "<h1>"\nexpect = "allow"\n' * 100)
    ws.commit()
    summary = review(ws)[2]
    assert "This was cut" in summary
    assert {line[:4] for line in summary.splitlines() if "<h1>" in line} == {"    "}


def test_a_baseline_that_is_checked_out_inside_is_tested_and_not_reviewed(ws):
    ws.config(TIGHT)
    ws.commit()
    ws.write("the [company]/.contenox/agents.toml", "[envelopes.ceiling]")
    tests = ws.write("the [company]/.contenox/policy-tests.toml", TEST.replace('"e"', '"*"'))
    ws.git("init", "-q", "the [company]")
    assert review(ws, BASELINE="the [company]")[0] == 0
    tests.write_text(tests.read_text().replace("deny", "allow"))
    code, _, summary = review(ws, BASELINE="the [company]")
    assert (code, summary.count("**failed**"), 'Why "Policy tests" failed' in summary) == (1, 1, True)
    assert review(ws, BASELINE="missing")[0] == 1


def test_the_pre_commit_hook_fails_on_an_export_that_is_out_of_date(ws):
    hooks = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    (arguments,) = (hook["entry"].split()[1:] for hook in hooks if hook["id"] == "contenox-render-exports")
    ws.config(TIGHT)
    assert ws.run(*arguments).code == 0
    ws.run("export", "claude-code", "e", "--write")
    assert ws.run(*arguments).code == 0
    ws.config(TIGHT + 'files.read = { grant = "allow", deny_paths = ["**/hr/**"] }')
    assert ws.run(*arguments).code == 1


@pytest.mark.parametrize("given", ["commit", "zeros"])
def test_a_shallow_clone_fetches_the_base(ws, given):
    ws.write("app/.contenox/agents.toml", TIGHT)
    ws.commit()
    ws.git("branch", "-M", "main")
    base = ws.git("rev-parse", "HEAD").strip() if given == "commit" else "0" * 40
    ws.git("checkout", "-q", "-b", "change")
    ws.write("app/.contenox/agents.toml", LOOSE)
    ws.commit()
    ws.git("clone", "-q", "--depth=1", ws.root.as_uri(), ws.home / "clone")
    code, _, summary = review(ws, ws.home / "clone", BASE=base, DEFAULT_BRANCH="main", FOLDER="app")
    assert (code, summary.count("skipped")) == (1, 2)
    assert "## Agent permissions: wider" in summary


def test_no_expression_is_pasted_into_a_script():
    assert ["${{" in step["run"] for step in ACTION["runs"]["steps"]] == [False, False]
    passed = " ".join(value for step in (INSTALL, REVIEW) for value in step["env"].values())
    assert [name for name in ACTION["inputs"] if f"inputs.{name}" not in passed] == []


@needs("actionlint")
@pytest.mark.parametrize(("key", "is_clean"), [("out", True), ("no-such-input", False)])
def test_actionlint_checks_the_workflow_against_the_action(ws, key, is_clean):
    workflow = (REPOSITORY / ".github/workflows/permissions.yml").read_text()
    ws.write(".github/workflows/permissions.yml", workflow.replace(" out:", f" {key}:"))
    shutil.copy(REPOSITORY / "action.yml", ws.root)
    ws.git("init", "-q")
    done = subprocess.run(["actionlint"], cwd=ws.root, capture_output=True, text=True)
    assert (done.returncode == 0) == is_clean, done.stdout


@needs("shellcheck")
@pytest.mark.parametrize("step", [INSTALL, REVIEW], ids=["install", "review"])
def test_shellcheck(step):
    done = subprocess.run(
        ["shellcheck", "--shell=bash", "-"], input="set -e\n" + step["run"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
