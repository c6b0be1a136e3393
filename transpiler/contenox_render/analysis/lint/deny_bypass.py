"""A path that is denied to `local_fs`, yet that another tool may read unasked."""

from collections.abc import Iterator

from contenox_render.analysis.lint.subject import Subject, Use
from contenox_render.analysis.readers import shell_read
from contenox_render.analysis.solver.outcomes import before, outcomes
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, warning
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Call
from contenox_render.model.text import quote
from contenox_render.read.config import read_config
from contenox_render.targets.contenox.axes import READ_TOOLS, SHELL_TOOL
from contenox_render.targets.contenox.engine.calls import call_in_words
from contenox_render.targets.contenox.engine.glob_flaws import glob_flaw

CODE: Code = "deny-bypass"


def _bypass(subject: Subject, use: Use) -> Call | None:
    for tool in (each for each in READ_TOOLS if each[0] != "local_fs" and not use.rule.covers(*each)):
        options = outcomes(use.evaluator, tool)
        for position, (_, rule) in enumerate(options):
            if rule.action == "allow" and (
                call := subject.example(tool, (use.condition, *rule.when), list(before(options, position)))
            ):
                return call
    denied = subject.example(READ_TOOLS[0], (use.condition,), [])
    return denied and shell_read(use.evaluator, str(denied.args["path"]))


def _shipped_globs(subject: Subject) -> set[str]:
    """Restating a shipped rule, as the runtime's reading asks for, does not make its gaps the user's."""
    if subject.shipped or subject.build is None:
        return set()
    defaults, _ = read_config(subject.build.inputs.files[:1])
    lists = [each.always_deny for each in (defaults.policy, *defaults.envelopes.values()) if each]
    return {rule.when_value or "" for rules in lists if rules for rule in rules.value}


def check(subject: Subject) -> Iterator[Diagnostic]:
    found: set[Origin] = set()
    restated = _shipped_globs(subject)
    for use in subject.uses("glob"):
        key, _, glob = use.condition
        denies_reading = use.rule.action == "deny" and key == "path" and use.rule.covers(*READ_TOOLS[0])
        if not denies_reading or len(use.rule.when) > 1 or use.origin in found or glob_flaw(glob):
            continue
        if not (glob in restated and use.rule.tool == "*") and (call := _bypass(subject, use)):
            found.add(use.origin)
            if (call.tools, call.tool) == SHELL_TOOL:
                help = f"path rules do not apply to the shell: stop {use.name} running {call.args['command']} unasked"
            else:
                help = 'add the glob to files.read\'s deny_paths, or give the rule tools = "*"'
            message = f"{quote(glob)} is denied to local_fs, but under {use.name}, {call_in_words(call)} is allowed"
            yield warning(CODE, use.origin, message, help)
