"""`allowlist-beats-ask`: a program in `ask_always` that runs unasked, because the allowlist is tried first."""

from collections.abc import Iterator

from contenox_render.engine.calls import call_in_words, short_form_calls
from contenox_render.engine.shell_call import Allowlist
from contenox_render.lint.finding import Finding, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.codes import Code
from contenox_render.model.text import quote

CODE: Code = "allowlist-beats-ask"


def check(subject: Subject) -> Iterator[Finding]:
    for name, evaluator in subject.policies.items():
        allowed: dict[str, tuple[str, int]] = {}
        for number, rule in evaluator.reachable(*SHELL_TOOL):
            for condition in rule.when:
                if condition.op == "command_prefix_allowlist" and rule.action == "allow":
                    allowed = {
                        words[0]: (" ".join(words), number) for words in Allowlist(condition.value).entries
                    } | allowed
                elif condition.op == "command_ask_always" and rule.action != "allow":
                    for program, origin in subject.use(name, number, condition).entries:
                        if program not in allowed:
                            continue
                        entry, allowed_by = allowed[program]
                        (call,) = short_form_calls("run", entry)
                        # Where the ask list is a shipped one, the user's line is the allowlist's.
                        at = origin if subject.concerns(origin) else evaluator.policy.rules[allowed_by].origin
                        if at and subject.concerns(at) and evaluator.decide(call).action == "allow":
                            message = (
                                f"{quote(program)} is in ask_always, but the allowlist is tried first: "
                                f"under {name}, {call_in_words(call)} is allowed unasked"
                            )
                            yield finding(
                                CODE, at, message, f"take {quote(entry)} off prefix_allowlist, or this off ask_always"
                            )
