"""`wider-than-declared`: an agent that can do more than the lists of tools in its declaration suggest."""

from collections.abc import Iterator

from contenox_render.engine.calls import call_in_words
from contenox_render.engine.evaluator import Evaluator
from contenox_render.lint.finding import Finding, Remedy, finding
from contenox_render.lint.subject import Subject
from contenox_render.lint.tool_names import OTHER_PRODUCTS_TOOLS
from contenox_render.model.axes import WRITE_TOOLS
from contenox_render.model.codes import Code
from contenox_render.model.declaration import Declaration, Words
from contenox_render.model.diagnostic import Related
from contenox_render.model.edit import ReplaceText
from contenox_render.model.policy import Call
from contenox_render.model.text import listing, quote
from contenox_render.resolve.tools import Toolbox, ToolNames

CODE: Code = "wider-than-declared"

_WRITERS = [".".join(tool) for tool in WRITE_TOOLS]
_DISALLOWED = "disallowedTools"


def _means_to_write(name: str, names: ToolNames) -> bool:
    is_other_products_writer = bool(set(OTHER_PRODUCTS_TOOLS.get(name, ())) & set(WRITE_TOOLS))
    return is_other_products_writer or names.resolve(name) in (*_WRITERS, "local_fs.*", "*")


def _seems_not_to_write(declaration: Declaration, toolbox: Toolbox, names: ToolNames) -> tuple[Words, str] | None:
    if declaration.disallowed_tools and set(_WRITERS[:2]) <= set(toolbox.hidden):
        return declaration.disallowed_tools, "this hides two of the three tools that write"
    if declaration.tools and not any(_means_to_write(name, names) for name in declaration.tools.value):
        return declaration.tools, "no tool here writes, but naming one gives its whole toolset"
    return None


def _hiding(declaration: Declaration, tools: list[str]) -> Remedy | None:
    """Only where the names can go on a line of their own, or at the end of a plain one."""
    words = declaration.disallowed_tools or declaration.tools
    span = words.origin.span(at_key=words is declaration.tools) if words else None
    if words is None or span is None or (words is declaration.tools and _DISALLOWED in declaration.frontmatter):
        return None
    source, names = words.origin.source, ", ".join(tools)
    if words is declaration.tools:
        edit = ReplaceText(source.path, (span[0], span[0]), f"{_DISALLOWED}: {names}\n")
    elif source.text[span[0]].isalpha():
        edit = ReplaceText(source.path, (span[1], span[1]), f", {names}")
    else:
        return None
    return Remedy(f"add {names} to {_DISALLOWED}", (edit,))


def _writes(
    name: str, evaluator: Evaluator, declaration: Declaration, toolbox: Toolbox, names: ToolNames
) -> Iterator[Finding]:
    if not (seeming := _seems_not_to_write(declaration, toolbox, names)):
        return
    calls = [Call(*tool, {"path": "notes.txt"}) for tool in WRITE_TOOLS if toolbox.offers(*tool)]
    if allowed := [call for call in calls if evaluator.decide(call).action == "allow"]:
        (words, why), tools = seeming, [f"{call.tools}.{call.tool}" for call in calls]
        message = f"{why}: under the policy {name}, {call_in_words(allowed[0])} is allowed"
        help = f"add `posture: read_only` to it, or add {', '.join(tools)} to {_DISALLOWED}"
        opener = declaration.posture.origin
        related = [Related(opener, "this lets it write unasked")] if opener.path else []
        yield finding(
            CODE, words.origin, message, help, at_key=True, related=related, remedy=_hiding(declaration, tools)
        )


def _listed_and_disallowed(declaration: Declaration, names: ToolNames) -> Iterator[Finding]:
    if declaration.tools and (disallowed := declaration.disallowed_tools):
        hidden = {names.resolve(name) or name for name in disallowed.value}
        if both := [name for name in declaration.tools.value if (names.resolve(name) or name) in hidden]:
            message = (
                f"{listing(map(quote, both))} is both listed and disallowed: "
                "it is hidden, yet listing it gives the agent its toolset"
            )
            cause = "both", disallowed.origin.source.path
            yield finding(
                CODE, disallowed.origin, message, "remove it from one of the two lists", at_key=True, cause=cause
            )


def check(subject: Subject) -> Iterator[Finding]:
    if (build := subject.build) is None:
        return
    names = ToolNames(build.config.tools, build.reading)
    for name, agent in build.agents.items():
        evaluator = None if name in build.inputs.hand_written_chains else subject.evaluator(name)
        for declaration, toolbox in agent.toolboxes.items() if evaluator else ():
            assert evaluator
            yield from _writes(name, evaluator, declaration, toolbox, names)
            yield from _listed_and_disallowed(declaration, names)
