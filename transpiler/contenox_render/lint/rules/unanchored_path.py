"""`unanchored-path`: a deny or ask glob that does not match when the file is named by its absolute path."""

from collections.abc import Iterator
from itertools import islice

from contenox_render.engine.calls import call_in_words
from contenox_render.engine.evaluator import rule_tool
from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import parse_glob
from contenox_render.lint.finding import Finding, finding, rewriting
from contenox_render.lint.subject import Subject, Use
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.codes import Code
from contenox_render.model.policy import PARTICIPLES, Action, Call, is_wider
from contenox_render.model.text import quote
from contenox_render.reach.glob_mends import glob_fault, live_patterns, meant_glob
from contenox_render.solver.examples import PROJECT_FOLDER, example_of

CODE: Code = "unanchored-path"


def _escapes(use: Use) -> Iterator[tuple[str, Call, Action]]:
    tools = [tool for tool in (*READ_TOOLS, *WRITE_TOOLS) if use.rule.covers(*tool)] or [rule_tool(use.rule)]
    for pattern in (each for text in live_patterns(use.condition.value) for each in parse_glob(text)):
        path = f"{PROJECT_FOLDER}/{example_of(pattern)}"
        if pattern.text.startswith(("/", "**")) or glob_matches(use.condition.value, path):
            continue
        for call in (Call(*tool, {"path": path}) for tool in tools):
            if is_wider(action := use.evaluator.decide(call).action, use.rule.action):
                yield pattern.text, call, action


def check(subject: Subject) -> Iterator[Finding]:
    found = set()
    for use in subject.uses("glob"):
        key, _, glob = use.condition
        # Most globs start with **, and so have no pattern that could be escaped.
        if use.rule.action == "allow" or key != "path" or glob.startswith(("**", "/")):
            continue
        for pattern, call, action in () if use.origin in found or glob_fault(glob) else islice(_escapes(use), 1):
            found.add(use.origin)
            message = (
                f"{quote(pattern)} does not match absolute paths: "
                f"under {use.name}, {call_in_words(call)} is {PARTICIPLES[action]}"
            )
            meant = meant_glob(glob, anchor=True)
            remedy = rewriting(use.origin, meant, is_what_was_meant=True) if meant else None
            yield finding(
                CODE, use.origin, message, remedy.description if remedy else "start it with **/", remedy=remedy
            )
