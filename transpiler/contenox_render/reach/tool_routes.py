"""Find the routes through tools that no path rule limits: git, Go, the web, ssh and connected tools."""

from functools import cache
from itertools import chain

from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.policy import Tool
from contenox_render.model.policy_tests import Effect
from contenox_render.reach.file_routes import file_openings
from contenox_render.reach.gate import Args, Gate
from contenox_render.reach.questions import Operation, Question
from contenox_render.reach.routes import NO_EXAMPLE, Means, PossibleRoute
from contenox_render.reach.targets import example_files
from contenox_render.reach.vouches import Vouch
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_HOSTS, ALLOWED_SCHEMES
from contenox_render.runtimes.contenox.tools import BuiltInTool, built_in_tools, known_setting
from contenox_render.solver.budget import Budget, Undecided
from contenox_render.solver.path_search import find_path

EXAMPLE_HOSTS = ("example.com", "example.org", "other.test")
_VOUCHED_EFFECTS: dict[Operation, tuple[Effect, ...]] = {
    "read": ("reads", "tracked"),
    "write": ("writes",),
    "network": ("network",),
}


@cache
def tools_for(operation: Operation, axis_only: bool) -> tuple[Tool, ...]:
    """Return the built-in tools that can do the operation."""
    beside = {"stage": ("stages",), "read": ("reads-go",), "network": ("downloads",)}
    effects = {"runs", *_VOUCHED_EFFECTS.get(operation, ()), *beside.get(operation, ())}
    tools = (tool for tool, facts in built_in_tools().items() if facts.effects & effects)
    return tuple(tool for tool in tools if not axis_only or tool in (*READ_TOOLS, *WRITE_TOOLS))


def _meeting_the_rule(example: Args, found: Args) -> Args:
    """An example with what the solver found that a rule needs, but for the arguments that give it its effect."""
    chosen = {key: value for key, value in found.items() if key not in ("path", "dir", "command")}
    # One element of a list is enough to meet a condition, and the others come along.
    lists = {key: [found[key], *value] for key, value in example.items() if isinstance(value, list) and key in found}
    return {**example, **chosen, **lists}


def any_call(gate: Gate, means: Means, examples: list[Args], only_tracked: bool = False) -> list[PossibleRoute]:
    """Return a route through a tool that has the effect whatever else its arguments say, if the rules leave one."""
    possible = list(gate.possible())
    if not possible:
        return []
    adapted = (_meeting_the_rule(example, found) for _, found in possible for example in examples)
    if passed := gate.first_to_pass(chain(examples, adapted)):
        return [PossibleRoute(passed.position, means, passed.call, only_tracked=only_tracked)]
    return [PossibleRoute(possible[0][0], means, doubt=NO_EXAMPLE, only_tracked=only_tracked)]


def _go_source(question: Question) -> str | None:
    for glob in () if question.secrets else question.globs:
        try:
            if path := find_path([glob, "**/?*.go"], [], Budget()):
                return path
        except Undecided:
            return "main.go"
    return None


def _remote(gate: Gate, question: Question, facts: BuiltInTool) -> list[PossibleRoute]:
    toolset = gate.tool[0]
    setting, hosts = known_setting(toolset, ALLOWED_HOSTS), gate.access.entries(toolset, ALLOWED_HOSTS)
    if setting and setting.kind == "only" and not hosts:
        return []
    hosts = [host.replace("*", "www") for host in hosts]
    if "url" in facts.args:
        schemes = sorted(gate.access.entries(toolset, ALLOWED_SCHEMES), key=lambda scheme: scheme != "https")
        urls = [f"{scheme}://{host}/" for host in hosts or EXAMPLE_HOSTS for scheme in schemes]
        return any_call(gate, "tool", [{"url": url, **facts.example} for url in urls])
    command = " ".join(question.words) or "id"
    found = any_call(gate, "tool", [{"host": host, "command": command, **facts.example} for host in hosts])
    doubt = "it runs anything on a listed host, which may hold these files"
    return [each._replace(call=None, doubt=doubt) for each in found] if question.globs else found


def built_in_openings(gate: Gate, question: Question) -> list[PossibleRoute]:
    """Return the routes through a built-in tool, other than the shell, that can do the operation."""
    facts = built_in_tools()[gate.tool]
    if "network" in facts.effects:
        return _remote(gate, question, facts)
    if "downloads" in facts.effects and question.operation == "network":
        found = any_call(gate, "tool", [{"dir": ".", **facts.example}])
        return [each._replace(doubt=each.doubt or "it downloads the modules that go.mod names") for each in found]
    if "reads-go" in facts.effects:
        path = _go_source(question)
        found = any_call(gate, "tool", [{"dir": path.rpartition("/")[0] or ".", **facts.example}]) if path else []
        return [each._replace(doubt=each.doubt or "it reads Go source only") for each in found]
    tracked = "tracked" in facts.effects
    if "path" in facts.args and not (tracked and "searches" in facts.effects):
        return [each._replace(only_tracked=tracked) for each in file_openings(gate, question)]
    named = [{"paths": [file]} for file in example_files(question)[:3]] if "paths" in facts.args else [{}]
    return any_call(gate, "history" if tracked else "tool", [each | facts.example for each in named], tracked)


def accepted_calls(gate: Gate) -> list[PossibleRoute]:
    """Return a call of any effect that gets through a gate other than the shell's, unless none can."""
    facts = built_in_tools().get(gate.tool)
    if facts is None:
        return any_call(gate, "connected", [{}])
    if "network" in facts.effects:
        return _remote(gate, Question("network"), facts)
    paths = [found["path"] for _, found in gate.possible() if "path" in found] if "path" in facts.args else []
    paths += ["/etc/hosts"] if gate.hook else []  # A hook asks about every path outside the workspace.
    return any_call(gate, "tool", [{"path": path, **facts.example} for path in paths] or [facts.example])


def vouched_effect(question: Question, vouch: Vouch) -> Effect | None:
    """Return the effect of a vouch that answers the question, if it lists one."""
    effects: tuple[Effect, ...] = ("runs", *_VOUCHED_EFFECTS.get(question.operation, ()))
    return next((effect for effect in effects if effect in vouch.effects), None)


def is_shown_by_any_call(question: Question, effect: Effect) -> bool:
    """Return whether any call of a tool that the user vouched for is an example of this effect.

    A vouch gives no example call, so that is so only where the agent need not choose the file.
    """
    return effect in ("runs", "network") or bool(question.but_not)


def connected_openings(gate: Gate, question: Question, vouch: Vouch | None) -> list[PossibleRoute]:
    """Return the routes through a connected tool, which may do anything unless it is vouched for."""
    effect = vouch and vouched_effect(question, vouch)
    if vouch and not effect:
        return []
    found = any_call(gate, "connected", [{}], only_tracked=effect == "tracked")
    if effect and is_shown_by_any_call(question, effect):
        return found
    doubt = f"it is vouched to have the effect {effect}" if effect else "what this tool does is not known"
    return [each._replace(call=None, doubt=doubt) for each in found]
