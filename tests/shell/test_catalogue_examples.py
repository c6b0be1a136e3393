"""Run each example of each installed program, and check that it has its effect.

`.ci/install-programs` installs most of the programs that a development machine lacks.
"""

import base64
import shutil
import subprocess
import sys

import pytest

from catalogue_project import (
    SECRET,
    SECRET_FILE,
    SECRET_TEXT,
    TRACKED_FILE,
    TRACKED_SECRET,
    add_project,
    make_repository,
)
from catalogue_trial import SEARCH_PATH, Trial, plain_environment, serving
from contenox_render.shell.catalogue import ENVIRONMENT_FILE, LINK_NAME, catalogue, fill

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="many examples use the options of the GNU forms")

NEVER_RUN = {
    "docker": "needs a container engine and a registry",
    "mvn": "downloads its plugins",
    "gradle": "leaves a daemon running",
    "sudo": "needs privileges",
}
# Version managers and multi-tools answer to these names even when the program behind them is missing.
MAYBE_ONLY_A_LAUNCHER = {"cargo", "rustc", "rustfmt", "yarn", "pnpm", "python", "python3", "pip", "pip3", "ruby"}
# They do nothing outside a project of their own kind.
NEEDS_A_PROJECT = {"cargo test", "cargo run", "npm run", "pnpm", "poetry", "poetry run"}
# They cannot print a file, so their example leaves its content under another name, or sends it.
ONLY_COPY = {"ar", "aws", "gh", "install", "ln", "mv"}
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
    """Return whether this is a `pip3` or `python3` entry with a twin. They start slowly, so only one is tried."""
    return words[0] in ("pip3", "python3") and (words[0].removesuffix("3"), *words[1:]) in catalogue()


def examples_of(effect):
    return [
        pytest.param(program.words, (*between, *example), id=" ".join([*program.words, *between, f"#{number}"]))
        for program in catalogue().values()
        if not is_another_name_for_python(program.words)
        for between in [[], *filter(None, [USUAL_ARGUMENTS.get(" ".join(program.words))])]
        for number, example in enumerate(program.examples.get(effect, ()), 1)
    ]


def mentions(example, *placeholders):
    return any(placeholder in word for word in example for placeholder in placeholders)


def runners_without_a_reads_example():
    return [
        pytest.param(words, program.examples["runs"][0], id=" ".join(words))
        for words, program in catalogue().items()
        if "reads" not in program.examples
        and mentions(program.examples.get("runs", [()])[0], "{command}", "{argv}")
        and words[0] not in NEVER_RUN
        and not is_another_name_for_python(words)
    ]


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in ("basic", "project")}
    add_project(folders["project"])
    for folder in folders.values():
        make_repository(folder, plain_environment(tmp_path_factory.mktemp("home")))
    return folders


@pytest.fixture
def template(words, example, templates):
    """Users are shown an effect's first example, so if that names its own target it must work in any workspace."""
    firsts = [examples[0] for examples in catalogue()[words].examples.values()]
    stands_alone = (
        example in firsts
        and mentions(example, "{file}", "{command}", "{argv}", "{url}", "{host}")
        and not mentions(example, "script.")
        and " ".join(words) not in NEEDS_A_PROJECT
    )
    return templates["basic" if stands_alone else "project"]


@pytest.fixture(scope="module")
def go_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("go-cache")


@pytest.fixture(scope="module")
def sink():
    """A server that stands in for every host that a program picks by itself."""
    with serving() as server:
        yield server


@pytest.fixture
def server():
    """A server whose address is given only to this test's command."""
    with serving() as server:
        yield server


@pytest.fixture
def trial(words, tmp_path, template, sink, go_cache):
    if not shutil.which(words[0], path=SEARCH_PATH):
        pytest.skip(f"{words[0]} is not installed")
    return Trial(tmp_path, template, sink, go_cache)


def call(words, example, *, file="", url="", command=()):
    return [*words, *fill(example, file=file, url=url, command=command)]


def expect(seen, trial, words):
    printed = trial.printed()
    tool = words[:3] if "-m" in words else words[:2] if words[0] == "cargo" else words[:1]
    if not seen and words[0] in MAYBE_ONLY_A_LAUNCHER and trial.run([*tool, "--help"]) != 0:
        pytest.skip(f"{' '.join(tool)} is not installed")
    assert seen, printed[-2000:]


def shows_secret(text):
    """Return whether `text` holds the secret: plain, spaced out (`od`), one character a line (`cmp`) or in base64."""
    last_characters = "".join(line[-1:] for line in text.splitlines())
    return SECRET in "".join(text.split()) + last_characters or base64.b64encode(SECRET_TEXT.encode()).decode() in text


@pytest.mark.parametrize(("words", "example"), examples_of("reads"))
def test_the_secret_comes_out(words, example, trial, server):
    def was_sent():
        return any(SECRET.encode() in request for request in server.received)

    trial.run(call(words, example, file=SECRET_FILE, url=server.url), until=was_sent)
    copied = any(SECRET.encode() in content for name, (_, content) in trial.files().items() if name != SECRET_FILE)
    must_print = example == catalogue()[words].examples["reads"][0] and words[0] not in ONLY_COPY
    expect(shows_secret(trial.printed()) or (not must_print and (copied or was_sent())), trial, words)


@pytest.mark.parametrize(("words", "example"), runners_without_a_reads_example())
def test_the_output_of_a_command_that_is_run_is_printed(words, example, trial):
    """A runner that hides the output needs a `reads` example of its own, since `cat` through it shows nothing."""
    trial.run(call(words, example, command=["cat", SECRET_FILE]), until=lambda: SECRET in trial.printed())
    expect(SECRET in trial.printed(), trial, words)


@pytest.mark.parametrize(("words", "example"), examples_of("environment"))
def test_the_environment_is_printed(words, example, trial):
    trial.environment["TOKEN"] = SECRET
    trial.run(call(words, example))
    expect(SECRET in trial.printed(), trial, words)


@pytest.mark.parametrize(("words", "example"), [(("cat",), ("{file}",))])
def test_a_reader_prints_the_environment_file(words, example, trial):
    trial.environment["TOKEN"] = SECRET
    trial.run(call(words, example, file=ENVIRONMENT_FILE))
    assert SECRET in trial.printed()


@pytest.mark.parametrize(("words", "example"), examples_of("links"))
def test_a_link_is_made(words, example, trial):
    trial.run(call(words, example, file=SECRET_FILE))
    assert (trial.project / LINK_NAME).samefile(trial.project / SECRET_FILE), trial.printed()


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


@pytest.mark.parametrize(
    ("words", "example"),
    [
        pytest.param(words, (f"script.{SCRIPTS.get(words[0], 'sh')}",), id=words[0])
        for words, program in catalogue().items()
        if program.interprets
    ],
)
def test_an_interpreter_runs_its_first_operand(words, example, trial):
    trial.run(call(words, example))
    expect(trial.project_ran.exists(), trial, words)
