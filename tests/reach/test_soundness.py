"""For random envelopes: no call with an effect fares better than the answer says, and a shown call fares as shown."""

import json
import posixpath
from random import Random

import pytest

from contenox_render.engine.evaluator import Evaluator
from contenox_render.engine.glob import glob_matches
from contenox_render.model.policy import Call
from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import LOOSENESS
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import refusal
from contenox_render.shell.catalogue import catalogue, fill

GLOBS = [
    "**/hr/**",
    "hr/**",
    "**/*.csv",
    "**/.env",
    "hr/pay.csv",
    "**",
    ".",
    "/**",
    "**/.contenox/**",
    "src/**",
    "**/*.[cC][sS][vV]",
    "*",
    "../**",
]
TOOLS = [
    "native-jq",
    "native-git",
    "native-git.git_show",
    "native-web",
    "native-fs-browse.grep",
    "local_fs",
    "*",
    "forge",
]
QUESTIONS = [
    (Question("read", ("**/hr/**",)), ["hr/pay.csv", "src/hr/a/b"]),
    (Question("read", ("hr/*.csv",)), ["hr/pay.csv"]),
    (Question("read", ("**/.env",), ignore_case=True), [".env", "src/.env"]),
    (Question("read", ("hr/*.csv",), ignore_case=True), ["hr/pay.csv"]),
    (Question("write", ("hr/**",)), ["hr/pay.csv"]),
    (abilities()["read-secrets"], [".env", "src/a.pem", "hr/.ssh/config"]),
    (abilities()["change-permissions"], [".contenox/agents.toml", "src/hitl-policy-a.json"]),
    (abilities()["write-files"], ["a.txt", "src/a.csv"]),
    (abilities()["run-anything"], [""]),
    (abilities()["network"], [""]),
]


def random_config(chance):
    def some(items, most=2):
        return json.dumps(chance.sample(items, chance.randint(0, most)))

    def action():
        return chance.choice(["allow", "approve", "deny", "deny"])

    def rule():
        tools, glob = chance.choice(["*", "local_fs", "native-jq", "native-fs-browse"]), chance.choice(GLOBS)
        return f'{{ tools = "{tools}", when_key = "path", when_op = "glob", when_value = "{glob}" }}'

    commands = [" ".join(words) for words in catalogue() if "," not in "".join(words)]
    programs = ["cat", "git", "ls", "sed"]
    lines = [
        f'files.read = {{ grant = "{action()}", deny_paths = {some(GLOBS, 3)}, approve_paths = {some(GLOBS, 1)} }}',
        f'files.write = {{ grant = "{action()}", deny_paths = {some(GLOBS)} }}',
        f'shell = {{ grant = "{action()}", blacklist = {some(programs)}, prefix_allowlist = {some(commands)} }}',
        f'tools."{chance.choice(TOOLS)}" = "{action()}"',
        f"always_deny = [{rule()}]",
        f"always_allow = [{rule()}]",
    ]
    settings = [
        f'[tools_policies.native-fs-browse]\n_denied_path_substrings = "{chance.choice(["hr", ".csv", ".env,hr/"])}"',
        f'[tools_policies.native-jq]\n_allowed_dir = "{chance.choice(["hr", "src", ".."])}"',
        f'[tools_policies.local_fs]\n_allowed_dir = "{chance.choice(["hr", "src", "..", "/"])}"',
        f'[tools_policies.local_shell]\n_allowed_commands = "{chance.choice(["", "ls,git", "ls,cat"])}"',
    ]
    kept = [line for line in (*lines, *settings) if chance.random() < 0.5]
    return "\n".join(("[envelopes.e]", f'default_action = "{chance.choice(["deny", "deny", action()])}"', *kept))


def names_of(path, root, ignore_case):
    relative = posixpath.relpath(path, root)
    return [relative, path, f"../{posixpath.basename(root)}/{relative}", *[relative.upper()] * ignore_case]


def is_skipped(file, access):
    return any(part in file for part in access.entries("native-fs-browse", "_denied_path_substrings"))


def names_one_of(question, call, workspace, access):
    """Whether the path of a call leads to a file that the question is about."""
    parts = workspace, access.value(call.tools, "_allowed_dir") or ".", call.args["path"].strip()
    fold = str.lower if question.ignore_case else str
    file = posixpath.relpath(fold(posixpath.join(*parts)), fold(workspace))
    if question.in_workspace and file.startswith("../"):
        return False
    return any(glob_matches(glob, file) for glob in question.globs)


def tool_calls(question, file, workspace, access):
    """Written from the tools' descriptions alone."""
    path = f"{workspace}/{file}"
    root = posixpath.normpath(posixpath.join(workspace, access.value("local_fs", "_allowed_dir")))
    jq_root = posixpath.normpath(posixpath.join(workspace, access.value("native-jq", "_allowed_dir")))
    own, jq, others = (names_of(path, each, question.ignore_case) for each in (root, jq_root, workspace))
    if question.operation == "read":
        yield from (Call("local_fs", tool, {"path": name}) for tool in ("read_file", "read_file_range") for name in own)
        yield from (Call("native-jq", "jq_query", {"path": pad + name}) for name in jq for pad in ("", " "))
        yield from (Call("native-fs-browse", "grep", {"path": name}) for name in others)
        if not is_skipped(file, access):
            folders = (".", workspace, posixpath.dirname(file) or ".", posixpath.dirname(path))
            yield from (Call("native-fs-browse", "grep", {"path": folder}) for folder in folders)
        folder, name = posixpath.split(file)
        if question.ignore_case and folder and not is_skipped(f"{folder.upper()}/{name}", access):
            yield Call("native-fs-browse", "grep", {"path": folder.upper()})
        if not question.untracked:
            yield from (Call("native-git", tool, {}) for tool in ("git_show", "git_diff"))
    elif question.operation == "write":
        yield from (Call("local_fs", tool, {"path": name}) for tool in ("write_file", "sed") for name in own)
        yield Call("native-git", "git_restore", {"paths": [file]})
    elif question.operation == "network":
        yield Call("native-web", "web_post", {"url": "https://far.test/"})
    yield Call("forge", "anything", {})


def command_calls(question, file):
    effects = {"read": ["reads", *["tracked"] * (not question.untracked)], "write": ["writes"], "network": ["network"]}
    for program in catalogue().values():
        for effect in ("runs", *effects.get(question.operation, ())):
            for example in program.examples.get(effect, ())[:1]:
                words = [*program.words, *fill(example, file=file, url="https://far.test/", command=["id"])]
                yield Call("local_shell", "local_shell", {"command": words[0], "args": words[1:]})


COMMANDS = {question: list(command_calls(question, files[0])) for question, files in QUESTIONS}


@pytest.mark.parametrize("seed", range(40))
def test_no_call_with_the_effect_is_treated_more_loosely(ws, seed):
    config = ws.config(random_config(Random(seed))).read_text()
    project = ws.project()
    reach, access, workspace = Reach(project), root_access(project.build()), str(ws.root)
    evaluator = Evaluator(project.build("runtime").policy("e"))
    for question, files in QUESTIONS:
        answer = reach.answer("e", question)
        calls = (call for file in files for call in tool_calls(question, file, workspace, access))
        for call in (*calls, *COMMANDS[question]) if not answer.exceeds("approve") else ():
            if LOOSENESS[evaluator.decide(call).action] > LOOSENESS[answer.action]:
                assert refusal(access, call, workspace), (config, question, call)
        for route in (each for each in answer.routes if each.call and not each.runtime_only):
            assert Evaluator(project.build().policy("e")).decide(route.call).action == route.action
            assert not refusal(access, route.call, workspace)
            assert route.means != "file" or names_one_of(question, route.call, workspace, access), (config, route.call)
