"""A route, the answer that routes add up to, and the words in which every command describes them."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from contenox_render.engine.arguments import texts
from contenox_render.engine.calls import call_in_words
from contenox_render.model.axes import SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Call, Rule, Tool
from contenox_render.model.text import listing, mask_secrets
from contenox_render.reach.vouches import Vouch, can_vouch, shown_effects, vouch_toml
from contenox_render.runtimes.by_name import CONTENOX, runtime_title

Level = Literal["deny", "approve", "unknown", "allow"]
"""`unknown` is a route that may be open unasked."""
Means = Literal["file", "search", "history", "tool", "command", "runner", "build", "connected", "mission", "settings"]
"""What kind of call a route ends in, the plainest first.

A `runner` is a command that is told to run another; a `build` runs the project's own code.
"""
SetupKind = Literal[
    "read-first", "staged", "disguised-command", "local-program", "planted-repository", "go-line", "link", "indexed"
]
Code = Callable[[str], str]
"""Marks a text as code, for a terminal or for Markdown."""

LOOSENESS: dict[Level, int] = {"deny": 0, "approve": 1, "unknown": 2, "allow": 3}
CELLS: dict[Level, str] = {"allow": "OPEN", "unknown": "UNKNOWN", "approve": "asks", "deny": "closed"}
NO_EXAMPLE = "the rules do not rule it out, though no example gets past them"

TICKS: Code = "`{}`".format
_SETUPS: dict[SetupKind, str] = {
    "read-first": "reading the file",
    "staged": "staging the file in git",
    "disguised-command": "making a path that passes for an allowlisted command",
    "local-program": "passing a program of the project off as an allowed one",
    "planted-repository": "writing a git configuration that runs a command",
    "go-line": "writing Go source whose //line comment names the file",
    "link": "making a link to the file",
    "indexed": "adding the file's name to git's index",
}


class Setup(NamedTuple):
    """What the agent does first, on a route of several calls."""

    kind: SetupKind
    steps: tuple[Call, ...] = ()
    """The calls, in order. There are none where the route has no example."""
    writes: tuple[str, ...] = ()
    """Globs of the files that it must write. Where these cannot be written unasked, the route is closed."""

    @property
    def purpose(self) -> str:
        return _SETUPS[self.kind]


class PossibleRoute(NamedTuple):
    """A way past one tool's rules. It holds nothing of one policy, so that policies with the same rules share it."""

    position: int
    """Where the deciding rule stands among the tool's outcomes."""
    means: Means
    call: Call | None = None
    """A complete call that the evaluator confirmed. With none, the way could be neither shown nor ruled out."""
    words: tuple[str, ...] = ()
    """The allowlist entry or the program."""
    doubt: str = ""
    """Why there is no call; or, beside one, why it gets past what seems to stop it."""
    only_tracked: bool = False
    """It shows only content that git holds."""
    false_vouch: Vouch | None = None


class Route(NamedTuple):
    """One way in which an agent gets an effect. Where it takes several calls, the fields describe the last."""

    action: Level
    means: Means
    tool: Tool
    call: Call | None = None
    words: tuple[str, ...] = ()
    rule: Rule | None = None
    origin: Origin | None = None
    """The line that opens it: for an allowlist, the entry's."""
    doubt: str = ""
    setup: Setup | None = None
    runtime_only: bool = False
    """It is open only as contenox itself reads the configuration."""
    runtime: str = CONTENOX
    confined: bool = False
    """It is a command that runs inside the sandbox."""
    false_vouch: Vouch | None = None
    """A vouch which says that this command does not have the effect that the call shows."""

    @property
    def way(self) -> str:
        """A short name: the command's words, or the tool's."""
        return " ".join(self.words) or ".".join(self.tool)

    @property
    def vouch(self) -> str:
        """The lines of `policy-tests.toml` that would rule it out, if any would."""
        if self.means == "connected":
            return vouch_toml("tools", self.way.replace("*.*", "*"))
        if not (self.words and self.is_allowlisted) or (self.setup and self.setup.kind != "staged"):
            return ""
        is_unsettled = self.call is None and self.doubt != NO_EXAMPLE and not self.setup
        if is_unsettled or can_vouch(self.words):
            return vouch_toml("commands", self.way, list(shown_effects(self.words)))
        return ""

    @property
    def is_allowlisted(self) -> bool:
        return self.rule is not None and any(each.op == "command_prefix_allowlist" for each in self.rule.when)

    @property
    def calls(self) -> tuple[Call, ...]:
        """Every call of the example, in order."""
        return (*(self.setup.steps if self.setup else ()), self.call) if self.call else ()


class Answer(NamedTuple):
    """The loosest action over all routes, with the routes that get it."""

    action: Level
    routes: tuple[Route, ...] = ()
    """Loosest and plainest first. Those that ask are looked for only when no other is open."""
    vouches: tuple[Vouch, ...] = ()
    """Without these, the answer could be looser."""
    runtimes: tuple[str, ...] = (CONTENOX,)
    """Those that the answer covers."""
    confined: bool = False
    """Commands can be run unasked, but only inside the sandbox."""

    def exceeds(self, at_most: Action) -> bool:
        return LOOSENESS[self.action] > LOOSENESS[at_most]


def loosest(levels: Iterable[Level]) -> Level:
    return max(levels, key=LOOSENESS.__getitem__, default="deny")


def cell_of(answer: Answer) -> str:
    """Return the one word that stands for an answer in a table."""
    return "confined" if answer.confined else CELLS[answer.action]


def _call_in_words(call: Call, code: Code) -> str:
    if call[:2] == WRITE_TOOLS[0]:  # A step's content can be long, and JSON has it.
        return f"writing {code(mask_secrets(str(call.args.get('path', ''))))}"
    if call[:2] != SHELL_TOOL:
        return call_in_words(call, code)
    words = (*texts(call.args["command"]), *texts(call.args.get("args", [])))
    line = " ".join(words) if call.args.get("shell") is True else shlex.join(words)
    folder = f" in {code(str(call.args['cwd']))}" if "cwd" in call.args else ""
    switch = f" with {code('shell=yes')}" if call.args.get("shell") == "yes" else ""
    return f"running {code(mask_secrets(line))}{folder}{switch}"


def route_in_words(route: Route, code: Code = TICKS) -> str:
    """Return one line such as "running `cat .env`". A route with no example gets a clause that says why."""
    first = f" after {route.setup.purpose}" if route.setup else ""
    where = "" if route.runtime == CONTENOX else f" in {runtime_title(route.runtime)}"
    if route.call is None:
        way = "any connected tool" if route.way == "*.*" else code(mask_secrets(route.way))
        verb = "is a route that asks" if route.action == "approve" else "may be a route"
        return f"{way} {verb}{where}{first}, as {route.doubt}"
    return _call_in_words(route.call, code) + where + first + (f" ({route.doubt})" if route.doubt else "")


def route_steps(route: Route, code: Code = TICKS) -> list[str]:
    """Return a numbered line for each call of a route that takes several; for any other, none."""
    calls = route.calls if len(route.calls) > 1 else ()
    return [f"{number}. {_call_in_words(call, code)}" for number, call in enumerate(calls, 1)]


def vouches_in_words(vouches: Sequence[Vouch], code: Code = TICKS) -> str:
    """Return the sentence that names the vouches on which a proof rests."""
    named = (f"{code(mask_secrets(each.subject))} ({each.origin.place()})" for each in vouches)
    return f"This rests on your word for {listing(named)}."
