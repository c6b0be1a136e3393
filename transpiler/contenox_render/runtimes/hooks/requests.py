"""What an agent asks to do, in terms that are the same for every runtime, and the answer that it gets.

An adapter turns a runtime's event into an `Event`, the `Judge` decides its requests, and the adapter writes the reply.
"""

import os
import sys
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol, cast

from contenox_render.model.call import PERMISSIVENESS, Action, Call, Tool
from contenox_render.runtimes.by_name import RUNTIMES

Kind = Literal["read", "write", "edit", "search", "list", "run", "fetch", "connected", "other"]

JUDGED_AS: dict[Kind, Tool] = {
    "read": ("local_fs", "read_file"),
    "write": ("local_fs", "write_file"),
    "edit": ("local_fs", "edit_file"),
    "search": ("native-fs-browse", "grep"),
    "list": ("native-fs-browse", "find_files"),
    "run": ("local_shell", "local_shell"),
    "fetch": ("native-web", "web_get"),
}
"""The contenox tool whose rules decide each kind of request."""
DECISIONS = {"allow": "allow", "approve": "ask", "deny": "deny"}
"""What hooks call each action."""


class Request(NamedTuple):
    """One thing that a tool call would do."""

    kind: Kind
    target: str
    """A path, a shell line or a URL; or, for a `connected` (MCP) or any `other` tool, "toolset.tool"."""
    arguments: Mapping[str, object] = {}
    """The call's own, for the rules that look at them."""
    globs: tuple[str, ...] = ()
    """What narrows a search or a listing, as for ripgrep's `--glob`."""
    caveat: str = ""
    """A reason, known to the adapter, why the answer is at best to ask."""
    if_named: bool = False
    """Judge this tool only if a rule names it."""
    file_type: str = ""
    """What narrows a search, as for ripgrep's `--type`."""

    @property
    def tool(self) -> Tool:
        toolset, _, tool = self.target.partition(".")
        return JUDGED_AS.get(self.kind, (toolset, tool))


class Traits(NamedTuple):
    """All that the judge needs to know of a runtime."""

    name: str
    title: str
    search_skips_denied: bool
    """Its searches leave out the files that the policy denies."""
    wraps_lines: bool = False
    """It has no sandbox of its own, so the hook wraps each shell line in ours."""
    lists_ignored_files: bool = False
    """Its search by file name does not obey `.gitignore`."""
    subagent_prefix: str = ""
    """What leads the name of a subagent's envelope. Empty if its events name no subagent."""


class Event(NamedTuple):
    """One tool call. With no requests, it gets no answer."""

    runtime: Traits
    requests: tuple[Request, ...]
    cwd: str
    project: str
    """The folder that the runtime names as the project; empty if it names none."""
    subagent: str = ""
    """The name of the envelope that would also govern the subagent that makes the call."""


class Ruling(NamedTuple):
    """A decision, with its reason in words."""

    action: Action
    why: str
    place: str = ""
    """The file and line of the rule, if a rule or the default action decides."""
    rule: int | None = None
    """That rule's index in the policy."""


def strictest(*rulings: Ruling) -> Ruling:
    """Return the strictest ruling; a tie goes to the first."""
    return min(rulings, key=lambda ruling: PERMISSIVENESS[ruling.action])


class Adapter(Protocol):
    """The half of a runtime's module that answers events. It imports little, as it runs before every tool call."""

    TRAITS: Traits
    HELPER_TOOLS: tuple[str, ...]
    """Those that get no answer unless a rule names them."""

    def read_event(self, document: Mapping[str, Any], environment: Mapping[str, str]) -> Event:
        """Return the requests of one event. Raises `BadEventError`."""

    def reply(self, action: str | None, reason: str, arguments: Mapping[str, object] | None = None) -> str:
        """Return what the hook prints. `arguments` replace those of the call; with no action, that is all it says."""

    def left_out_of_searches(self, project: Any, policy: str, *, by_exec: bool) -> list[int]:
        """Return the deny rules whose files the runtime's searches skip. Needed only with `search_skips_denied`."""

    def expected_sandbox(self, project: Any, policy: str) -> Any:
        """Return plain data about the settings that turn a policy's sandbox on. Not needed with `wraps_lines`."""

    def why_sandbox_is_off(self, workspace: str, home: str, expected: Any) -> str:
        """Return why the runtime's settings may not be as expected, if so. Not needed with `wraps_lines`."""


def adapter_of(runtime: str) -> Adapter:
    """Return the adapter of one of `RUNTIMES`."""
    __import__(RUNTIMES[runtime].adapter)
    return cast("Adapter", sys.modules[RUNTIMES[runtime].adapter])


class BadEventError(Exception):
    """An event cannot be understood. The text says what is wrong, and never quotes the event."""


def text_of(arguments: Mapping[str, object], key: str, default: str | None = None) -> str:
    """Return an argument that must be text. Raises `BadEventError` if it is not, or is absent and has no default."""
    value = arguments.get(key)
    if value in (None, "") and default is not None:
        return default
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise BadEventError(f"{key} is missing, blank or not plain text")
    return value


def folder_of(values: Mapping[str, object], key: str, default: str | None = None) -> str:
    """As `text_of`, for an absolute path."""
    folder = text_of(values, key, default)
    if folder and not os.path.isabs(folder):
        raise BadEventError(f"{key} is not an absolute path")
    return folder and os.path.normpath(folder)


def listing_requests(folder: str, pattern: str, arguments: Mapping[str, object]) -> list[Request]:
    """Return the requests of a search by file name. A pattern such as `../x/*` or `/x/*` leads it to another folder."""
    fixed = min((pattern.partition(mark)[0] for mark in "*?[{"), key=len)
    lead = os.path.dirname(fixed)
    if not lead:
        return [Request("list", folder, arguments, (pattern,) if pattern else ())]
    rest = pattern[len(lead) :].lstrip("/") or "*"
    inner = Request("list", lead if lead.startswith("~/") else os.path.join(folder, lead), arguments, (rest,))
    return [Request("list", folder, arguments, (pattern,)), inner]


def request_for_call(call: Call) -> Request | None:
    """Return the request that stands for a contenox call, or None for a built-in tool that no hooked runtime has."""
    import shlex

    from contenox_render.engine.arguments import texts
    from contenox_render.engine.shell_call import is_switched_on
    from contenox_render.runtimes.contenox.tools import built_in_toolsets

    kind = next((kind for kind, tool in JUDGED_AS.items() if tool == (call.tools, call.tool)), None)
    if kind is None:
        is_built_in = call.tools in built_in_toolsets()
        return None if is_built_in else Request("connected", f"{call.tools}.{call.tool}", call.args)
    if kind == "run":
        words = [*texts(call.args.get("command", ())), *texts(call.args.get("args", ()))]
        is_line = is_switched_on(call.args.get("shell")) or "args" not in call.args
        return Request(kind, " ".join(words) if is_line else shlex.join(words))
    return Request(kind, str(call.args.get("url" if kind == "fetch" else "path", ".")), call.args)
