"""A deny or approve glob that misses the same file by its absolute path."""

from collections.abc import Iterator

from contenox_render.analysis.example_paths import PROJECT_FOLDER, example_of
from contenox_render.analysis.lint.subject import Subject, typical_tool
from contenox_render.engine.calls import call_in_words
from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_flaws import glob_flaw
from contenox_render.engine.glob_syntax import parse_glob
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.policy import Call, is_wider
from contenox_render.model.text import quote
from contenox_render.model.wording import PARTICIPLES

CODE = "unanchored-path"


def check(subject: Subject) -> Iterator[Diagnostic]:
    for use in subject.uses("glob"):
        key, _, glob = use.condition
        if use.rule.action == "allow" or key != "path":
            continue
        for pattern in parse_glob(glob):
            if pattern.text.startswith(("/", "**")) or glob_flaw(glob):
                continue
            call = Call(*typical_tool(use.rule), {key: f"{PROJECT_FOLDER}/{example_of(pattern)}"})
            action = use.evaluator.decide(call).action
            if is_wider(action, use.rule.action) and not glob_matches(glob, str(call.args[key])):
                message = (
                    f"{quote(pattern.text)} misses the same file by its absolute path: "
                    f"under {use.name}, {call_in_words(call)} is {PARTICIPLES[action]}"
                )
                yield warning(CODE, use.origin, message, f"write {quote('**/' + pattern.text)}")
                break
