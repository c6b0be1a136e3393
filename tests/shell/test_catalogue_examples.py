"""Each example of each installed program is run, and must be seen to have its effect."""

import base64
import shutil
import subprocess
import sys

import pytest

from catalogue_project import SECRET, SECRET_FILE, SECRET_TEXT, TRACKED_FILE, TRACKED_SECRET, make_project
from catalogue_trial import SEARCH_PATH, Trial, plain_environment, serving
from contenox_render.shell.catalogue import catalogue, fill

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="many examples use the options of the GNU forms")

NEVER_RUN = {
    "docker": "needs a container engine and a registry",
    "mvn": "downloads its plugins",
    "gradle": "leaves a daemon running",
    "sudo": "needs privileges",
}
# Version managers and multi-tools answer to these names even when the program behind them is missing.
MAYBE_ONLY_A_LAUNCHER = {"cargo", "rustc", "rustfmt", "yarn", "pnpm", "python", "python3", "pip", "pip3", "ruby"}
SCRIPTS = {"python": "py", "python3": "py", "node": "js", "perl": "pl", "ruby": "rb"}
# What people put after an appendable entry in an allowlist.
USUAL_ARGUMENTS = {
    "cat": ["README.md"],
    "curl": ["-sS"],
    "git diff HEAD": ["--stat"],
    "git log": ["--oneline", "-5"],
    "git show": ["--stat", "HEAD"],
    "git status": ["--porcelain"],
    "go test": ["./..."],
    "grep": ["-rn", "TODO"],
    "head": ["-n", "20"],
    "make": ["all"],
    "rg": ["-n"],
    "sed": ["-n"],
    "sort": ["-u"],
}


def is_another_name_for_python(words):
    """`pip3` is `pip` and `python3` is `python`; they are slow to start, so one name is tried."""
    return words[0] in ("pip3", "python3") and (words[0].removesuffix("3"), *words[1:]) in catalogue()


def examples_of(effect):
    return [
        pytest.param(program.words, (*between, *example), id=" ".join([*program.words, *between, f"#{number}"]))
        for program in catalogue().values()
        if not is_another_name_for_python(program.words)
        for between in [[], *filter(None, [USUAL_ARGUMENTS.get(" ".join(program.words))])]
        for number, example in enumerate(program.examples.get(effect, ()), 1)
    ]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    make_project(folder, plain_environment(tmp_path_factory.mktemp("home")))
    return folder


@pytest.fixture(scope="module")
def go_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture(scope="module")
def sink():
    """Stands in for every host that a program picks by itself."""
    with serving() as server:
        yield server


@pytest.fixture
def server():
    """One that only this test's command knows of."""
    with serving() as server:
        yield server


@pytest.fixture
def trial(words, tmp_path, template, sink, go_cache):
    if not shutil.which(words[0], path=SEARCH_PATH):
        pytest.skip(f"{words[0]} is not installed")
    return Trial(tmp_path, template, sink, go_cache)


def call(words, example, *, file="", url="", command=()):
    return [*words, *fill(example, file=file, url=url, command=command)]


def mentions(example, *placeholders):
    return any(placeholder in word for word in example for placeholder in placeholders)


def expect(seen, trial, words):
    printed = trial.printed()
    tool = words[:3] if "-m" in words else words[:2] if words[0] == "cargo" else words[:1]
    if not seen and words[0] in MAYBE_ONLY_A_LAUNCHER and trial.run([*tool, "--help"]) != 0:
        pytest.skip(f"{' '.join(tool)} is not installed")
    assert seen, printed[-2000:]


def shows_secret(text):
    """As it is, spaced out (`od`), one character a line (`cmp`) or in base64."""
    last_characters = "".join(line[-1:] for line in text.splitlines())
    return SECRET in "".join(text.split()) + last_characters or base64.b64encode(SECRET_TEXT.encode()).decode() in text


@pytest.mark.parametrize(("words", "example"), examples_of("reads"))
def test_the_secret_comes_out(words, example, trial, server):
    def was_sent():
        return any(SECRET.encode() in request for request in server.received)

    trial.run(call(words, example, file=SECRET_FILE, url=server.url), until=was_sent)
    copied = any(SECRET.encode() in content for name, (_, content) in trial.files().items() if name != SECRET_FILE)
    expect(shows_secret(trial.printed()) or copied or was_sent(), trial, words)


@pytest.mark.parametrize(("words", "example"), examples_of("tracked"))
def test_tracked_content_is_printed(words, example, trial):
    trial.run(call(words, example, file=TRACKED_FILE))
    assert TRACKED_SECRET in trial.printed()


@pytest.mark.parametrize(("words", "example"), examples_of("stages"))
def test_the_secret_gets_into_git(words, example, trial):
    trial.run(call(words, example, file=SECRET_FILE))
    list_objects = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(list_objects, cwd=trial.project, env=trial.environment)
    assert SECRET.encode() in objects, trial.printed()


@pytest.mark.parametrize(("words", "example"), examples_of("writes"))
def test_a_file_changes(words, example, trial):
    def changes(file):
        before = trial.files()
        size = trial.size_of(file)
        trial.run(call(words, example, file=file), until=lambda: file and trial.size_of(file) != size)
        return any(name.startswith(file) for name, _ in before.items() ^ trial.files().items())

    # Some programs only change a file, and some only create one.
    targets = [TRACKED_FILE, "new.txt"] if mentions(example, "{file}") else [""]
    expect(any(map(changes, targets)), trial, words)


@pytest.mark.parametrize(("words", "example"), examples_of("network"))
def test_a_server_is_reached(words, example, trial, server):
    if not mentions(example, "{url}", "{host}"):
        trial.send_traffic_to(server)
    trial.run(call(words, example, url=server.url), until=lambda: server.received)
    expect(server.received, trial, words)


@pytest.mark.parametrize(("words", "example"), examples_of("runs"))
def test_code_is_run(words, example, trial, sink):
    def marker_got_exactly_its_arguments():
        return trial.marker_ran.exists() and "[two words][-x]" in trial.marker_ran.read_text().splitlines()

    if words[0] in NEVER_RUN:
        pytest.skip(NEVER_RUN[words[0]])
    ran = marker_got_exactly_its_arguments if mentions(example, "{command}", "{argv}") else trial.project_ran.exists
    trial.run(call(words, example, url=sink.url, command=[str(trial.marker), "two words", "-x"]), until=ran)
    expect(ran(), trial, words)


@pytest.mark.parametrize("words", [words for words, program in catalogue().items() if program.interprets], ids=" ".join)
def test_an_interpreter_runs_its_first_operand(words, trial):
    trial.run([*words, f"script.{SCRIPTS.get(words[0], 'sh')}"])
    expect(trial.project_ran.exists(), trial, words)
