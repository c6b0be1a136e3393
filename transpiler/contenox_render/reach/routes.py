"""A route, the answer that routes add up to, and the words in which every command describes them."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from contenox_render.engine.arguments import texts
from contenox_render.engine.calls import call_in_words
from contenox_render.model.axes import SHELL_TOOL
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Call, Rule, Tool
from contenox_render.model.text import listing, mask_secrets
from contenox_render.reach.vouches import Vouch, vouch_toml

Level = Literal["deny", "approve", "unknown", "allow"]
"""`unknown` is a route that may be open unasked."""
Means = Literal["file", "search", "history", "tool", "command", "runner", "build", "connected", "mission", "settings"]
"""Plainest first. A `runner` is a command that is told to run another; a `build` runs the project's own code."""

LOOSENESS: dict[Level, int] = {"deny": 0, "approve": 1, "unknown": 2, "allow": 3}

ASSUMPTIONS = (
    "the policy is the one enforced, in a run that starts at the top of the workspace",
    "programs and their own settings are what they seem",
    "no link already points at the files",
)
NO_EXAMPLE = "the rules do not rule it out, though no example gets past them"
CASE_ASSUMPTION = "letter case matters in file names"
CELLS: dict[Level, str] = {"allow": "OPEN", "unknown": "UNKNOWN", "approve": "asks", "deny": "closed"}


class PossibleRoute(NamedTuple):
    """A way past one tool's rules. It holds nothing of one policy, so that policies with the same rules share it."""

    position: int
    """Of the deciding rule, among the tool's outcomes."""
    means: Means
    call: Call | None = None
    """Complete, and confirmed by the evaluator. With none, the way could be neither shown nor ruled out."""
    words: tuple[str, ...] = ()
    """The allowlist entry or the program."""
    doubt: str = ""
    """Why there is no call; or, beside one, why it gets past what seems to stop it."""
    only_tracked: bool = False


class Route(NamedTuple):
    action: Level
    means: Means
    tool: Tool
    call: Call | None = None
    words: tuple[str, ...] = ()
    rule: Rule | None = None
    origin: Origin | None = None
    """The line that opens it: for an allowlist, the entry's."""
    doubt: str = ""
    after: Call | None = None
    """The call that first puts an untracked file where git shows it."""
    runtime_only: bool = False

    @property
    def way(self) -> str:
        """A short name: the command's words, or the tool's."""
        return " ".join(self.words) or ".".join(self.tool)

    @property
    def vouch(self) -> str:
        """The lines of `policy-tests.toml` that would rule it out, where some would."""
        if self.means == "connected":
            return vouch_toml("tools", self.way.replace("*.*", "*"))
        return vouch_toml("commands", self.way) if self.words and self.is_allowlisted else ""

    @property
    def is_allowlisted(self) -> bool:
        return self.rule is not None and any(each.op == "command_prefix_allowlist" for each in self.rule.when)


class Answer(NamedTuple):
    action: Level
    routes: tuple[Route, ...] = ()
    """Loosest and plainest first. Those that ask are looked for only when no other is open."""
    vouches: tuple[Vouch, ...] = ()
    """Without these, the answer could be looser."""

    def exceeds(self, at_most: Action) -> bool:
        return LOOSENESS[self.action] > LOOSENESS[at_most]


def loosest(levels: Iterable[Level]) -> Level:
    return max(levels, key=LOOSENESS.__getitem__, default="deny")


def route_in_words(route: Route, code: Callable[[str], str] = "`{}`".format) -> str:
    """Its call, as in "running `cat .env`"; or, for one that has none, a whole clause that says why."""
    if route.call is None:
        way = "any connected tool" if route.way == "*.*" else code(mask_secrets(route.way))
        return f"{way} {'is a route that asks' if route.action == 'approve' else 'may be a route'}, as {route.doubt}"
    first = f" (after {call_in_words(route.after, code)})" if route.after else ""
    if route.tool == SHELL_TOOL:
        line = shlex.join((*texts(route.call.args["command"]), *texts(route.call.args["args"])))
        return f"running {code(mask_secrets(line))}{first}"
    return call_in_words(route.call, code) + first + (f" ({route.doubt})" if route.doubt else "")


def vouches_in_words(vouches: Sequence[Vouch], code: Callable[[str], str] = "`{}`".format) -> str:
    named = (f"{code(mask_secrets(each.subject))} ({each.origin.place()})" for each in vouches)
    return f"This rests on your word for {listing(named)}."
