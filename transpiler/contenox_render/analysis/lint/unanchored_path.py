"""A deny or approve glob that misses the same file by its absolute path."""

from collections.abc import Iterator
from itertools import islice

from contenox_render.analysis.lint.subject import Subject, Use
from contenox_render.analysis.solver.example_paths import PROJECT_FOLDER, example_of
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.policy import Action, Call, is_wider
from contenox_render.model.text import quote
from contenox_render.model.wording import PARTICIPLES
from contenox_render.targets.contenox.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.targets.contenox.engine.calls import call_in_words
from contenox_render.targets.contenox.engine.evaluator import rule_tool
from contenox_render.targets.contenox.engine.glob import glob_matches
from contenox_render.targets.contenox.engine.glob_flaws import glob_flaw
from contenox_render.targets.contenox.engine.glob_syntax import parse_glob

CODE: Code = "unanchored-path"


def _escapes(use: Use) -> Iterator[tuple[str, Call, Action]]:
    tools = [tool for tool in (*READ_TOOLS, *WRITE_TOOLS) if use.rule.covers(*tool)] or [rule_tool(use.rule)]
    for pattern in parse_glob(use.condition.value):
        path = f"{PROJECT_FOLDER}/{example_of(pattern)}"
        if pattern.text.startswith(("/", "**")) or glob_matches(use.condition.value, path):
            continue
        for call in (Call(*tool, {"path": path}) for tool in tools):
            if is_wider(action := use.evaluator.decide(call).action, use.rule.action):
                yield pattern.text, call, action


def check(subject: Subject) -> Iterator[Diagnostic]:
    for use in subject.uses("glob"):
        key, _, glob = use.condition
        # Most globs start with **, and so have no pattern that could be escaped.
        if use.rule.action == "allow" or key != "path" or glob.startswith("**") or glob_flaw(glob):
            continue
        for pattern, call, action in islice(_escapes(use), 1):
            message = (
                f"{quote(pattern)} misses the same file by its absolute path: "
                f"under {use.name}, {call_in_words(call)} is {PARTICIPLES[action]}"
            )
            yield warning(CODE, use.origin, message, f"write {quote('**/' + pattern)}")
