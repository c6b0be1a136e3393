"""`deny-bypass`: a path that the user denies reading, and that another tool or a command reads without asking."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from contenox_render.edit.grants import overrides_home
from contenox_render.engine.glob_syntax import has_many_patterns, sample_patterns
from contenox_render.lint.finding import Finding, Remedy, finding, place_of
from contenox_render.lint.subject import ReadDeny, Subject, read_denies
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Related
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Policy
from contenox_render.model.text import count, listing, quote
from contenox_render.reach import subjects
from contenox_render.reach.questions import Question
from contenox_render.reach.reach import Reach
from contenox_render.reach.routes import Route, route_in_words
from contenox_render.reach.search_setting import SEARCH_TOOLSET, search_edits
from contenox_render.reach.spellings import (
    below_root,
    is_skipped,
    search_substrings,
    without_redundant,
)
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.runtimes.contenox.tool_checks import DENIED_SUBSTRINGS
from contenox_render.shell.catalogue import program_for

CODE: Code = "deny-bypass"

_SEARCH = (SEARCH_TOOLSET, "grep")
_SETTING = (SEARCH_TOOLSET, DENIED_SUBSTRINGS)
_ASKED_OF_A_KIND = 3
_SKIPPABLE, _SKIPPABLE_AT_HOME = "a search", "a search of a path that home denies"
_UNSKIPPABLE = "a search that no substring stops"


class _Cause(NamedTuple):
    name: str
    denies: dict[Origin, ReadDeny]
    routes: dict[str, Route]


def _reach(subject: Subject) -> Reach:
    project = subject.project
    without_tests = project.with_files({project.places.state(TESTS_NAME): None})
    return Reach(project if subject.effects else without_tests, runtimes=[CONTENOX])


def _one_of_each_kind(subject: Subject, name: str, denies: Sequence[ReadDeny]) -> tuple[str, ...]:
    """Pick a few globs of each kind: those that are denied in the same way are bypassed in the same way."""
    kinds: dict[object, list[str]] = {}
    for glob, _, use in denies:
        kind = use.rule.tools, use.rule.tool, glob.startswith("/"), _is_searched(subject, name, glob)
        kinds.setdefault(kind, []).append(sample_patterns(glob)[0].text if has_many_patterns(glob) else glob)
    return tuple(dict.fromkeys(glob for globs in kinds.values() for glob in globs[:_ASKED_OF_A_KIND]))


def _is_slight(route: Route) -> bool:
    """Nearly every allowlist has `git status`, which shows only the uncommitted changes of a file."""
    program = program_for(route.words)
    return program is not None and program.only_changes


def _open_routes(subject: Subject, reach: Reach, name: str, denies: Sequence[ReadDeny]) -> list[Route]:
    """The routes that read these paths unasked. If `local_fs` itself can, other lint rules report the glob."""
    whose = subjects.Subject(denies[0].use.evaluator.policy, subject.accesses(name))
    if subject.is_sandboxed(name):
        whose = reach.subjects.of(name)[0]._replace(policy=whose.policy, accesses=whose.accesses)
    question = Question("read", _one_of_each_kind(subject, name, denies))
    answer = reach.answer_for([whose], question, with_asks=False)
    shown = (route for route in answer.routes if route.action == "allow" and route.call)
    routes = (
        route for route in shown if route.means != "build" and route.tool[0] != "local_fs" and not _is_slight(route)
    )
    # A search of the top folder is an example for every glob at once.
    return sorted(routes, key=lambda route: route.means != "search")


def _in_the_workspace(subject: Subject, glob: str) -> list[str]:
    workspace = subject.project.places.workspace
    return [text for pattern in sample_patterns(glob) for text in below_root(pattern.text, workspace, workspace)]


def _is_searched(subject: Subject, name: str, glob: str) -> bool:
    texts = _in_the_workspace(subject, glob)
    skipped = (
        each.entries(SEARCH_TOOLSET, DENIED_SUBSTRINGS) for each in subject.accesses(name) if each.offers(_SEARCH)
    )
    return any(not is_skipped(text, substrings) for substrings in skipped for text in texts)


def _substrings(subject: Subject, glob: str) -> list[str] | None:
    if has_many_patterns(glob):
        return None
    found = [search_substrings(text) for text in _in_the_workspace(subject, glob)]
    return None if None in found else [part for parts in found for part in parts or ()]


def _by_cause(
    subject: Subject, name: str, route: Route, denies: Sequence[ReadDeny]
) -> Mapping[Hashable, Sequence[ReadDeny]]:
    if route.tool[0] != SEARCH_TOOLSET:
        return {place_of(route.rule.origin if route.rule else None) or "the default action": denies}
    searched: dict[Hashable, list[ReadDeny]] = {}
    for deny in denies:
        if _is_searched(subject, name, deny.glob):
            # The fix names the path in the workspace's file, which a deny in home must not reach.
            skippable = _SKIPPABLE_AT_HOME if deny.origin.source.layer == "home" else _SKIPPABLE
            searched.setdefault(skippable if _substrings(subject, deny.glob) else _UNSKIPPABLE, []).append(deny)
    return searched


def _causes(subject: Subject, denies: Mapping[Policy, Sequence[ReadDeny]]) -> dict[Hashable, _Cause]:
    reach, causes = _reach(subject), dict[Hashable, _Cause]()
    seen: set[object] = set()
    build = subject.build
    for name in (*build.envelopes, *build.enforced_names) if build else subject.policies:
        evaluator = subject.evaluator(name)
        own = denies.get(evaluator.policy) if evaluator else None
        if not own or (key := (evaluator, *(each.identity for each in subject.accesses(name)))) in seen:
            continue
        seen.add(key)
        for route in _open_routes(subject, reach, name, own):
            for opener, reached in _by_cause(subject, name, route, own).items():
                cause = causes.setdefault(opener, _Cause(name, {}, {}))
                cause.denies.update((each.origin, each) for each in reached)
                cause.routes.setdefault(route.way, route)
    return causes


def _skipping(subject: Subject, denies: Sequence[ReadDeny]) -> Remedy | None:
    if subject.build is None:
        return None
    wanted = without_redundant(part for deny in denies for part in _substrings(subject, deny.glob) or ())
    why = "A search of a folder ignores path rules, so this keeps it out of the denied paths."
    edits = tuple(search_edits(subject.build, wanted, why))
    description = (
        f"add {listing(map(quote, wanted), most=4)} to {DENIED_SUBSTRINGS} under [tools_policies.{SEARCH_TOOLSET}]"
    )
    if not edits or edits[0].path[0] == "agents":
        description += " in ~/.contenox/agents.toml" * overrides_home(subject.build, ("tools_policies", *_SETTING))
    return Remedy(description, edits, is_what_was_meant=True)


def _help(routes: Sequence[Route]) -> str:
    ways = listing((quote(route.way) for route in routes), most=6)
    if routes[0].tool[0] == SEARCH_TOOLSET:
        return f'a search of a folder ignores path rules: make it ask, with tools."{".".join(_SEARCH)}" = "approve"'
    if routes[0].setup:
        return "`contenox-render audit --read GLOB` shows the steps, and `contenox-render harden` closes this"
    if routes[0].confined:
        return f"the sandbox does not stop this: {routes[0].doubt}"
    if routes[0].is_allowlisted:
        return (
            f"path rules do not apply to the shell: take {ways} off prefix_allowlist, or run `contenox-render harden`"
        )
    if routes[0].tool == SHELL_TOOL:
        return 'path rules do not apply to the shell: give it grant = "approve"'
    return f'make {ways} ask, with "approve" under the envelope\'s tools, or run `contenox-render harden`'


def _finding(subject: Subject, opener: Hashable, cause: _Cause) -> Finding:
    denies, routes = list(cause.denies.values()), list(cause.routes.values())
    # A finding is best put where it can be silenced and fixed.
    first = next((each for each in denies if each.origin.source.layer == "workspace"), denies[0])
    more = f" and {count(len(denies) - 1, 'more denied path')}" if len(denies) > 1 else ""
    message = (
        f"{quote(first.use.condition.value)}{more} can still be read: "
        f"under {cause.name}, {route_in_words(routes[0])} is allowed"
    )
    related = [Related(route.origin, f"this allows {route.way}") for route in routes if route.origin]
    remedy = _skipping(subject, denies) if opener in (_SKIPPABLE, _SKIPPABLE_AT_HOME) else None
    help = f"a search of a folder ignores path rules: {remedy.description}" if remedy else _help(routes)
    return finding(CODE, first.origin, message, help, cause=opener, related=related, remedy=remedy)


def bypasses(subject: Subject, denies: Mapping[Policy, Sequence[ReadDeny]]) -> Iterator[Finding]:
    return (_finding(subject, opener, cause) for opener, cause in _causes(subject, denies).items())


def check(subject: Subject) -> Iterator[Finding]:
    # Most workspaces deny no path of their own, and need not load the analysis of routes.
    if denies := read_denies(subject):
        yield from bypasses(subject, denies)
