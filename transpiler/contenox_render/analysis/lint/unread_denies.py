"""The denies in Claude Code's settings that an agent from `.claude/agents/` no longer has under contenox."""

import os
import re
from collections.abc import Iterator

from contenox_render.analysis.lint.finding import Finding, finding
from contenox_render.analysis.lint.subject import Subject
from contenox_render.analysis.lint.tool_names import unknown_tool
from contenox_render.analysis.solver.example_paths import example_of
from contenox_render.model.diagnostic import Invalid
from contenox_render.model.origin import Source
from contenox_render.model.policy import Action, Call
from contenox_render.model.text import count, quote
from contenox_render.model.wording import PARTICIPLES
from contenox_render.read.braces import brace_fault
from contenox_render.targets.claude_code.settings_file import SettingsRule, read_settings
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.engine.calls import call_in_words, short_form_calls
from contenox_render.targets.contenox.engine.glob_syntax import sample_patterns
from contenox_render.targets.contenox.tool_checks import refusal


def _path(spec: str | None) -> str:
    glob = re.sub(r"^(?:~/|\./|/(?!/))|^/(?=/)", "", spec or "**")
    glob = glob + "**" if glob.endswith("/") else glob
    return "notes.txt" if brace_fault(glob) else example_of(sample_patterns(glob)[0])


def _example(rule: SettingsRule) -> Call | None:
    """A call of the runtime's that the rule would have stopped."""
    unknown = unknown_tool(rule.tool, "*") if rule.tool else None
    if not (unknown and unknown.meant):
        return None
    toolset, tool = unknown.meant[0]
    if toolset == "local_shell":
        return short_form_calls("run", re.sub(r":?\*", "", rule.spec or "").strip() or "ls")[0]
    if toolset == "native-web":
        host = (rule.spec or "example.com").removeprefix("domain:").replace("*", "www")
        return Call(toolset, "web_get", {"url": f"https://{host}/"})
    args = {} if rule.tool.startswith("mcp__") else {"path": _path(rule.spec)}
    return Call(toolset, tool.replace("*", "any_tool"), args)


def _let_through(subject: Subject, agents: list[str], call: Call) -> tuple[str, Action] | None:
    for name in agents:
        evaluator = subject.evaluator(name)
        offering = (each for each in subject.accesses(name) if each.offers((call.tools, call.tool)))
        if evaluator and any(not refusal(each, call) for each in offering):
            action = evaluator.decide(call).action
            if action != "deny":
                return name, action
    return None


def lost_denies(subject: Subject, build: Build, source: Source) -> Iterator[Finding]:
    folder = f"{os.sep}.claude{os.sep}"
    agents = [name for name, agent in build.agents.items() if folder in agent.declared.origin.source.path]
    try:
        rules = read_settings(source, subject.project.fs.read).rules
    except Invalid:  # Claude Code ignores such a file too, so nothing is lost.
        return
    calls = ((rule, call) for rule in rules if rule.list == "deny" and (call := _example(rule)))
    lost = [(rule, call, found) for rule, call in calls if (found := _let_through(subject, agents, call))]
    if lost:
        rule, call, (name, action) = lost[0]
        message = (
            f"contenox does not read this file, so imported agents lose {count(len(lost), 'deny', 'denies')} "
            f"such as {quote(rule.text)}: under {name}, {call_in_words(call)} is {PARTICIPLES[action]}"
        )
        help = "`contenox-render import` translates these rules; restate its denies in the agents' posture"
        yield finding("unread-config", rule.origin, message, help, cause=source.path)
