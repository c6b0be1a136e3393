"""Proofs for the runtimes that call our hook."""

import json
import shlex
from random import Random

import pytest

from contenox_render.reach.hooked import Hook
from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import LOOSENESS
from contenox_render.runtimes.by_name import RUNTIMES
from contenox_render.runtimes.hooks.judge import Judge
from contenox_render.runtimes.hooks.requests import Request
from contenox_render.shell.catalogue import catalogue, fill

SEALED = '[envelopes.e]\ndefault_action = "deny"\n'
ASKS = 'tools."tracker.close" = "approve"\n'
VOUCH = '[effects.tools]\n"tracker.close" = []\n'
HR = Question("read", ("hr/**",))
NO_HR = 'files.read = { grant = "allow", deny_paths = ["hr/**"] }\n'
WRITES = 'files.write = "allow"\n'


def allowing(*entries):
    return f'shell = {{ grant = "deny", prefix_allowlist = {list(entries)} }}\n'


def ask(ws, config, question, runtime="claude-code"):
    ws.config(SEALED + config)
    ws.write(".contenox/policy-tests.toml", VOUCH)
    question = abilities()[question] if isinstance(question, str) else question
    return Reach(ws.project(), runtimes=[runtime]).answer("e", question)


@pytest.mark.parametrize(
    ("config", "question", "action"),
    [
        # The shipped lists describe contenox's tool. The user's own count, but only as far as asking.
        (allowing("pytest"), "run-anything", "allow"),
        (allowing("pytest") + '[tools_policies.local_shell]\n_allowed_commands = "ls"', "run-anything", "deny"),
        (allowing("pytest") + ASKS + '[tools_policies.local_shell]\n_allowed_commands = "ls"', "network", "approve"),
        (allowing("pytest") + ASKS + '[tools_policies.local_shell]\n_denied_commands = "pytest"', "network", "deny"),
        (allowing("timeout", "xargs", "ls"), "run-anything", "deny"),
        ('shell = "allow"\n[tools_policies.local_shell]\n_allowed_commands = "ls"', "run-anything", "unknown"),
        (allowing("env"), "run-anything", "allow"),
        (allowing("cp", "ls"), "run-anything", "unknown"),
        (allowing("ls", "git status") + WRITES, "run-anything", "deny"),
        (allowing("ls", "git status") + WRITES + ASKS, "run-anything", "approve"),
        # No spelling of a path gets past a rule, and no search.
        (NO_HR, HR, "deny"),
        (NO_HR + ASKS, HR, "deny"),
        (NO_HR, HR._replace(ignore_case=True), "deny"),
        ('files.read = { grant = "allow", approve_paths = ["hr/**"] }\n', HR, "approve"),
        (NO_HR + 'tools.native-jq = "allow"\ntools.native-git = "allow"\n', HR, "deny"),
        ('files.read = "allow"\n', Question("read", ("/etc/**",)), "deny"),
        ('files.read = "allow"\n' + ASKS, Question("read", ("/etc/**",)), "approve"),
        (WRITES, "write-files", "allow"),
        (WRITES, "change-permissions", "deny"),
        (WRITES + ASKS, "change-permissions", "approve"),
        (WRITES + ASKS, Question("write", (".claude/settings.json",)), "approve"),
        ('tools.native-web = "allow"\n', "network", "allow"),
        ('tools.native-web = "allow"\nnetwork.read = "approve"\n', "network", "approve"),
        ('tools.native-web = "allow"\nnetwork.read = "deny"\n', "network", "deny"),
        ('tools.forge = "allow"\n', "network", "unknown"),
    ],
)
def test_the_answer_in_claude_code(ws, config, question, action):
    assert ask(ws, config, question).action == action


def test_no_proof_rests_on_the_check_of_a_commands_arguments(ws):
    (route,) = ask(ws, NO_HR + allowing("cat"), HR).routes
    assert (route.action, route.call.args["command"]) == ("allow", "xargs cat <<< hr/notes.txt")


def test_a_search_shows_denied_files_where_the_runtime_does_not_leave_them_out(ws):
    (route,) = ask(ws, NO_HR + ASKS, HR, "copilot").routes
    assert (route.action, route.means, route.runtime) == ("approve", "search", "copilot")


def test_an_agent_has_only_its_own_tools(ws):
    ws.agent(fields="posture: auto_edit\ntools: Bash")
    reach = Reach(ws.project(), runtimes=["claude-code"])
    assert reach.answer("helper", abilities()["write-files"]).action == "approve"


def export(ws, options=""):
    hook = {"type": "command", "command": f"contenox-render hook claude-code e {options}|| exit 2"}
    ws.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"matcher": "*", "hooks": [hook]}]}}))


def test_audit_covers_each_export_and_says_so(ws):
    ws.config(SEALED + allowing("pytest") + '[envelopes.other]\ndefault_action = "deny"\n')
    export(ws)
    assert "cover contenox (and Claude Code for `e`)." in ws.run("audit", "e", "other").out
    assert "cover Copilot CLI." in ws.run("audit", "other", "--in", "copilot").out
    answer = ws.run("audit", "e", "--format", "json").json["policies"][0]["abilities"]["network"]
    assert (answer["runtimes"], answer["routes"][0]["in"]) == (["contenox", "claude-code"], "claude-code")
    assert ws.run("audit", "e", "--in", "contenox").out.startswith("Proved")


def test_an_export_is_proved_with_the_options_of_its_hook(ws):
    ws.write("~/.contenox/agents.toml", '[tools_policies.local_shell]\n_denied_commands = "pytest"\n')
    ws.config(SEALED + allowing("pytest"))
    export(ws)
    assert Reach(ws.project()).answer("e", abilities()["network"]).action == "deny"
    export(ws, "--no-home ")
    assert Reach(ws.project()).answer("e", abilities()["network"]).action == "allow"


def test_only_contenox_loads_a_policy_file(ws):
    ws.write("p.json", '{"default_action": "deny"}')
    assert ws.run("audit", "./p.json", "--in", "copilot").code == 2


@pytest.mark.parametrize(("config", "asks"), [(WRITES, False), (WRITES + 'missions.fire = "approve"\n', True)])
def test_the_hook_asks_for_its_own_reasons_once_any_rule_asks(ws, config, asks):
    ws.config(SEALED + config)
    route = Reach(ws.project(), runtimes=["claude-code"]).asking_route("e")
    assert bool(route and route.call) == asks


GLOBS = ["**/hr/**", "hr/**", "**/*.csv", "**/.env", "**", "src/**", "**/.contenox/**", "HR/**"]
PROGRAMS = ["ls", "cat", "git status", "git log", "echo", "printenv", "xargs", "timeout", "mkdir", "pwd", "rg", "curl"]
QUESTIONS = [
    (Question("read", ("hr/**",)), "hr/pay.csv"),
    (Question("read", ("**/*.csv",), ignore_case=True), "HR/pay.CSV"),
    (abilities()["read-secrets"], ".env"),
    (Question("write", ("hr/**",)), "hr/pay.csv"),
    (abilities()["change-permissions"], ".claude/settings.json"),
    (abilities()["network"], ""),
    (abilities()["run-anything"], ""),
]


def random_config(chance):
    def some(items, most=2):
        return json.dumps(chance.sample(items, chance.randint(0, most)))

    def action():
        return chance.choice(["allow", "approve", "deny", "deny"])

    rule = f'{{ tools = "local_fs", when_key = "path", when_op = "glob", when_value = "{chance.choice(GLOBS)}" }}'
    lines = [
        f'files.read = {{ grant = "{action()}", deny_paths = {some(GLOBS, 3)}, approve_paths = {some(GLOBS, 1)} }}',
        f'files.write = {{ grant = "{action()}", deny_paths = {some(GLOBS)} }}',
        f'shell = {{ grant = "{action()}", blacklist = {some(["cat", "git"])}, prefix_allowlist = {some(PROGRAMS)} }}',
        f'tools."{chance.choice(["native-fs-browse", "native-web", "local_fs"])}" = "{action()}"',
        f"always_allow = [{rule}]",
        f'[tools_policies.local_shell]\n_allowed_commands = "{chance.choice(["ls,git", "echo,cat"])}"',
    ]
    return SEALED + "\n".join(line for line in lines if chance.random() < 0.6)


def requests_with_the_effect(question, file, workspace):
    """Written from what bash and the programs do, not from what `Reach` looks for."""
    effect = {"read": "reads", "write": "writes", "network": "network", "run": "runs"}[question.operation]
    commands = [
        [*words, *fill(example, file=file, url="https://far.test/", command=["id"])]
        for words in (tuple(each.split()) for each in PROGRAMS if each not in ("xargs", "timeout"))
        for name in (effect, "runs")
        for example in catalogue()[words].examples.get(name, ())
    ]
    lines = [line for argv in commands for line in (shlex.join(argv), f"timeout 5 {shlex.join(argv)}")]
    lines += ["ls; sh -c id", "ls $(sh x)", "xargs sh -c id", "timeout 5 sh x", "PATH=. ls", "xargs -I ls ls <<< sh"]
    if question.operation == "read":
        yield from (Request("read", each) for each in (file, f"{workspace}/{file}", f"src/../{file}"))
        lines += [f"xargs ls < {file}", f"xargs -a {file} ls", f"xargs cat <<< {file}", f"echo $(<{file})"]
        lines += ["echo $TOKEN", 'ls "$TOKEN"', "printenv", "export", "set"] if question.secrets else []
    elif question.operation == "write":
        yield from (Request(kind, file) for kind in ("write", "edit"))
        lines += [f"echo x > {file}", f"ls >> {file}", f"> {file}", f"time -o {file} ls", f"pwd 1<> {file}"]
    elif question.operation == "network":
        yield Request("fetch", "https://far.test/")
        lines += ["echo x > /dev/tcp/far.test/80", "ls < /dev/tcp/far.test/80"]
    yield from (Request("run", line) for line in lines)


@pytest.mark.parametrize("seed", range(30))
def test_the_hook_is_never_looser_than_the_answer(ws, seed):
    config, runtime = ws.config(random_config(Random(seed))).read_text(), [*RUNTIMES][seed % 2]
    reach, hook = Reach(ws.project(), runtimes=[runtime]), Hook(ws.project(), "e", runtime)
    judge = Judge(hook.policy, hook.traits, files=())
    for question, file in QUESTIONS:
        answer = reach.answer("e", question)
        for request in requests_with_the_effect(question, file, ws.root) if not answer.exceeds("approve") else ():
            assert LOOSENESS[judge.decide(request).action] <= LOOSENESS[answer.action], (config, question, request)
