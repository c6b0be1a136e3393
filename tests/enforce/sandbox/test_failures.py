"""What we say when the engine cannot start, and when a confined command fails."""

import os
import shutil

import pytest

from contenox_render.enforce.sandbox.hints import hints
from contenox_render.runtimes.sandbox.layout import lay_out
from contenox_render.runtimes.sandbox.profile import profile_of
from sandbox_support import committed_shop, names_in, script

shop = pytest.fixture(committed_shop)
WORKING = {"srt": "exit 1", "node": "echo v22.1.0", "bwrap": "", "socat": "", "rg": "", "bash": ""}


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="the helpers are those of Linux")
@pytest.mark.parametrize(
    ("programs", "remedy"),
    [
        ({"srt": None}, "npm install -g @anthropic-ai/sandbox-runtime"),
        ({"node": None}, "node is not on PATH"),
        ({"node": "echo v18.19.0"}, "node is version 18"),
        ({"bwrap": None, "rg": None}, "apt install bubblewrap ripgrep"),
        ({"socat": None}, "apt install socat"),
        (
            {"bwrap": "echo 'setting up uid map: Permission denied' >&2; exit 1"},
            "apparmor_restrict_unprivileged_userns",
        ),
        ({"srt": "echo 'write /proc/self/setgroups: denied' >&2; exit 1"}, "a second user namespace"),
        ({"srt": "echo 'Error: odd' >&2; exit 1"}, "srt failed: Error: odd"),
    ],
)
def test_an_engine_that_cannot_start_gets_its_remedy(shop, programs, remedy):
    for name, text in (WORKING | programs).items():
        if text is not None:
            script(shop, f"~/tools/{name}", text)
    before = names_in(shop.root)
    result = shop.spawn(
        "sandbox", "e", "--", shutil.which("touch"), "ran", env=os.environ | {"PATH": f"{shop.home}/tools"}
    )
    assert result.code == 2
    assert remedy in result.err
    assert names_in(shop.root) == before


def test_an_engine_in_the_workspace_is_refused(shop):
    folder = script(shop, "node_modules/.bin/srt", "touch ran").parent
    result = shop.spawn("sandbox", "e", "--", "true", env=os.environ | {"PATH": str(folder)})
    assert result.code == 2
    assert "a confined command could replace it" in result.err


def advice(ws, output, command=("make",)):
    environment = {"PATH": f"{ws.home}/sdk/bin:/usr/bin:/bin", "DB_PASSWORD": "x"}
    layout = lay_out(profile_of(ws.project(), "e"), environment)
    found = hints(layout, command, str(ws.root), output.replace("HOME", str(ws.home)), environment)
    return "\n".join(f"{each.message}: {each.help}" for each in found)


@pytest.mark.parametrize(
    ("output", "said"),
    [
        (
            "PermissionError: [Errno 13] Permission denied: '.env'",
            '"**/{*.pem,.env*}" matches it (.contenox/agents.toml:4)',
        ),
        ("cat: hr/private/a.txt: No such file or directory", "files.read"),
        ("\x1b[31mError: ENOENT: open 'HOME/notes/a.txt'\x1b[0m", 'readable = ["~/notes"]'),
        ("cat: HOME/.config/tool/a b: No such file\nls: cannot access 'HOME/.config/tool/a'", '["~/.config/tool"]'),
        ("sh: 1: compiler: not found", 'readable = ["~/sdk"]'),
        ("sh: 1: ./run: not found", 'readable = ["~/sdk"]'),
        ("mkdir: cannot create directory ‘/srv/out/a’: Read-only file system", 'writable = ["/srv/out"]'),  # noqa: RUF001
        ("mv: cannot move 'deploy' to 'd': Device or resource busy", "holds a hidden file"),
        ("sh: VERSION: Read-only file system", "deny_paths"),
        ("npm error 403 Forbidden - GET https://registry.npmjs.org/left-pad", 'hosts = ["registry.npmjs.org"]'),
        ("ProxyError: HTTPSConnectionPool(host='pypi.org', port=443)", 'hosts = ["pypi.org"]'),
        ("KeyError: 'DB_PASSWORD'", 'env = ["DB_PASSWORD"]'),
    ],
)
def test_a_failure_on_what_we_keep_out_names_the_key(shop, output, said):
    shop.write("~/.config/tool/a", "")
    shop.write("run", f"#!{script(shop, '~/sdk/bin/compiler', '')}\n").chmod(0o755)
    assert said in advice(shop, output)


def test_a_host_that_only_the_arguments_name_is_found(shop):
    said = advice(shop, "curl: (56) CONNECT tunnel failed, response 403", ["curl", "https://a.example/x"])
    assert 'hosts = ["a.example"]' in said


@pytest.mark.parametrize(
    "output",
    [
        "FAILED src/app.py::test_add - AssertionError: 1 != 2",
        "cat: HOME/never-was.txt: No such file or directory",
        "error: see https://docs.example/errors for HOME/shop/src/app.py",
        "sh: 1: nonesuch: not found",
        "/usr/bin/kill: (1): Operation not permitted",
    ],
)
def test_any_other_failure_gets_no_advice(shop, output):
    assert advice(shop, output) == ""
