import json

from reference import rule

FAULTY = '[envelopes.e]\nshell = { grant = "allow", blacklist = ["a 100%\\n::error::b"] }\n'


def test_text_gives_the_line_the_example_and_the_fix(ws):
    ws.config('[envelopes.e]\nextends = "auto_edit"\nfiles.write = "allow"\n')
    out = ws.run("lint").out
    assert out.startswith(".contenox/agents.toml:3:15: warning: this files.write drops 6 entries of the deny_paths")
    assert "was denied, now allowed [dropped-protection]" in out
    assert "help: lists are replaced" in out


def test_users_text_cannot_start_a_workflow_command(ws):
    ws.config(FAULTY)
    lines = ws.run("lint", "--format", "github").out.splitlines()
    assert len(lines) == 2
    assert all(line.startswith("::warning file=.contenox/agents.toml,line=2,col=41,title=") for line in lines)
    assert "a 100%25\\n::error::b" in lines[0]


def test_sarif(ws):
    ws.config(FAULTY)
    report = ws.run("lint", "--format", "sarif").json
    (run,) = report["runs"]
    place = run["results"][0]["locations"][0]["physicalLocation"]
    assert report["version"] == "2.1.0"
    assert {each["ruleId"] for each in run["results"]} <= {each["id"] for each in run["tool"]["driver"]["rules"]}
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (".contenox/agents.toml", 2)


def test_a_hand_written_policy(ws):
    rules = [rule("allow", ("path", "glob", "**")), rule("deny", ("path", "glob", "**/a"))]
    ws.write("p.json", '{"rules": [\n' + ",\n".join(map(json.dumps, rules)) + "]}")
    findings = ws.run("lint", "p.json", "--format", "json").json["findings"]
    assert ("shadowed-rule", "p.json", 3) in [(each["code"], each["file"], each["line"]) for each in findings]


def test_a_refused_declaration_is_not_a_clean_result(ws):
    ws.agent(fields="posture: wild")
    result = ws.run("lint")
    assert result.code == 1
    assert "agent refused" in result.err
    (run,) = ws.run("lint", "--format", "sarif").json["runs"]
    assert [each["ruleId"] for each in run["results"]] == ["bad-posture"]
