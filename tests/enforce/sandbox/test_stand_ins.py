"""How contenox's commands get into the sandbox, and the set-ups in which one would not."""

import json
import os
import subprocess

import pytest

import contenox_render
from contenox_render.enforce.sandbox.stand_ins import confine_contenox
from contenox_render.model.diagnostic import Invalid
from contenox_render.runtimes.contenox.entry_points import PLAIN_RUN, entry_point_of
from contenox_render.runtimes.sandbox.profile import confined_copy
from sandbox_support import ENVELOPE, committed_shop, needs_srt

shop = pytest.fixture(committed_shop)
SHELL = "[tools_policies.local_shell]\n"


@pytest.mark.parametrize(
    ("more", "subcommand", "said"),
    [
        ("", "acp", "the client starts commands"),
        (f'{SHELL}_allowed_commands = ""', "run", "is empty"),
        (f'{SHELL}_allowed_commands = "ls,./gradlew"', "run", '"./gradlew"'),
        ('[agents.helper.tools_policies.local_shell]\n_allowed_commands = "/bin/ls"', "run", '"/bin/ls"'),
        (f'{SHELL}_allowed_dir = "/usr/bin"', "run", "_allowed_dir"),
        ('[envelopes.e.trusted_binaries]\ndirs = ["/usr/bin"]', "run", "trusted_binaries"),
    ],
)
def test_a_set_up_that_stand_ins_cannot_serve_is_refused(shop, more, subcommand, said):
    shop.agent()
    shop.config(ENVELOPE + more)
    with pytest.raises(Invalid) as raised:
        confine_contenox(shop.project(), "e", entry_point_of([subcommand]))
    assert said in raised.value.diagnostics[0].message


def test_a_policy_without_a_sandbox_needs_no_engine(ws):
    assert confine_contenox(ws.project(), "default", PLAIN_RUN) == {}


@needs_srt
def test_a_stand_in_confines_its_program_whatever_becomes_of_the_envelope(shop):
    shop.config(f'{ENVELOPE}{SHELL}_allowed_commands = "sh,cat"')
    variables = confine_contenox(shop.project(environment=os.environ), "e", PLAIN_RUN)
    folder = variables["PATH"].partition(os.pathsep)[0]
    assert sorted(os.listdir(folder)) == ["cat", "sh"]
    shop.config('[envelopes.e]\nfiles.read = "allow"\n[sandbox.e]')
    line = f"cat app.py ../.env; ls {folder} || exit 5"
    done = subprocess.run(["sh", "-c", line], env=os.environ | variables, cwd="src", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (5, "public\n")


@pytest.mark.parametrize(
    ("arguments", "action"),
    [
        ({"command": "cat"}, "allow"),
        ({"command": "cat", "cwd": "src"}, "allow"),
        ({"command": "cat", "args": ["$(id)"], "cwd": "/srv"}, "approve"),
        ({"command": "rm", "cwd": "."}, "approve"),
        ({"command": "/usr/bin/cat"}, "deny"),
        ({"command": "/proc/self/cwd/cat /../../x/cat"}, "deny"),
        ({"command": "./cat", "cwd": "src"}, "deny"),
        ({"command": "ls /../cat", "cwd": "src"}, "deny"),
    ],
)
def test_the_installed_copy_lets_only_bare_names_run(ws, arguments, action):
    project = ws.project()
    copy = confined_copy(project, project.build().enforced_content("default"))
    assert json.loads(copy)["rules"][0]["when"] == [{"key": "command", "op": "glob", "value": "**/*/*"}]
    policy = contenox_render.load_policy(ws.write("copy.json", copy))
    assert policy.decide("local_shell", "local_shell", arguments).action == action
