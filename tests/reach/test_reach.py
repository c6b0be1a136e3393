import pytest

from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach
from contenox_render.reach.spellings import search_substrings

SEALED = '[envelopes.e]\ndefault_action = "deny"\n'
NO_SEARCH = 'tools."native-fs-browse" = "deny"\n'
LEDGER = Question("read", ("**/ledger/**",))


def denying(glob):
    return f'files.read = {{ grant = "allow", deny_paths = ["{glob}"] }}\n'


def allowing(*entries):
    return f'shell = {{ grant = "deny", prefix_allowlist = {list(entries)} }}\n'


def setting(toolset, key, value):
    return f'[tools_policies.{toolset}]\n{key} = "{value}"\n'


def only_under(tool, glob):
    condition = f'when_key = "path", when_op = "glob", when_value = "{glob}"'
    return f'always_allow = [{{ tools = "local_fs", tool = "{tool}", {condition} }}]\n'


NO_LISTS = setting("local_shell", "_allowed_commands", "") + '_denied_commands = ""\n'
DENYING_PUSH = """[[envelopes.e.always_deny]]
tools = "local_shell"
when_key = "command"
when_op = "command_prefix_allowlist"
when_value = "git push"
"""


def ask(ws, config, question, name="e", **options):
    ws.config(config)
    return Reach(ws.project(), **options).answer(name, abilities()[question] if isinstance(question, str) else question)


@pytest.mark.parametrize(
    ("config", "question", "action", "way"),
    [
        (denying("**/ledger/**"), LEDGER, "allow", "native-fs-browse.grep"),
        (
            denying("**/ledger/**") + setting("native-fs-browse", "_denied_path_substrings", "dger"),
            LEDGER,
            "deny",
            None,
        ),
        # A file that is named ledger holds no "ledger/".
        (
            denying("**/ledger/**") + setting("native-fs-browse", "_denied_path_substrings", "ledger/"),
            LEDGER,
            "allow",
            "native-fs-browse.grep",
        ),
        (
            denying("**/ledger/**") + NO_SEARCH + setting("local_fs", "_allowed_dir", "hr/ledger"),
            LEDGER,
            "allow",
            "local_fs.read_file",
        ),
        (
            denying("**/ledger/**") + NO_SEARCH + setting("local_fs", "_allowed_dir", "$DATA"),
            LEDGER,
            "unknown",
            "local_fs.read_file",
        ),
        ('files.read = "allow"', Question("read", ("/etc/**",)), "deny", None),
        (
            'files.read = "allow"\n' + setting("local_fs", "_allowed_dir", "/"),
            Question("read", ("/etc/**",)),
            "allow",
            "local_fs.read_file",
        ),
        (denying("**/ledger/**") + 'tools.native-go = "allow"\n' + NO_SEARCH, LEDGER, "allow", "native-go.go_describe"),
        # The usual example, notes.txt, holds the substring.
        (
            denying("**/ledger/**") + setting("native-fs-browse", "_denied_path_substrings", ".txt"),
            LEDGER,
            "allow",
            "native-fs-browse.grep",
        ),
        (only_under("write_file", "docs/*.md"), "write-files", "allow", "local_fs.write_file"),
        (only_under("read_file", "src/**"), Question("read", ("hr/**",)), "deny", None),
        ('files.write = "allow"\n' + setting("local_fs", "_allowed_dir", "/srv/out"), "write-files", "deny", None),
        (
            'tools."native-git.git_blame" = "allow"\n' + setting("native-git", "_allowed_dir", "src"),
            Question("read", ("hr/**",)),
            "allow",
            "native-git.git_blame",
        ),
        (allowing("git status") + 'tools."native-git.git_restore" = "allow"', "run-anything", "deny", None),
        (allowing("/bin/cat"), "read-secrets", "deny", None),
        (allowing("printf", "git commit", "git add ."), "run-anything", "deny", None),
        (allowing("printf") + NO_LISTS, "run-anything", "unknown", "printf"),
        (allowing("git status", "git ls-files", "git rev-parse"), "network", "deny", None),
        (allowing("git log"), "network", "allow", "git log"),
        (allowing("git reset --hard"), "change-permissions", "allow", "git reset --hard"),
        (allowing("grep -rl"), "read-secrets", "unknown", "grep -rl"),
        (allowing("git push") + DENYING_PUSH, "network", "deny", None),
        # `ls && git push` is off the deny's list, and on the allowlist.
        (allowing("ls", "git push") + DENYING_PUSH, "network", "unknown", "git push"),
        ('tools.native-go = "allow"', "read-secrets", "deny", None),
        ('tools."native-git.git_restore" = "allow"', "change-permissions", "allow", "native-git.git_restore"),
        ('tools."native-git.git_log" = "allow"', LEDGER, "deny", None),
        ('tools.native-ssh = "allow"', "network", "deny", None),
        (
            'tools.native-ssh = "allow"\n' + setting("native-ssh", "_allowed_hosts", "ci.test"),
            "run-anything",
            "allow",
            "native-ssh.execute_remote_command",
        ),
        ('tools.webtools = "allow"', "network", "deny", None),
        (allowing("git status"), "read-secrets", "deny", None),
        (allowing("git status") + 'tools."native-git.git_add" = "approve"', "read-secrets", "approve", "git status"),
        (allowing("git status") + 'tools."native-git.git_add" = "allow"', "read-secrets", "allow", "git status"),
        (allowing("git frobnicate"), "network", "unknown", "git frobnicate"),
        (allowing("python3 tools/check.py"), "network", "allow", "python3 tools/check.py"),
        (allowing("python3 -c"), "run-anything", "allow", "python3 -c"),
        (allowing("./check.sh"), "run-anything", "deny", None),
        (
            allowing("./check.sh") + setting("local_shell", "_allowed_commands", ""),
            "run-anything",
            "allow",
            "./check.sh",
        ),
        (allowing("git log --oneline"), Question("run", words=("git", "log")), "allow", "git log --oneline"),
        ('shell = { grant = "deny", blacklist = ["cat"], prefix_allowlist = ["cat"] }', LEDGER, "deny", None),
        ('shell = { grant = "deny", substitution = "approve" }', LEDGER, "approve", "cat"),
        ('shell = "allow"\n' + setting("local_shell", "_allowed_commands", "ls,pwd"), "write-files", "deny", None),
    ],
)
def test_the_answer_and_its_plainest_route(ws, config, question, action, way):
    answer = ask(ws, SEALED + config, question)
    assert (answer.action, answer.routes[0].way if answer.routes else None) == (action, way)


def test_a_relative_deny_misses_the_absolute_path(ws):
    answer = ask(ws, SEALED + denying("hr/**") + NO_SEARCH, Question("read", ("hr/**",)))
    assert answer.routes[0].call.args["path"] == f"{ws.root}/hr/notes.txt"


def test_a_path_starts_at_a_root_above_the_workspace(ws):
    config = SEALED + 'files.write = "allow"\n' + setting("local_fs", "_allowed_dir", "..")
    assert ask(ws, config, "write-files").routes[0].call.args["path"] == f"{ws.root.name}/notes.txt"


def test_a_folder_in_another_case_gets_a_search_past_its_substring(ws):
    config = SEALED + denying("**/*.[cC][sS][vV]") + setting("native-fs-browse", "_denied_path_substrings", "ledger")
    answer = ask(ws, config, Question("read", ("ledger/*.csv",), ignore_case=True))
    assert answer.routes[0].call.args["path"] == "LEDGER"


def test_an_entry_has_the_effects_of_each_longer_command_that_is_vouched_for(ws):
    ws.write(".contenox/policy-tests.toml", '[effects.commands]\nmake = []\n"make deploy" = ["network"]')
    assert ask(ws, SEALED + allowing("make"), "network").routes[0].call.args["args"] == ["deploy"]


def test_a_vouch_does_not_say_that_git_add_stages_nothing(ws):
    ws.write(".contenox/policy-tests.toml", '[effects.commands]\n"git add" = []')
    assert ask(ws, SEALED + allowing("git add", "git show"), "read-secrets").action == "allow"


def test_of_two_agents_with_one_id_the_one_that_the_runtime_takes_counts_too(ws):
    ws.agent(fields="tools: Read", path=".contenox/agents/a.md")
    assert ask(ws, "", "write-files", "helper").action == "approve"
    ws.agent(fields="posture: auto_edit", path=".contenox/agents/z.md")
    answer = ask(ws, "", "write-files", "helper")
    assert (answer.action, answer.routes[0].runtime_only) == ("allow", True)


def test_jq_trims_a_path_after_the_policy_has_seen_it(ws):
    rule = '{ tools = "*", when_key = "path", when_op = "glob", when_value = "**/.env" }'
    answer = ask(ws, SEALED + f'always_deny = [{rule}]\ntools.native-jq = "allow"', Question("read", ("**/.env",)))
    assert answer.routes[0].call.args["path"] == " .env"


def test_an_envelope_takes_the_loosest_settings_of_any_agent(ws):
    config = SEALED + allowing("pytest") + '[agents.helper.tools_policies.local_shell]\n_allowed_commands = "pytest"\n'
    ws.agent(fields="tools: Read")
    assert ask(ws, config, "run-anything").action == "deny"
    ws.agent(fields="tools: Bash")
    assert ask(ws, config, "run-anything").action == "allow"


def test_a_refused_declaration_unsettles_only_what_rests_on_settings(ws):
    ws.agent(fields="mcpServers:\n  - s: {command: x}")
    answer = ask(ws, SEALED + allowing("pytest"), "run-anything")
    assert (answer.action, answer.routes[0].origin.source.label) == ("unknown", ".contenox/agents/helper.md")
    assert ask(ws, SEALED + allowing("ls"), "run-anything").action == "deny"


def test_a_route_that_only_the_runtime_opens_counts(ws):
    inline = '[tools_policies]\nlocal_shell = { _denied_commands = "rm" }\n'
    answer = ask(ws, SEALED + allowing("pytest") + inline, "run-anything")
    assert (answer.action, answer.routes[0].runtime_only) == ("allow", True)


def test_a_session_takes_homes_settings_and_can_start_a_mission(ws):
    config = SEALED + denying("**/ledger/**") + setting("native-fs-browse", "_denied_path_substrings", "ledger")
    assert ask(ws, config, "network", session=True).routes[0].means == "mission"
    ws.agent("acp", "disallowedTools: mission.mission_start", path="~/.contenox/agents/acp.md")
    assert [ask(ws, config, each, session=True).action for each in ("network", LEDGER)] == ["deny", "allow"]


def test_a_vouch_for_one_tool_leaves_its_toolset_unknown(ws):
    config = SEALED + 'tools.forge = "allow"'
    ws.write(".contenox/policy-tests.toml", '[effects.tools]\n"forge.search" = []')
    assert ask(ws, config, "network").action == "unknown"
    ws.write(".contenox/policy-tests.toml", '[effects.tools]\nforge = []\n"forge.push" = ["network"]')
    assert ask(ws, config, "network").routes[0].call[:2] == ("forge", "push")
    assert [vouch.subject for vouch in ask(ws, config, "write-files").vouches] == ["forge", "forge.push"]


@pytest.mark.parametrize(
    ("glob", "substrings"),
    [
        ("**/ledger/**", ("ledger",)),
        ("**/{*.pem,.env,.env.*}", (".pem", ".env")),
        ("**/*.c", None),
        ("/etc/**", ()),
        ("src/**/*.key", (".key",)),
        ("**/token*.json", ("token",)),
    ],
)
def test_the_substrings_that_keep_a_search_out(glob, substrings):
    assert search_substrings(glob) == substrings
