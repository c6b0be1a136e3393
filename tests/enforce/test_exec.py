import os
import signal
import subprocess
import sys

import pytest

from support import CONFIG

LOCKED = '[envelopes.locked]\nextends = "read_only"\nfiles.read = { grant = "allow", deny_paths = ["**/hr/**"] }\n'
TESTS = ".contenox/policy-tests.toml"
FAILING = '[[test]]\npolicy = "locked"\nread = "README.md"\nexpect = "deny"\n'
RUN = ("exec", "locked", "--", "contenox", "run", "helper", "go")


@pytest.fixture
def runtime(ws, monkeypatch):
    ws.config(LOCKED)
    program = ws.write("~/bin/contenox", "#!/bin/sh\ncat\nexit 7\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
    return program


@pytest.fixture
def started(runtime, monkeypatch):
    """The arguments of each program that we would have become."""
    commands = []

    class Replaced(BaseException):
        pass

    def execve(_, words, environment):
        commands.append(words)
        raise Replaced

    def run(argv):
        try:
            return real_run(argv)
        except Replaced:
            return 7

    main = sys.modules["contenox_render.cli.main"]
    real_run = main._run
    monkeypatch.setattr(main, "_run", run)
    monkeypatch.setattr(os, "execve", execve)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    return commands


def copy_of(ws, command):
    name = next(word for word in command if word.startswith(("project-", "home-")))
    return ws.home / f".contenox/hitl-policy-{name}.json"


def test_the_command_keeps_its_streams_and_exit_code_with_and_without_the_cache(ws, runtime):
    assert [tuple(ws.spawn(*RUN, input="in\n")) for _ in range(2)] == [(7, "in\n", "")] * 2


@pytest.mark.parametrize("name", ["PIPE", "XFSZ"])
def test_signals_that_python_ignores_reach_the_command(ws, runtime, name):
    runtime.write_text(f"#!/bin/sh\nulimit -c 0\nkill -{name} $$\n")
    assert ws.spawn(*RUN).code == -getattr(signal, f"SIG{name}")


def test_the_command_runs_in_the_start_folder(ws, runtime):
    runtime.write_text("#!/bin/sh\npwd\n")
    assert ws.spawn("-C", str(ws.root), *RUN, cwd=ws.home).out == f"{ws.root}\n"


@pytest.mark.parametrize(
    ("words", "flag", "said"),
    [
        (["run"], "--policy", []),
        (["mission", "fire"], "--policy", []),
        (["acpx"], "--hitl-policy", ["tools_policies"]),
        *(([name], "--hitl-policy", ["tools_policies", "mission_start"]) for name in ("acp", "beam", "serve")),
    ],
)
def test_each_entry_point_gets_its_flag_and_its_warning(ws, started, words, flag, said):
    rest = ["--help", "-C", "a b", "--", "--auto"]
    first, cached = (ws.run("exec", "locked", "--", "contenox", *words, *rest) for _ in range(2))
    assert first == cached
    assert (first.out, [word for word in ("tools_policies", "mission_start") if word in first.err]) == ("", said)
    assert started == [["contenox", *words, flag, ws.run("install").out.strip(), *rest]] * 2


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("", "no command"),
        ("contenox", "needs a subcommand"),
        ("contenox chat hi", 'cannot pass a policy to "chat"'),
        ("contenox mission list", "cannot pass a policy"),
        ("contenox mission --x fire", "cannot pass a policy"),
        ("contenox --db=x run", '"--db" comes before'),
        ("contenox run a --auto", "skip the policy"),
        ("contenox run --auto=true", "skip the policy"),
        ("contenox run --model -- --auto", "skip the policy"),
        ("contenox run --policy=default", "would replace"),
        ("contenox run a --hitl-policy x", "would replace"),
        ("contenox run --data-dir=x a", "--data-dir loads"),
        ("contenox acp --chain x", "--chain loads"),
        ("contenox mission fire --db x", "--db loads"),
        ("npx claude", 'start "claude" itself'),
        ("missing run", 'no program "missing"'),
        (f"./{CONFIG} run", "no program"),
    ],
)
def test_a_command_that_would_escape_the_policy_is_refused_even_with_a_warm_cache(ws, started, command, words):
    ws.run(*RUN)
    result = ws.run("exec", "locked", "--", *command.split())
    assert (result.code, result.out, len(started)) == (2, "", 1)
    assert words in result.err


def test_without_the_separator_nothing_starts(ws, started):
    assert "then --" in ws.run("exec", "locked", "contenox", "run").err
    assert started == []


def test_a_program_that_cannot_be_started(ws, runtime):
    runtime.write_text("#!/no/such/shell\n")
    result = ws.spawn(*RUN)
    assert result.code == 2
    assert "cannot start the program" in result.err


def test_only_a_test_that_covers_the_policy_stops_it_and_then_nothing_is_installed(ws, started):
    ws.write(TESTS, FAILING)
    result = ws.run(*RUN)
    assert (result.code, result.out, list(ws.home.glob(".contenox/*"))) == (1, "", [])
    assert "policy-tests.toml:3" in result.err
    assert ws.run("exec", "--no-test", *RUN[1:]).code == 7
    assert ws.run("exec", "default", *RUN[2:]).code == 7
    assert ws.run(*RUN).code == 1


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda ws, copy: ws.config(LOCKED.replace("hr", "it")), 7),
        (lambda ws, copy: ws.write("~/.contenox/agents.toml", "envelopes.locked.default_action = 'deny'"), 7),
        (lambda ws, copy: copy.unlink(), 7),
        (lambda ws, copy: copy.write_text("{}"), 7),
        (lambda ws, copy: ws.run("install", "--remove"), 7),
        (lambda ws, copy: ws.config(LOCKED + "[envelopes.other]\nshel = 1"), 2),
        (lambda ws, copy: ws.write(".contenox/hitl-policy-locked.json", "{"), 2),
        (lambda ws, copy: ws.write(f".contenox/{copy.name}", "{}"), 2),
        (lambda ws, copy: ws.write(TESTS, "[[tset]]"), 2),
        (lambda ws, copy: ws.write(TESTS, FAILING), 1),
    ],
)
def test_a_change_counts_at_once(ws, started, change, code):
    ws.run(*RUN)
    copy = copy_of(ws, started[0])
    change(ws, copy)
    assert ws.run(*RUN).code == code
    assert len(started) == 1 + (code == 7)
    assert code != 7 or copy.read_text() == ws.run("render", "locked", "--stdout").out


def test_the_second_run_needs_no_work_whatever_its_prompt_and_keeps_nothing_in_the_workspace(ws, started, full_runs):
    ws.write(TESTS, FAILING.replace("deny", "allow"))
    assert [ws.run(*RUN, prompt).code for prompt in ("one-prompt", "another")] == [7, 7]
    assert len(full_runs) == 1
    assert sorted(path.name for path in (ws.root / ".contenox").iterdir()) == ["agents.toml", "policy-tests.toml"]
    assert not any(b"one-prompt" in path.read_bytes() for path in ws.home.rglob("*") if path.is_file())


def test_an_unchanged_run_imports_nothing_heavy(ws, runtime):
    argv = [sys.executable, "-X", "importtime", "-m", "contenox_render", *RUN]
    first, second = (subprocess.run(argv, capture_output=True, text=True, input="").stderr for _ in range(2))
    assert [("attrs" in each, "argparse" in each) for each in (first, second)] == [(True, True), (False, False)]


def test_home_may_be_the_workspace(ws, started, full_runs, monkeypatch):
    ws.write("~/.contenox/agents.toml", LOCKED)
    monkeypatch.chdir(ws.home)
    assert [tuple(ws.run(*RUN)) for _ in range(2)] == [(7, "", "")] * 2
    assert (len(full_runs), copy_of(ws, started[0]).exists()) == (1, True)


def test_it_warns_when_the_configuration_that_was_probably_meant_is_not_read(ws, started, monkeypatch):
    monkeypatch.chdir(ws.write("src/file", "").parent)
    assert "other-workspace" in ws.run("exec", "default", *RUN[2:]).err


def test_it_warns_when_homes_agent_may_stand_in_for_a_refused_one(ws, started):
    ws.agent(fields="posture: read-onyl")
    ws.agent(fields="posture: auto_edit", path="~/.contenox/agents/helper.md")
    assert "agent refused" in ws.run("exec", "helper", *RUN[2:]).err


@pytest.mark.parametrize("variable", ["CONTENOX_ACP_CHAIN_PATH", "CONTENOX_ACP_DB"])
def test_a_variable_that_moves_the_runtimes_files_is_refused_even_with_a_warm_cache(ws, started, monkeypatch, variable):
    ws.run(*RUN)
    monkeypatch.setenv(variable, "elsewhere")
    result = ws.run(*RUN)
    assert (result.code, len(started), variable in result.err) == (2, 1, True)


def test_it_starts_at_the_top_of_the_workspace_and_says_so(ws, runtime):
    ws.write(".contenox/workspace.id", "")
    runtime.write_text('#!/bin/sh\npwd\necho "$PWD"\n')
    first, cached = (ws.spawn(*RUN, cwd=ws.write("hr/file", "").parent) for _ in range(2))
    assert first == cached
    assert (first.out.split(), f"Starting in {ws.root}," in first.err) == ([str(ws.root)] * 2, True)


def test_a_marked_home_is_never_the_place_to_start(ws, runtime):
    ws.write("~/.contenox/workspace.id", "")
    runtime.write_text("#!/bin/sh\npwd\n")
    app, keys = (ws.write(f"~/{name}/file", "").parent for name in ("app", ".aws"))
    assert ws.spawn("exec", "default", *RUN[2:], cwd=app).out == f"{app}\n"
    refused = ws.spawn("exec", "default", *RUN[2:], cwd=keys)
    assert (refused.code, "protects the files in this folder" in refused.err) == (2, True)


def test_a_session_is_tested_as_a_session(ws, started):
    ws.write(TESTS, '[[invariant]]\npolicy = "locked"\nability = "write-files"\nat_most = "deny"\n')
    ws.config(LOCKED + 'default_action = "deny"\ntools = {}\n')
    assert ws.run(*RUN).code == 7
    session = ws.run("exec", "locked", "--", "contenox", "acp")
    assert (session.code, "mission" in session.err) == (1, True)


def test_a_baseline_counts_and_so_does_a_change_to_it(ws, started, full_runs):
    tests = ws.write("~/company/.contenox/policy-tests.toml", FAILING.replace("locked", "*").replace("deny", "allow"))
    command = ("exec", "--baseline", ws.home / "company", *RUN[1:])
    assert ([ws.run(*command).code for _ in range(2)], len(full_runs)) == ([7, 7], 1)
    tests.write_text(FAILING.replace("locked", "*"))
    assert ws.run(*command).code == 1
    tests.unlink()
    assert ws.run(*command).code == 2
    assert ws.run("--no-test", *command).code == 2
    assert len(started) == 2


def test_a_test_that_rests_on_gits_history_is_run_every_time(ws, started):
    ws.config('[envelopes.locked]\ndefault_action = "deny"\ntools = { "native-git.git_show" = "allow" }\n')
    invariant = 'policy = "locked"\nread = "**/hr/**"\nroutes = "all"\nuntracked = true\nat_most = "deny"'
    ws.write(TESTS, f"[[invariant]]\n{invariant}\n")
    ws.commit()
    assert ws.run(*RUN).code == 7
    index = (ws.root / ".git/index").read_bytes()
    ws.write("hr/pay.csv", "1")
    ws.commit()
    ws.write(".git/index", index)
    assert ws.run(*RUN).code == 1


def test_the_starters_tests_are_skipped_until_a_variable_or_gits_index_changes(ws, started, full_runs, monkeypatch):
    (ws.root / CONFIG).unlink()
    ws.run("init")
    command = ("exec", "review", *RUN[2:])
    assert ([ws.run(*command).code for _ in range(2)], len(full_runs)) == ([7, 7], 2)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{ws.home}")
    assert (ws.run(*command).code, len(full_runs)) == (7, 3)
    ws.commit()
    assert ([ws.run(*command).code for _ in range(2)], len(full_runs)) == ([7, 7], 4)
    ws.write("new", "")
    ws.git("add", "new")
    assert (ws.run(*command).code, len(full_runs)) == (7, 5)
