"""A route, in the words that `audit`, `test`, `diff` and `lint` all use."""

import shlex
from collections.abc import Callable

from contenox_render.analysis.reach.routes import Route
from contenox_render.model.text import mask_secrets
from contenox_render.targets.contenox.axes import SHELL_TOOL
from contenox_render.targets.contenox.engine.arguments import texts
from contenox_render.targets.contenox.engine.calls import call_in_words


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
