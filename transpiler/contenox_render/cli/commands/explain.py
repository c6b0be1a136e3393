"""`contenox-render explain`"""

import sys
from argparse import ArgumentParser

from contenox_render.cli.call_stream import answer_calls
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.origin import Source
from contenox_render.model.policy import Call
from contenox_render.model.text import mask_secrets, quote
from contenox_render.operations.explain import Explainer, explain
from contenox_render.report.explain import print_explanation, shadow_note
from contenox_render.targets.contenox.engine.calls import parse_tool, short_form_calls

JOB = "check"
SUMMARY = "say what happens to one call, and why"
DESCRIPTION = """
Say what happens to a call: what the policy decides and by which rule, whether the runtime asks the policy at all,
and whether the tool itself refuses. Nothing is executed.
"""
TOLERANT = True
EXAMPLES = """
  contenox-render explain default --run 'git push'
  contenox-render explain review --read .env
  contenox-render explain review github.merge_pr number=7
  contenox-render explain ./policy.json --calls calls.jsonl
"""
_SHORT_FORMS = ("run", "read", "write")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("policy", metavar="POLICY", help="an envelope's or agent's name, or a path with a / in it")
    parser.add_argument("tool", nargs="?", metavar="TOOLSET[.TOOL]")
    parser.add_argument("pairs", nargs="*", metavar="KEY=VALUE", help="an argument; a repeated key makes a list")
    parser.add_argument("--run", metavar="LINE", help="a shell command")
    parser.add_argument("--read", metavar="PATH", help="every tool that reads files")
    parser.add_argument("--write", metavar="PATH", help="every tool that writes files")
    parser.add_argument("--calls", metavar="FILE", help="JSON lines of calls, or - for stdin; prints JSON lines")


def _written_call(tool: str, pairs: list[str]) -> Call:
    if "=" in tool or "*" in tool or " " in tool:
        raise usage_error(f"{quote(mask_secrets(tool))} is not one tool", "write TOOLSET.TOOL, or --run for a command")
    values: dict[str, list[str]] = {}
    for number, pair in enumerate(pairs, 1):
        key, equals, value = pair.partition("=")
        if not key or not equals:
            raise usage_error(f"argument {number} of the call is not KEY=VALUE", "for example: path=README.md")
        values.setdefault(key, []).append(value)
    return Call(*parse_tool(tool), {key: each if len(each) > 1 else each[0] for key, each in values.items()})


def _stream(run: Invocation, written: str) -> None:
    explainer = Explainer(run.project, run.options.policy)
    if explainer.shadow:
        run.console.aside(shadow_note(explainer.shadow.label, explainer.name))
    run.console.stop_progress()
    if written == "-":
        answer_calls(sys.stdin.buffer, Source("<stdin>", "", "workspace"), explainer)
        return
    with open(run.project.path(written), "rb") as stream:
        answer_calls(stream, run.project.source(written), explainer)


def run(run: Invocation) -> int:
    options = run.options
    ways = {"run": options.run, "read": options.read, "write": options.write}
    ways |= {"calls": options.calls, "tool": options.tool}
    chosen = [(way, text) for way, text in ways.items() if text is not None]
    if len(chosen) != 1:
        help = "contenox-render explain default --run 'git push'"
        raise usage_error("give one call: TOOLSET.TOOL, --run, --read, --write or --calls", help)
    ((way, text),) = chosen
    if way == "calls":
        _stream(run, text)
    else:
        calls = short_form_calls(way, text) if way in _SHORT_FORMS else [_written_call(text, options.pairs)]
        run.present(explain(run.project, options.policy, calls), print_explanation)
    return 0
