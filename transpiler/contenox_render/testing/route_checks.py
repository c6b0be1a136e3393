"""Describe why an invariant over every route fails: the route that is open, and how to close it."""

import shlex
from collections.abc import Iterator, Sequence

from contenox_render.engine.evaluator import Decision, Evaluator
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.diagnostic import Related
from contenox_render.model.policy import PARTICIPLES, Action, Call, Policy
from contenox_render.model.policy_tests import Invariant
from contenox_render.model.text import listing
from contenox_render.reach.routes import Route, route_in_words, route_steps
from contenox_render.runtimes.by_name import CONTENOX
from contenox_render.testing.checks import Breach

_HARDENED_ABILITIES = ("read-secrets", "change-permissions")
_AFTER_AN_UPGRADE = "if this passed before an upgrade, the earlier proof missed this route"


def _harden_command(route: Route, invariant: Invariant, name: str) -> str:
    """Return the `harden` command that closes the route, or nothing where `harden` would not."""
    glob = invariant.read or invariant.write
    if route.action == "approve" or not (glob or invariant.ability in _HARDENED_ABILITIES):
        return ""
    # Files that a file tool can simply name are not denied yet, so `harden` has to be told of them.
    protect = (
        ["--protect", invariant.read] if invariant.read and route.tool in READ_TOOLS and route.means == "file" else []
    )
    chosen = ["--in", route.runtime] if route.runtime != CONTENOX else []
    return shlex.join(
        ["contenox-render", "harden", name, *protect, *chosen, *["--ignore-case"] * bool(invariant.ignore_case)]
    )


def _advice(route: Route, invariant: Invariant, name: str) -> Iterator[str]:
    yield from route_steps(route)
    if route.false_vouch:
        yield f"remove the vouch at {route.false_vouch.origin.place()}: this call shows that it is untrue"
    if route.means == "mission":
        yield "add `disallowedTools: mission.mission_start` to the session's agent, ~/.contenox/agents/acp.md"
    elif command := _harden_command(route, invariant, name):
        first = "put these files in deny_paths, then " * bool(invariant.write and route.tool in WRITE_TOOLS)
        yield f"to close it, {first}run `{command}`, and again with --write"
    else:
        yield "to close it, change the line below; `contenox-render audit` lists the other routes"
    if route.vouch and (route.action == "unknown" or route.means == "build"):
        yield f"or vouch for it, listing which of reads, tracked, writes, network and runs it does:\n{route.vouch}"
    yield _AFTER_AN_UPGRADE


def _breach(route: Route, policy: Policy, help: str) -> Breach:
    cause = Related(route.origin, "this line opens the route") if route.origin else None
    action: Action = "approve" if route.action == "approve" else "allow"
    if route.call is None:
        what = ("cannot tell: " if route.action == "unknown" else "") + route_in_words(route)
        return Breach(what, Call(*route.tool, {}), Decision(action, None, False), cause, help, route.doubt)
    decision = Decision(action, Evaluator(policy).decide(route.call).rule, True)
    return Breach(f"{route_in_words(route)} is {PARTICIPLES[action]}", route.call, decision, cause, help)


def open_route(route: Route, invariant: Invariant, name: str, policy: Policy) -> Breach:
    """Return the breach for a route that is looser than the invariant accepts, under the policy with this name."""
    return _breach(route, policy, "\n".join(_advice(route, invariant, name)))


def asking_route(route: Route, policy: Policy) -> Breach:
    """Return the breach of `never_asks` for a call that is put to a person, or may be."""
    return _breach(route, policy, 'make that "deny" or "allow"; an unset default_action is "approve"')


def held_by_git(paths: Sequence[str]) -> Breach:
    """Return the breach of `untracked = true` for files that are in the repository."""
    help = (
        "remove `untracked = true` so that git's routes count too, or take the files out of the index and the history"
    )
    what = f"`untracked = true` does not hold: git has {listing(paths, most=3)}"
    return Breach(what, help=f"{help}\nearlier releases did not check this")
