"""What `audit` counts a sandbox for, and what it does not."""

import pytest

from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach

PAYROLL = Question("read", ("**/payroll/**",))
SKIPPED = '_denied_path_substrings = "payroll"\n'
NO_LINKS = f"[tools_policies.local_fs]\n{SKIPPED}[tools_policies.native-fs-browse]\n{SKIPPED}"
# Commands run, and no file tool does. With no `files.read`, the usual secrets are hidden.
COMMANDS = 'default_action = "deny"\nshell = "allow"\n'
NO_TOOLS = COMMANDS + 'tools = { local_fs = "deny", native-fs-browse = "deny" }\n'
DENIES = 'files.read = { grant = "allow", deny_paths = ["**/payroll/**", "/etc/shadow"] }\n'
WRITES = 'files.write = { grant = "allow", deny_paths = ["vendor/**", "**/*.lock"] }\n'


def answer(ws, question, envelope, sandbox="", runtime="contenox", **options):
    ws.config(f"[envelopes.e]\n{envelope}[sandbox.e]\n{sandbox}")
    reach = Reach(ws.project(), runtimes=[runtime], **options)
    return reach.answer("e", abilities()[question] if isinstance(question, str) else question)


def by_commands(found):
    return next((route.action for route in found.routes if route.confined), "deny")


@pytest.mark.parametrize(
    ("question", "envelope", "sandbox", "action"),
    [
        ("read-secrets", COMMANDS, "", "deny"),
        ("read-secrets", COMMANDS + DENIES, "", "allow"),
        ("read-secrets", COMMANDS, 'env = ["DATABASE_URL"]', "allow"),
        ("read-secrets", COMMANDS, 'readable = ["~/sdk"]', "deny"),
        ("read-secrets", COMMANDS, 'readable = ["~/.aws"]', "allow"),
        (PAYROLL, COMMANDS + DENIES, "", "deny"),
        (Question("read", ("payroll/*.csv",)), COMMANDS + DENIES, "", "deny"),
        (Question("read", ("payroll/2024/june.csv",)), COMMANDS + DENIES, 'readable = ["payroll/2024"]', "allow"),
        (Question("read", ("payroll/2023/june.csv",)), COMMANDS + DENIES, 'readable = ["payroll/2024"]', "deny"),
        (Question("read", ("**/*.csv",)), COMMANDS + DENIES, "", "allow"),
        (Question("read", ("/etc/shadow",)), COMMANDS + DENIES, "", "deny"),
        (Question("read", ("/etc/**",)), COMMANDS + DENIES, "", "allow"),
        ("write-files", COMMANDS, "", "deny"),
        ("write-files", COMMANDS + WRITES, "", "allow"),
        ("write-files", COMMANDS + 'files.write = "approve"\n', "", "allow"),
        ("change-permissions", COMMANDS + WRITES, "", "deny"),
        (Question("write", ("vendor/**",)), COMMANDS + WRITES, "", "deny"),
        (Question("write", ("**/vendor/**",)), COMMANDS + WRITES, "", "allow"),
        (Question("write", ("**/*.lock",)), COMMANDS + WRITES, "", "allow"),
        (Question("write", ("/srv/**",)), COMMANDS + WRITES, "", "deny"),
        (Question("write", ("/srv/**",)), COMMANDS + WRITES, 'writable = ["/srv/cache"]', "allow"),
        ("network", COMMANDS, "", "deny"),
        ("network", COMMANDS, 'hosts = ["pypi.org"]', "allow"),
        ("run-anything", COMMANDS, "", "allow"),
    ],
)
def test_what_confined_commands_reach(ws, question, envelope, sandbox, action):
    assert by_commands(answer(ws, question, envelope, sandbox)) == action


@pytest.mark.parametrize(("name", "action"), [("notes/**", "deny"), ("sdk/**", "allow"), (".cargo/bin/**", "allow")])
def test_home_is_hidden_but_for_toolchains_and_listed_folders(ws, name, action):
    question = Question("read", (f"{ws.home}/{name}",))
    assert by_commands(answer(ws, question, COMMANDS, 'readable = ["~/sdk"]')) == action


def test_the_example_reaches_a_listed_host(ws):
    assert "https://pypi.org/" in answer(ws, "network", COMMANDS, 'hosts = ["pypi.org"]').routes[0].call.args["args"]


def test_running_is_confined_only_if_every_route_is(ws):
    assert answer(ws, "run-anything", COMMANDS).confined
    assert not answer(ws, "run-anything", COMMANDS + 'tools.forge = "allow"\n').confined
    assert not answer(ws, "run-anything", COMMANDS, session=True).confined


@pytest.mark.parametrize("is_deleted", [False, True])
def test_content_that_git_holds_stays_open(ws, is_deleted):
    file = ws.write("hr/payroll/a.csv", "1\n")
    ws.commit()
    if is_deleted:
        file.unlink()
        ws.commit()
    ws.config(f"[envelopes.e]\n{COMMANDS}{DENIES}[sandbox.e]\n")
    reach = Reach(ws.project(environment={"PATH": "/usr/bin:/bin"}))
    route = next(each for each in reach.answer("e", PAYROLL).routes if each.confined)
    assert (route.action, reach.held_by_git(PAYROLL)) == ("allow", ["hr/payroll/a.csv"])
    assert ("git log" in " ".join(route.call.args["args"])) == is_deleted


def test_untracked_is_checked(ws):
    ws.config('[envelopes.e]\ndefault_action = "deny"\ntools."native-git.git_show" = "allow"\n')
    ws.commit()
    ws.write("payroll/a.csv", "1\n")
    argv = ("audit", "e", "--read", "**/payroll/**", "--untracked")
    assert ws.run(*argv).out.startswith("Proved")
    ws.commit()
    assert "native-git.git_show" in ws.run(*argv).out


def test_committed_secrets_are_named_beside_the_proof(ws):
    ws.config(f"[envelopes.e]\n{COMMANDS}[sandbox.e]\n")
    ws.write("deploy/prod.key", "made-up\n")
    ws.write(".env.example", "TOKEN=\n")
    ws.commit()
    result = ws.run("audit", "e").out
    assert result.split("\n")[3].split() == ["e", "closed", "closed", "closed", "confined", "closed"]
    assert "Git holds `deploy/prod.key`." in result
    assert "outside home and the workspace" in result.replace("\n", " ")


@pytest.mark.parametrize(
    ("more", "settings", "way"),
    [
        ("", "[tools_policies.native-fs-browse]\n" + SKIPPED, "local_fs.read_file"),
        ("", NO_LINKS, None),
        ('tools."native-git.git_diff" = "allow"\n', NO_LINKS, "native-git.git_diff"),
        ('tools."native-git.git_add" = "allow"\n', NO_LINKS, "cat"),
        ('tools."native-git.git_show" = "allow"\n', NO_LINKS, None),
        ('tools.native-go = "allow"\n', NO_LINKS, "native-go.go_describe"),
    ],
)
def test_contenoxs_own_tools_are_not_confined(ws, more, settings, way):
    found = answer(ws, PAYROLL, COMMANDS + DENIES + WRITES + more, settings)
    assert found.exceeds("approve") == bool(way)
    assert way is None or any(route.way == way or route.confined for route in found.routes)


def test_a_link_is_shown_step_by_step(ws):
    found = answer(ws, "change-permissions", COMMANDS + DENIES + guarded_writes())
    assert [call.tool for call in found.routes[0].calls] == ["local_shell", "read_file", "write_file"]
    assert ".contenox/agents.toml" in " ".join(found.routes[0].calls[0].args["args"])


def guarded_writes():
    return f'files.write = {{ grant = "allow", deny_paths = {list(abilities()["change-permissions"].globs)} }}\n'
