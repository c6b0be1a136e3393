"""`secret-in-rule`: what looks like a credential, in a rule or a setting."""

from collections.abc import Iterator
from typing import get_args

from contenox_render.lint.finding import Finding, finding
from contenox_render.lint.subject import Subject
from contenox_render.model.codes import Code
from contenox_render.model.credentials import holds_credential, is_credential
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Operator
from contenox_render.syntax.nodes import Node

CODE: Code = "secret-in-rule"

_SETTINGS_OF_A_DECLARATION = ("tools", "disallowedTools", "mcpServers", "remoteTools")


def _in_file(node: Node) -> Iterator[Origin]:
    """Every value, also one that a stronger file replaces: it is in the file all the same."""
    value, origin = node
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _in_file(child)
    elif isinstance(value, str) and origin.by_user:
        is_setting = "tools_policies" in origin.path[:3]
        if is_credential(str(origin.path[-1]), value) if is_setting else holds_credential(value):
            yield origin


def _in_frontmatter(value: object, origin: Origin) -> Iterator[Origin]:
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _in_frontmatter(child, origin.child(step))
    elif isinstance(value, str) and is_credential(str(origin.path[-1]), value):
        yield origin


def _places(subject: Subject) -> Iterator[Origin]:
    for file in subject.build.inputs.files[1:] if subject.build else ():
        yield from _in_file(file)
    for agent in subject.build.agents.values() if subject.build else ():
        for declaration in agent.toolboxes:
            for key in _SETTINGS_OF_A_DECLARATION:
                yield from _in_frontmatter(declaration.frontmatter.get(key), declaration.origin.child(key))
    for use in subject.uses(*get_args(Operator)):
        if use.rule.axis in ("always_deny", "always_allow", None) and is_credential(*use.condition[::2]):
            yield use.origin


def check(subject: Subject) -> Iterator[Finding]:
    for origin in _places(subject):
        message = "this holds what looks like a credential, and whoever can read the file can use it"
        yield finding(CODE, origin, message, "remove it, and revoke the credential if the file was ever shared")
