import jsonschema
import pytest
import tomli

TESTS = ".contenox/policy-tests.toml"
SEALED = '[envelopes.e]\ndefault_action = "deny"\n'
SEARCHABLE = SEALED + 'files.read = { grant = "allow", deny_paths = ["**/ledger/**"] }\n'


def invariant(keys, at_most="approve"):
    return f'[[invariant]]\npolicy = "e"\n{keys}\nat_most = "{at_most}"\n'


def test_the_matrix_comes_first_and_then_each_route_with_its_line(ws):
    ws.config(SEALED + 'shell = { grant = "deny", prefix_allowlist = [\n  "ls",\n  "cat",\n] }')
    lines = ws.run("audit", "e").out.split("\n")
    assert lines[0] == "An agent can read secrets without asking, under 1 of 1 policy."
    assert lines[3].split() == ["e", "OPEN", "closed", "closed", "closed", "closed"]
    assert lines[6:8] == ["read-secrets: running `cat .env`", "  under e, by .contenox/agents.toml:5"]


def test_the_fallback_gets_one_sentence_unless_it_is_named_or_changed(ws):
    ws.config(SEALED)
    out = ws.run("audit").out
    assert out.startswith("Proved for 1 policy of yours")
    assert "`default` is the policy that contenox uses when none is named" in out
    assert "harden" not in out
    assert "under default" in ws.run("audit", "e", "default").out
    ws.config(SEALED + '[envelopes.default]\ndefault_action = "deny"\n')
    assert "under default" in ws.run("audit").out


def test_many_policies_fit_a_screen(ws):
    ws.config("".join(f'[envelopes.e{n}]\nextends = "default"\n' for n in range(60)))
    assert ws.run("audit").out.count("\n") < 25


def test_a_policy_file_has_no_settings(ws):
    ws.config(SEALED + 'shell = { grant = "deny", prefix_allowlist = ["pytest"] }')
    ws.write("p.json", ws.run("render", "e", "--stdout").out)
    policies = ws.run("audit", "e", "./p.json", "--format", "json").json["policies"]
    assert [each["abilities"]["run-anything"]["action"] for each in policies] == ["deny", "allow"]


def test_a_name_stays_text_in_markdown(ws):
    ws.write("a|`b.json", '{"default_action": "deny"}')
    assert "| `` ./a\\|`b.json `` | closed |" in ws.run("audit", "./a|`b.json", "--format", "markdown").out


@pytest.mark.parametrize(
    "argv", [("--read", "~/x/**"), ("--write", "{a"), ("--run", "git *"), ("--run", "ls", "--untracked")]
)
def test_a_question_that_would_prove_nothing_is_refused(ws, argv):
    assert ws.run("audit", *argv)[:2] == (2, "")


def test_a_stored_invariant_keeps_its_exit_code_and_warns(ws):
    ws.config(SEARCHABLE)
    ws.write(TESTS, invariant('read = "**/ledger/**"'))
    result = ws.run("test")
    assert (result.code, ws.run("test", "--strict").code) == (0, 1)
    assert "native-fs-browse.grep" in result.err
    ws.write(TESTS, invariant('read = "**/ledger/**"\nroutes = "axis"'))
    assert ws.run("test", "--strict").code == 0
    ws.write(TESTS, invariant('read = "**/ledger/**"\nroutes = "all"'))
    assert ws.run("test").code == 1


def test_an_axis_invariant_can_ignore_case(ws):
    ws.config(SEARCHABLE)
    ws.write(TESTS, invariant('read = "**/ledger/**"\nroutes = "axis"\nignore_case = true'))
    assert ws.run("test").code == 1


def test_the_vouch_that_a_failure_shows_settles_it(ws):
    ws.config(SEALED + 'tools."forge.search" = "allow"')
    ws.write(TESTS, invariant('ability = "network"', "deny"))
    failed = ws.run("test")
    vouch = failed.out[failed.out.index("[effects.tools]") :].split("\n")[:2]
    ws.write(TESTS, invariant('ability = "network"', "deny") + "\n".join(vouch))
    passed = ws.run("test")
    assert (failed.code, passed.code) == (1, 0)
    assert "rests on your word for `forge.search`" in passed.out


@pytest.mark.parametrize(
    "entry",
    [
        '[[test]]\npolicy = "e"\ncall = "mission.mission_start"\nexpect = "deny"',
        invariant('call = "mission"'),
        invariant('call = "*.mission_start"'),
    ],
)
def test_no_policy_stops_a_mission_call(ws, entry):
    ws.config(SEALED + 'missions.fire = "deny"')
    ws.write(TESTS, entry)
    result = ws.run("test")
    assert (result.code, "never put to the policy" in result.out) == (1, True)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (invariant('ability = "netwrk"'), 3),
        (invariant('run = "git push:*"'), 3),
        (invariant('run = "git push"\nroutes = "axis"'), 4),
        (invariant('write = "**/a"\nuntracked = true'), 4),
        (invariant('call = "forge"\nignore_case = true'), 4),
        ('[effects.commands]\n"go test" = "runs"', 2),
        ('[effects.commands]\n"go *" = []', 2),
        ('[effects.commands]\n"go test" = []\n"go  test" = ["runs"]', 3),
        ('[effects.tools]\n"forge.get_*" = []', 2),
        ('[effects.tools]\n"native-jq.jq_query" = []', 2),
    ],
)
def test_a_bad_vouch_or_invariant_is_an_error_at_its_line(ws, text, line):
    ws.config(SEALED)
    ws.write(TESTS, text)
    for command in ("test", "audit"):
        result = ws.run(command)
        assert (result.code, result.err.startswith(f"{TESTS}:{line}:")) == (2, True), result.err


def test_the_schema_takes_what_the_reader_takes(ws):
    validator = jsonschema.Draft7Validator(ws.run("schema", "policy-tests").json)
    assert validator.is_valid(tomli.loads(invariant('run = "git push"') + '[effects.commands]\nls = ["reads"]'))
    for wrong in (invariant('routes = "some"'), '[[test]]\npolicy = "e"', '[effects.commands]\nls = ["read"]'):
        assert not validator.is_valid(tomli.loads(wrong))


def test_the_starter_passes_strictly(ws):
    ws.run("init")
    assert ws.run("test", "--strict")[::2] == (0, "")
    assert ws.run("lint").code == 0
