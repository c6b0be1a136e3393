"""`contenox-render lint`"""

from argparse import ArgumentParser

from contenox_render.analysis.lint.rules import lint
from contenox_render.analysis.lint.subject import Subject, distinct_policies
from contenox_render.cli.commands.protect import add_arguments as add_secret_arguments
from contenox_render.cli.commands.protect import declared_secrets
from contenox_render.cli.invocation import Invocation
from contenox_render.model.codes import FINDINGS
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.text import count
from contenox_render.operations.documents import diagnostic_document
from contenox_render.report.lint_formats import github_line, sarif_document
from contenox_render.report.remarks import print_remarks
from contenox_render.targets.contenox.engine.evaluator import Evaluator

JOB = "check"
SUMMARY = "find rules that do not do what they seem to"
DESCRIPTION = """
Find rules and settings that do not do what they seem to, in the workspace or in hand-written
policies.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render lint
  contenox-render lint --no-home --format github
  contenox-render lint --shipped
  contenox-render lint .contenox/hitl-policy-custom.json
"""
MORE_FORMATS = ("github", "sarif")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE.json", help="lint these policies instead of the workspace")
    parser.add_argument("--shipped", action="store_true", help="also report what the shipped defaults leave open")
    add_secret_arguments(parser)


def _files(run: Invocation) -> Subject:
    policies: dict[str, Evaluator] = {}
    faults: list[Diagnostic] = []
    for written in run.options.files:
        try:
            policies[written] = Evaluator(run.project.policy_file(written))
        except Invalid as invalid:
            faults += invalid.diagnostics
    if faults:
        raise Invalid(*faults)
    return Subject(policies)


def _workspace(run: Invocation) -> Subject:
    build = run.project.build()
    # What could not be read was not linted either, and that must not pass in silence.
    unread = [
        each for each in build.diagnostics if each.severity != "note" and each.code not in {*FINDINGS, "no-tools"}
    ]
    print_remarks(run.console, unread)
    secrets = declared_secrets(run)
    other = run.project.other_build() if secrets else None
    policies = distinct_policies(build)
    return Subject(policies, build=build, other_reading=other, secrets=secrets, shipped=run.options.shipped)


def run(run: Invocation) -> int:
    console = run.console
    subject = _files(run) if run.options.files else _workspace(run)
    console.status = f"linting {count(len(subject.policies), 'policy', 'policies')}"
    findings = lint(subject)
    if run.wants_json:
        console.json({"findings": [diagnostic_document(each, run.project.working_folder) for each in findings]})
    elif run.options.format == "sarif":
        console.json(sarif_document(findings))
    elif run.options.format == "github":
        console.lines(map(github_line, findings))
    elif findings:
        console.diagnostics(findings, as_result=True)
        console.line(
            f"{count(len(findings), 'finding')}. To accept one, put `# lint: allow CODE` on or above its line."
        )
    refused = subject.build is not None and any(each.severity == "error" for each in subject.build.diagnostics)
    return int(bool(findings) or refused)
