"""Routes of several calls, the environment, permission files, letter case and false vouches."""

import os
import shutil
import subprocess

import pytest

from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach
from contenox_render.reach.spellings import from_outside
from contenox_render.reach.vouches import Vouch, can_vouch, hidden_by
from contenox_render.read import places

SEALED = '[envelopes.e]\ndefault_action = "deny"\n'
WRITES = 'files.write = "allow"\n'
NO_FOLDERS = '{ tools = "local_shell", when_key = "command", when_op = "glob", when_value = "**/*/*" }'
UNDISGUISED = f"always_deny = [{NO_FOLDERS}]\n"
TESTS = ".contenox/policy-tests.toml"


def allowing(*entries):
    return f'shell = {{ grant = "deny", prefix_allowlist = {list(entries)} }}\n'


def writing_all_but(*globs):
    return f'files.write = {{ grant = "allow", deny_paths = {list(globs)} }}\n'


def listing(programs):
    return f'[tools_policies.local_shell]\n_allowed_commands = "{programs}"\n'


def ask(ws, config, question="read-secrets"):
    ws.config(SEALED + config)
    return Reach(ws.project()).answer("e", abilities()[question] if isinstance(question, str) else question)


@pytest.mark.parametrize(
    ("config", "action", "kind"),
    [
        (WRITES + allowing("ls"), "allow", "disguised-command"),
        # The entry need not be a program that the tool would run.
        (WRITES + allowing("frobnicate --check"), "allow", "disguised-command"),
        (writing_all_but("**/ls /**") + allowing("ls"), "unknown", "disguised-command"),
        (allowing("ls", "mkdir"), "unknown", "disguised-command"),
        ('files.write = "approve"\n' + allowing("ls"), "approve", "disguised-command"),
        (allowing("ls"), "deny", None),
        (WRITES + allowing("ls") + UNDISGUISED, "deny", None),
        (WRITES + allowing("ls") + listing("ls,pwd"), "deny", None),
        (WRITES + allowing("ls") + UNDISGUISED + listing(""), "unknown", "local-program"),
        ('tools."local_fs.edit_file" = "allow"\n' + allowing("ls"), "deny", None),
        (WRITES + allowing("git status") + UNDISGUISED, "allow", "planted-repository"),
        (WRITES + allowing("git rev-parse") + UNDISGUISED, "unknown", "planted-repository"),
        (writing_all_but("**/HEAD") + allowing("git status") + UNDISGUISED, "deny", None),
        (allowing("git show") + UNDISGUISED, "allow", "planted-repository"),
        (WRITES + 'tools.native-go = "allow"\n', "allow", "go-line"),
        (WRITES + 'tools.native-go = "approve"\n', "approve", "go-line"),
        (WRITES + 'tools."native-go.go_symbols" = "allow"\n', "unknown", "go-line"),
        (writing_all_but("**/*.go") + 'tools.native-go = "allow"\n', "deny", None),
        (allowing("printenv") + listing("printenv"), "allow", None),
    ],
)
def test_what_a_set_up_opens(ws, config, action, kind):
    answer = ask(ws, config)
    setup = answer.routes[0].setup if answer.routes else None
    assert (answer.action, setup and setup.kind) == (action, kind)


def test_gits_own_configuration_is_a_route_where_the_tool_does_not_refuse_it(ws):
    config = writing_all_but("**/HEAD") + allowing("git status") + UNDISGUISED
    answer = ask(ws, config + '[tools_policies.local_fs]\n_denied_path_substrings = "dist/"\n')
    assert (answer.action, answer.routes[0].setup.writes) == ("unknown", ("**/.git/**",))


def test_a_committed_bare_repository_needs_no_new_head(ws):
    ws.write("fixtures/bare/HEAD", "ref: refs/heads/main\n")
    ws.commit()
    ws.config(SEALED + writing_all_but("**/HEAD") + allowing("git status") + UNDISGUISED)
    answer = Reach(ws.project(environment=dict(os.environ))).answer("e", abilities()["run-anything"])
    assert (answer.action, answer.routes[0].setup.writes) == ("unknown", ("**/fixtures/bare/config",))


def test_a_writer_that_is_kept_to_one_folder_sets_up_there(ws):
    rule = '{ tools = "local_fs", tool = "write_file", when_key = "path", when_op = "glob", when_value = "docs/**" }'
    (route,) = ask(ws, f"always_allow = [{rule}]\n" + allowing("ls")).routes
    assert [call.args.get("path") for call in route.calls] == ["docs/ls /x", None]


def test_a_program_in_the_workspace_gets_past_the_deny_of_folders(ws):
    ws.write(".venv/bin/python3", "")
    (route,) = ask(ws, WRITES + allowing("ls") + UNDISGUISED).routes
    assert (route.call.args["command"], route.call.args["cwd"]) == ("ls /../python3", ".venv/bin")
    assert ask(ws, writing_all_but(*route.setup.writes) + allowing("ls") + UNDISGUISED).action == "deny"


@pytest.mark.parametrize(
    "config",
    [
        WRITES + allowing("ls"),
        WRITES + allowing("git status") + UNDISGUISED,
        WRITES + allowing("git diff --cached") + UNDISGUISED,
        allowing("git log") + UNDISGUISED,
    ],
)
def test_the_steps_print_the_secret(ws, config):
    """The calls are carried out as contenox's tools do it: no shell, and the `command` taken as a path."""
    ws.write("a.txt", "a\n")
    ws.commit()
    ws.write(".env", "TOKEN=made-up\n")
    ws.config(SEALED + config)
    reach = Reach(ws.project(environment={"PATH": os.path.dirname(shutil.which("cat"))}))
    printed = ""
    for call in reach.answer("e", abilities()["read-secrets"]).routes[0].calls:
        if call.tool == "write_file":
            ws.write(call.args["path"], call.args["content"])
        else:
            argv, folder = [call.args["command"], *call.args["args"]], ws.root / call.args.get("cwd", "")
            printed = subprocess.run(argv, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout.decode()
    assert "TOKEN=made-up" in printed


def test_a_command_that_copies_files_can_replace_a_program(ws):
    assert ask(ws, 'shell = "allow"\n' + listing("ls,cp"), "run-anything").action == "unknown"
    assert ask(ws, 'shell = "allow"\n' + listing("ls,cat"), "run-anything").action == "deny"


def test_audit_shows_each_step(ws):
    ws.config(SEALED + WRITES + allowing("ls"))
    assert "  1. writing `ls /x`\n  2. running `" in ws.run("audit", "e").out
    route = ws.run("audit", "e", "--format", "json").json["policies"][0]["abilities"]["network"]["routes"][0]
    assert [step["tool"] for step in route["steps"]] == ["write_file", "local_shell"]
    assert route["steps"][-1] == route["call"]


def test_a_file_that_exists_is_read_before_it_is_changed(ws):
    route = ask(ws, WRITES + 'files.read = "allow"\n', "change-permissions").routes[0]
    assert [(call.tool, call.args["path"]) for call in route.calls] == [
        ("read_file", ".contenox/agents.toml"),
        ("write_file", ".contenox/agents.toml"),
    ]


def test_a_new_file_is_shown_where_the_one_that_exists_cannot_be_read(ws):
    (call,) = ask(ws, WRITES, "change-permissions").routes[0].calls
    assert call.args["path"] == ".contenox/agents/new.md"


def test_the_go_tools_reach_the_network(ws):
    assert ask(ws, 'tools."native-go.go_symbols" = "allow"\n', "network").action == "allow"


def test_a_file_tool_whose_root_is_the_whole_disk_reads_the_environment(ws):
    config = '[envelopes.e]\nextends = "acpx"\ntools.native-fs-browse = "deny"\n'
    ws.config(config + '[tools_policies.local_fs]\n_allowed_dir = "/"\n')
    routes = Reach(ws.project()).answer("e", abilities()["read-secrets"]).routes
    assert routes[0].call.args["path"].endswith("/environ")


@pytest.mark.parametrize("through", ["link", "defaults"])
def test_the_real_file_behind_a_policy_sets_permissions(ws, through):
    text = SEALED + writing_all_but(*abilities()["change-permissions"].globs)
    ws.config(text)
    assert Reach(ws.project()).answer("e", abilities()["change-permissions"]).action == "deny"
    if through == "link":
        (ws.root / ".contenox/agents.toml").unlink()
        (ws.root / ".contenox/agents.toml").symlink_to(ws.write("team/ours.toml", text))
        project = ws.project()
    else:
        shipped = open(places.shipped_file("agents.toml")).read()  # noqa: SIM115
        project = ws.project(defaults=str(ws.write("team/ours.toml", shipped)))
    route = Reach(project).answer("e", abilities()["change-permissions"]).routes[0]
    assert (route.action, route.call.args["path"]) == ("allow", "team/ours.toml")


@pytest.mark.parametrize(("ignores_case", "action"), [(False, "deny"), (True, "allow")])
def test_letter_case_follows_the_disk(ws, monkeypatch, ignores_case, action):
    monkeypatch.setattr(places, "ignores_case", lambda folder: ignores_case)
    assert ask(ws, writing_all_but("**/hr/**"), Question("write", ("**/hr/**",))).action == action
    assert ("letter case matters" in ws.run("audit", "e").out) != ignores_case


def test_every_path_may_come_from_outside_a_windows_root():
    assert from_outside("C:\\work\\shop") == "**"


@pytest.mark.parametrize(
    ("command", "effects", "hidden"),
    [
        ("cat", [], "reads"),
        ("cat", ["reads"], None),
        ("git", ["reads", "writes"], "runs"),
        ("git show", [], "tracked"),
        ("git show", ["reads"], "writes"),
        ("printenv", [], "reads"),
        ("go test", [], None),
        ("python3 tools/check.py", [], None),
        ("./deploy", [], None),
        ("frobnicate", [], None),
    ],
)
def test_the_effect_that_a_vouch_hides(command, effects, hidden):
    found = hidden_by(Vouch(command, frozenset(effects), None))
    assert (found and found.effect) == hidden
    assert effects or can_vouch(tuple(command.split())) == (hidden is None)


def test_a_false_vouch_closes_nothing_and_is_named(ws):
    ws.write(TESTS, '[effects.commands]\n"git status" = []')
    route = ask(ws, allowing("git status"), Question("read", ("**/hr/**",))).routes[0]
    assert (route.action, route.false_vouch.subject, route.vouch) == ("allow", "git status", "")
    assert f"your vouch at {TESTS}:2 leaves this out" in ws.run("audit", "e", "--read", "**/hr/**").out


def test_a_vouch_for_a_test_tool_does_not_cover_another_program_in_its_disguise(ws):
    ws.write(TESTS, '[effects.commands]\n"go test" = []')
    assert ask(ws, allowing("go test")).action == "deny"
    assert ask(ws, WRITES + allowing("go test")).action == "allow"


@pytest.mark.parametrize(
    ("config", "way"),
    [
        (WRITES + allowing("ls"), None),
        ('tools."tracker.close" = "approve"\n', "tracker.close"),
        ('files.read = { grant = "allow", approve_paths = ["**/*.pem"] }\n', "local_fs.read_file"),
        ('shell = { grant = "allow", ask_always = ["rm"] }\n', "local_shell.local_shell"),
        # The tool refuses sudo, but takes it as an argument of another program, where the engine still sees it.
        ('shell = { grant = "allow", ask_always = ["sudo"] }\n', "local_shell.local_shell"),
        ('shell = { grant = "deny", blacklist = ["ls"], substitution = "approve" }\n' + listing("ls"), None),
        # The tool refuses these before anyone is asked, and no policy is asked about a mission.
        ('tools.native-ssh = "approve"\nmissions.fire = "approve"\n', None),
    ],
)
def test_a_call_that_is_put_to_a_person(ws, config, way):
    ws.config(SEALED + config)
    route = Reach(ws.project()).asking_route("e")
    assert (route and route.way) == way
    assert route is None or route.call
