"""Turn the warnings that loading a workspace gives, such as `runtime-differs`, into findings with fixes."""

from collections.abc import Iterator

from attrs import evolve

from contenox_render.edit.grants import add_denies, envelope_of
from contenox_render.emit.build import Build
from contenox_render.lint.finding import Finding, Remedy, as_remedy, place_of
from contenox_render.lint.rules.unknown_tool import hides_nothing
from contenox_render.lint.subject import Subject
from contenox_render.lint.tool_names import unknown_tool
from contenox_render.model.codes import FINDINGS
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.edit import Edit, SetValue
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.text import dotted, quote
from contenox_render.read.written import unstructure
from contenox_render.resolve.tools import ToolNames
from contenox_render.syntax.nodes import lookup, plain


def _dropped_names(build: Build) -> dict[Diagnostic, str]:
    """The name that each remark on a list of tools is about."""
    names = ToolNames(build.config.tools, build.reading)
    found: dict[Diagnostic, str] = {}
    for declaration in (each for agent in build.agents.values() if agent.remarks for each in agent.toolboxes):
        for words in filter(None, (declaration.tools, declaration.disallowed_tools)):
            for name in words.value:
                remarks: list[Diagnostic] = []
                names.resolve_all(Stated((name,), words.origin), remarks)
                found |= dict.fromkeys(remarks, name)
    return found


def _mapping(subject: Subject, name: str) -> Remedy | None:
    unknown = unknown_tool(name, "*")
    if not (unknown and unknown.meant):
        return None
    tool = ".".join(unknown.meant[0])
    return Remedy(f"map {quote(name)} to {quote(tool)}", (SetValue(subject.config_file, ("tools", name), tool),))


def _in_every_envelope(subject: Subject, build: Build) -> Iterator[Edit]:
    """The runtime gives `[policy] always_deny` to agents only, so each envelope without a parent must restate it."""
    stated, defaults = (
        config.policy.always_deny if config.policy else None for config in (build.config, build.defaults)
    )
    shipped = {rule.identity for rule in defaults.value} if defaults else set()
    own = (rule for rule in (stated.value if stated else ()) if rule.origin.source.layer == "workspace")
    rules = [unstructure(rule) for rule in own if rule.identity not in shipped]
    why = "Restated from [policy], which the runtime applies to agents only."
    for name, resolved in subject.project.build("runtime").envelopes.items():
        if rules and len(resolved.lineage) == 1 and envelope_of(build, name):
            yield from add_denies(build, ("envelopes", name), rules, why)


def _for_the_runtime(subject: Subject, build: Build, origin: Origin) -> Remedy | None:
    if origin.path[-1] == "always_deny" and not origin.is_inline_table:
        owner = origin.path[:-1]
        edits = (*add_denies(build, owner, ()), *(_in_every_envelope(subject, build) if owner == ("policy",) else ()))
        return Remedy("restate the rules that the runtime would lose", edits, is_what_was_meant=True) if edits else None
    table = lookup(build.inputs.files[-1], origin.path)
    if table and table.origin == origin and origin.is_inline_table:
        edit = SetValue(origin.source.path, origin.path, plain(table))
        return Remedy(f"write it under the header [{dotted(origin.path)}]", (edit,), is_what_was_meant=True)
    return None


def _finding(subject: Subject, build: Build, remark: Diagnostic, name: str | None) -> Finding | None:
    origin, code = remark.origin, remark.code
    assert origin, "a finding has a place"
    diagnostic = evolve(remark, severity="warning")
    if name is not None:
        is_hiding = origin.path != ("tools",)
        if is_hiding and hides_nothing(name, None):  # That is an unknown-tool.
            return None
        return Finding(diagnostic, (origin.path, name), is_hiding, _mapping(subject, name) or as_remedy(remark.fixes))
    if code == "runtime-differs":
        at_list = origin._replace(path=origin.path[:-1]) if isinstance(origin.path[-1], int) else origin
        return Finding(diagnostic, place_of(at_list), True, _for_the_runtime(subject, build, at_list))
    return Finding(diagnostic, place_of(origin), code in ("all-tools", "shadowed-file"), as_remedy(remark.fixes))


def check(subject: Subject) -> Iterator[Finding]:
    if (build := subject.build) is None:
        return
    names = _dropped_names(build)
    for remark in build.remarks:
        # A list in which nothing resolves refuses its agent, for the same cause as one name that is dropped.
        found = evolve(remark, code="tool-dropped") if remark.code == "no-tools" else remark
        if found.code in FINDINGS and (each := _finding(subject, build, found, names.get(remark))):
            yield each
