from contenox_render.cli.lint_formats import github_line, sarif_document
from contenox_render.model.codes import CODES, FINDINGS
from contenox_render.model.diagnostic import Diagnostic, Related

DEAD_GLOB = '[envelopes.e]\nfiles.read = { grant = "allow", deny_paths = ["x/*/{a,b}/**"] }\n'


def run_of(findings):
    return sarif_document(findings)["runs"][0]


def result_for(ws, text):
    ws.config(text)
    (result,) = (
        r for r in ws.run("lint", "--format", "sarif").json["runs"][0]["results"] if r["ruleId"] == "never-matches"
    )
    return result


def test_the_rules_are_the_registrys():
    assert [rule["id"] for rule in run_of([])["tool"]["driver"]["rules"]] == list(FINDINGS)
    run = run_of([Diagnostic("error", code, "Wrong.") for code in CODES])
    rules = run["tool"]["driver"]["rules"]
    for result, (code, meaning) in zip(run["results"], CODES.items(), strict=True):
        rule = rules[result["ruleIndex"]]
        texts = [rule[key]["text"] for key in ("shortDescription", "fullDescription", "help")]
        plain = [text.replace("\\", "").replace("{{", "{").replace("}}", "}") for text in texts]
        summary, advice = (text.replace("\\", "") for text in (meaning.summary, meaning.advice))
        assert (rule["id"], plain) == (code, [summary, f"{summary} {advice}", advice])
        assert len(texts[1]) <= 1024


def test_a_result_has_a_whole_region_and_doubled_braces(ws):
    result = result_for(ws, DEAD_GLOB)
    assert "{{a,b}}" in result["message"]["text"]
    region = {"startLine": 2, "startColumn": 47, "endLine": 2, "endColumn": 61}
    assert result["locations"] == [
        {"physicalLocation": {"artifactLocation": {"uri": ".contenox/agents.toml"}, "region": region}}
    ]


def test_a_fingerprint_follows_the_finding_and_not_its_line(ws):
    texts = DEAD_GLOB, "# Above.\n\n" + DEAD_GLOB, DEAD_GLOB.replace("x/", "y/")
    first, moved, other = (result_for(ws, text)["partialFingerprints"] for text in texts)
    assert first == moved != other


def test_two_findings_on_one_line_have_a_fingerprint_each():
    first, second = run_of([Diagnostic("warning", "no-effect", word) for word in "ab"])["results"]
    assert first["partialFingerprints"] != second["partialFingerprints"]


def test_a_refusal_is_an_error(ws):
    ws.write(".contenox/agents/bad.md", "Only prose.\n")
    (refusal,) = ws.project().build().refusals
    (result,) = run_of([refusal])["results"]
    assert (result["ruleId"], result["level"]) == ("no-frontmatter", "error")
    assert github_line(refusal).startswith("::error file=.contenox/agents/bad.md,line=1,col=1,title=no-frontmatter::")


def test_related_places(ws):
    ws.config(DEAD_GLOB)
    envelope = ws.project().build().config.envelopes["e"]
    related = (Related(envelope.files.read.grant.origin, "opened [here]"),)
    finding = Diagnostic("warning", "deny-bypass", "Open.", envelope.origin, related=related)
    (place,) = run_of([finding])["results"][0]["relatedLocations"]
    assert (place["id"], place["message"]["text"]) == (1, r"opened \[here\]")
    assert place["physicalLocation"]["region"]["startLine"] == 2
    assert github_line(finding).endswith("::Open.%0Aopened [here] (.contenox/agents.toml:2)")
