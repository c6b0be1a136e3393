"""The examples in the README and the manual, run as a reader would type them.

A page is one session in a scratch workspace. A block marked `file=PATH` is saved there, each `$ ` line of a `console`
block is run, and `pycon` blocks go to doctest. In what a command prints, a line of `...` stands for any lines.
"""

import doctest
import os
import re
import subprocess
import sys

import pytest

from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "CHANGELOG.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?ms)^```(\w*)(?: file=(\S+))?\n(.*?)^```$")
# In the runtime's place: it says which policy it was told to enforce, if home has that file.
STAND_IN = """#!/bin/sh
[ "$1" = init ] && exit
while [ $# -gt 0 ]; do
  case $1 in --policy|--hitl-policy) name=$2;; --policy=*|--hitl-policy=*) name=${1#*=};; esac
  shift
done
cp "$HOME/.contenox/hitl-policy-$name.json" "$HOME/enforced.json"
"""


def fits(printed, shown):
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + r"\n" for line in shown.splitlines())
    return re.fullmatch(pattern, printed) is not None


def shell_environment(ws):
    programs = {
        "contenox": STAND_IN,
        "claude": '#!/bin/sh\nprintf "%s\\n" "$@" > "$HOME/claude-arguments"\n',
        "contenox-render": f'#!/bin/sh\nexec "{sys.executable}" -m contenox_render "$@"\n',
    }
    for name, text in programs.items():
        ws.write(f"~/bin/{name}", text).chmod(0o755)
    ws.write("~/.gitconfig", "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n")
    return os.environ | {"PATH": f"{ws.home / 'bin'}{os.pathsep}{os.environ['PATH']}"}


def run_console(ws, block, environment):
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
        merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        done = subprocess.run(["bash", "-c", command], cwd=ws.root, env=environment, encoding="utf-8", **merged)
        assert fits(done.stdout, shown), f"$ {command}\n{done.stdout}\nbut the page shows:\n{shown}"


def play(ws, page):
    environment, names = shell_environment(ws), {}
    for language, path, text in BLOCK.findall(page.read_text()):
        if path:
            ws.write(path, text)
        elif language == "console":
            run_console(ws, text, environment)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(text, names, page.name, str(page), 0)
            assert doctest.DocTestRunner().run(example, clear_globs=False).failed == 0
            names = example.globs


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_print_what_the_page_shows(ws, page):
    play(ws, page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], (
                file,
                anchor,
            )


def test_the_first_screen_starts_both_programs_under_a_safe_policy(ws):
    first_block = BLOCK.search((REPOSITORY / "README.md").read_text())[3]
    commands = [line for line in first_block.splitlines() if line.startswith("contenox")]
    subprocess.run(["bash", "-ec", "\n".join(commands)], env=shell_environment(ws), check=True, capture_output=True)
    assert (ws.home / "enforced.json").read_text() == ws.run("render", "review", "--stdout").out
    assert "--settings" in (ws.home / "claude-arguments").read_text()
    (policy,) = ws.run("audit", "review", "--format", "json").json["policies"]
    assert {answer["action"] for answer in policy["abilities"].values()} <= {"approve", "deny"}
