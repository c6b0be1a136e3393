"""Read one declaration's fields, in the Claude Code or the Antigravity format.

`mcpServers` and `remoteTools` may hold credentials, so no message quotes a line or value of theirs.
"""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from attrs import evolve

from contenox_render.model.codes import Code
from contenox_render.model.config import POSTURES
from contenox_render.model.declaration import Declaration, Dialect, Words
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, note, warning
from contenox_render.model.edit import respelt
from contenox_render.model.origin import Origin, Stated
from contenox_render.model.text import asking_if, dotted, listing, mask_secrets, nearest, quote
from contenox_render.syntax.frontmatter import Markdown, no_frontmatter
from contenox_render.syntax.nodes import kind_of

_CREDENTIAL_KEYS = ("authToken", "token", "password", "secret")


def _fault(origin: Origin, complaint: str, help: str) -> Diagnostic:
    message = f"{dotted(origin.path)} {complaint}"
    return Diagnostic("error", "bad-server", message, origin, help, at_key=True, quote_line=False)


def _has_text(entry: dict[str, object], *keys: str) -> bool:
    return any(isinstance(value := entry.get(key), str) and value.strip() for key in keys)


def _credential_faults(entry: dict[str, object], origin: Origin) -> Iterator[Diagnostic]:
    for key in _CREDENTIAL_KEYS:
        if entry.get(key) not in (None, ""):
            help = "keep it in an environment variable, and name that:\nauthEnvKey: MY_SERVER_TOKEN"
            yield _fault(origin.child(key), "is a credential written into the file", help)


def _server_faults(entry: dict[str, object], origin: Origin) -> Iterator[Diagnostic]:
    key = "transport" if entry.get("transport") else "type"
    transport = str(entry.get(key) or ("stdio" if _has_text(entry, "command") else "http")).strip().lower()
    if transport not in ("stdio", "http", "sse"):
        yield _fault(origin.child(key), "is not a transport", "write stdio, http or sse")
    elif transport == "stdio" and not _has_text(entry, "command"):
        yield _fault(origin, "is a stdio server with no command", "add a line:\ncommand: my-server")
    elif transport != "stdio" and not _has_text(entry, "url"):
        yield _fault(origin, "has no url", "add a line, or give a command for a local server:\nurl: https://...")


def _service_faults(entry: dict[str, object], origin: Origin) -> Iterator[Diagnostic]:
    if not _has_text(entry, "url", "endpointUrl"):
        yield _fault(origin, "has no url", "add a line:\nurl: https://...")


def brought_names(value: object, origin: Origin) -> tuple[str, ...]:
    """Check a mapping of servers or services, and return their sorted names. Raises `Invalid`."""
    if value is None:
        return ()
    is_server = origin.path[0] == "mcpServers"
    example = f"{origin.path[0]}:\n  my-api:\n    url: https://..."
    if not isinstance(value, dict):
        expected = "a list of names or a mapping of servers" if is_server else "a mapping of services"
        raise Invalid(_fault(origin, f"must be {expected}", f"for example:\n{example}"))
    faults: list[Diagnostic] = []
    for name, entry in value.items():
        at = origin.child(name)
        if not name.strip() or not isinstance(entry, dict):
            faults.append(_fault(at, "must be a mapping with a name", f"for example:\n{example}"))
            continue
        faults += _credential_faults(entry, at)
        faults += _server_faults(entry, at) if is_server else _service_faults(entry, at)
    if faults:
        raise Invalid(*faults)
    return tuple(sorted(value))


def granted_names(names: list[object], origin: Origin) -> tuple[str, ...]:
    """Check a list of servers' names, and return them. Raises `Invalid`."""
    for index, name in enumerate(names):
        if not isinstance(name, str) or not name.strip():
            help = "a list grants servers by name; to bring a server, make mcpServers a mapping (drop the dashes)"
            raise Invalid(_fault(origin.child(index), "must be a server's name", help))
    return tuple(str(name).strip() for name in names)


T = TypeVar("T")

MAX_NAME_BYTES = 200

_UNSAFE_IN_A_NAME = re.compile(r"[/\\\x00-\x1f\x7f-\x9f]+")
_COMMON_FIELDS = ("name", "description", "tools", "permissionMode", "model")
FIELDS: dict[Dialect, tuple[str, ...]] = {
    "claude-code": (*_COMMON_FIELDS, "disallowedTools", "posture", "effort", "maxTurns", "mcpServers", "remoteTools"),
    "antigravity": (*_COMMON_FIELDS, "mainAgent", "subagent"),
}
_FORMAT_NAMES: dict[Dialect, str] = {"claude-code": "Claude Code", "antigravity": "Antigravity"}
_TELLTALES: dict[Dialect, tuple[str, ...]] = {
    "antigravity": ("mainAgent", "commandExecutionPolicy"),
    "claude-code": ("disallowedTools", "isolation", "skills", "memory", "color", "maxTurns"),
}
_COMMON_MODES = {"default": "ask_always", "manual": "ask_always", "acceptEdits": "auto_edit"}
MODES: dict[Dialect, dict[str, str]] = {
    "claude-code": _COMMON_MODES | {"auto": "auto_edit", "plan": "read_only", "dontAsk": "read_only"},
    "antigravity": _COMMON_MODES | {"readOnly": "read_only"},
}
_WHY_NOT_CARRIED = {
    "color": "it only affects how another tool shows the agent",
    "hooks": "contenox runs no hooks, so whatever they guard is unguarded",
    "memory": "contenox keeps no memory for an agent",
    "isolation": "contenox does not give an agent its own work tree",
    "background": "contenox decides how a mission runs",
    "skills": "put skills in .contenox/skills/ and write {{skills}} in the prompt",
    "commandExecutionPolicy": "the agent's envelope decides which commands run",
    "default": "only a tree's agent.md with branches has a default",
}
_MEANT_AS_TOOLS = ("allowedtools", "allowedtool", "allowtools", "tools", "tool")


def detect_dialect(markdown: Markdown) -> Dialect:
    """Tell a Claude Code declaration from an Antigravity one, in the folder that both use."""
    if markdown.fields is None:
        raise no_frontmatter(markdown)
    signs = {dialect: [key for key in keys if key in markdown.fields] for dialect, keys in _TELLTALES.items()}
    found = [dialect for dialect, keys in signs.items() if keys]
    if len(found) == 1:
        return found[0]
    if found:
        first, second = (signs[dialect][0] for dialect in found)
        message = f"cannot tell the format: {first} is Antigravity's, and {second} is Claude Code's"
        raise Invalid(error("unknown-format", markdown.origin.child(second), message, "remove one", at_key=True))
    message = "cannot tell whether this is an Antigravity or a Claude Code declaration"
    help = "move it to .contenox/agents/, or mark it as Antigravity's by adding:\nmainAgent: false"
    raise Invalid(error("unknown-format", markdown.origin.child("name"), message, help, at_key=True))


class _Fields:
    """Reads the fields that a format knows. Faults are collected, so that a refusal gives them all."""

    def __init__(self, markdown: Markdown, known: tuple[str, ...], dialect: Dialect) -> None:
        self.origin, self.dialect = markdown.origin, dialect
        self.values: dict[str, Any] = {key: value for key, value in (markdown.fields or {}).items() if key in known}
        self.faults: list[Diagnostic] = []
        self.remarks: list[Diagnostic] = []

    def refuse(self, code: Code, key: str, message: str, help: str, guess: str | None = None) -> None:
        origin = self.origin.child(key)
        self.faults.append(evolve(error(code, origin, message, help), fixes=respelt(origin, guess)))

    def attempt(self, read: Callable[[Any, Any], tuple[str, ...]], key: str) -> tuple[str, ...]:
        if key not in self.values:
            return ()
        try:
            return read(self.values[key], self.origin.child(key))
        except Invalid as invalid:
            self.faults += invalid.diagnostics
            return ()

    def written(self, key: str) -> str:
        """A value's own text, if it starts on its key's line."""
        at = self.origin.child(key)
        key_at, value_at = at.position(at_key=True), at.position()
        if not (key_at and value_at) or key_at.line != value_at.line:
            return "..."
        return mask_secrets(at.source.lines[value_at.line - 1][value_at.column - 1 :].partition(" #")[0].rstrip())

    def required(self, key: str, example: str) -> str:
        value = self.values.get(key)
        if isinstance(value, str) and value.strip():
            return value.strip()
        if key not in self.values:
            help = f"add a line to the frontmatter:\n{key}: {example}"
            self.faults.append(
                Diagnostic("error", "missing-field", f"{key} is missing", self.origin, help, span=(0, 3))
            )
        elif value is None or isinstance(value, str):
            self.refuse("missing-field", key, f"{key} is blank", f"write:\n{key}: {example}")
        else:
            help = f"put it in quotes:\n{key}: {quote(self.written(key))}"
            self.refuse("missing-field", key, f"{key} must be text, but YAML reads it as {kind_of(value)}", help)
        return ""

    def name(self) -> str:
        name = self.required("name", "my-agent")
        if _UNSAFE_IN_A_NAME.search(name):
            safe = _UNSAFE_IN_A_NAME.sub("-", name).strip(".-")
            help = f"a name becomes part of a file name; write:\nname: {quote(safe)}"
            self.refuse("bad-name", "name", f"{quote(name)} holds a path separator or a control character", help)
        elif len(name.encode()) > MAX_NAME_BYTES:
            message = f"the name is longer than {MAX_NAME_BYTES} bytes"
            self.refuse("bad-name", "name", message, "shorten it: it becomes part of a file name")
        return name

    def optional(self, key: str, kind: type[T]) -> Stated[T] | None:
        value = self.values.get(key)
        if value is None:
            return None
        if isinstance(value, float) and kind is int and math.isfinite(value):
            value = int(value)
        if isinstance(value, str):
            value = value.strip() or None
        if type(value) is kind:
            return Stated(value, self.origin.child(key))
        if value is not None:
            message = f"{key} is ignored: it must be {kind_of(kind())}, but is {kind_of(value)}"
            help = {str: "put it in quotes", int: "write digits, without quotes", bool: "write true or false"}[kind]
            self.remarks.append(warning("ignored-field", self.origin.child(key), message, help))
        return None

    def words(self, key: str) -> Words | None:
        value = self.values.get(key)
        if value is None:
            return None
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list) or not {list, dict}.isdisjoint(map(type, items)):
            message = f"{key} must be a list of names, or one comma-separated string"
            self.refuse("bad-tools", key, message, f"for example:\n{key}: Read, Edit")
            return None
        names = [str(item).strip() for item in items if item is not None]
        return Stated(tuple(filter(None, names)), self.origin.child(key))

    def posture(self) -> Stated[str]:
        from_mode, written = self.posture_from_mode(), self.values.get("posture")
        if written is None:
            return from_mode
        word = str(written).strip().lower() if isinstance(written, str) else kind_of(written)
        if word not in POSTURES:
            guess = nearest(word, POSTURES)
            help = f"{asking_if(guess)}write {listing(POSTURES, 'or')}"
            self.refuse(
                "bad-posture",
                "posture",
                f"{quote(word)} is not a posture (the envelope that an agent starts from)",
                help,
                guess,
            )
        return Stated(word, self.origin.child("posture"))

    def posture_from_mode(self) -> Stated[str]:
        mode, modes = self.optional("permissionMode", str), MODES[self.dialect]
        if mode is None:
            return Stated("ask_always", self.origin)
        decides = self.values.get("posture") is None
        if mode.value == "bypassPermissions":
            message = "bypassPermissions is refused: no agent may run everything without asking"
            self.refuse("bypass", "permissionMode", message, "the closest is:\npermissionMode: acceptEdits")
        elif mode.value not in modes and decides:
            message = f"{quote(mode.value)} is not a permission mode, so the agent asks before each write or command"
            guess = nearest(mode.value, modes)
            help = f"{asking_if(guess)}write {listing(modes, 'or')}"
            unknown = warning("unknown-mode", mode.origin, message, help)
            self.remarks.append(evolve(unknown, fixes=respelt(mode.origin, guess)))
        elif mode.value in ("plan", "dontAsk") and decides:
            message = f"permissionMode {mode.value} does not exist in contenox, so the agent runs as read_only"
            self.remarks.append(note("not-carried", mode.origin, message))
        return Stated(modes.get(mode.value, "ask_always"), mode.origin)


def is_meant_as_tools(key: str) -> bool:
    """Return whether an unknown key, such as `allowedTools`, was probably meant to be `tools`."""
    return re.sub(r"[-_ ]", "", key).lower() in _MEANT_AS_TOOLS


def _not_carried(markdown: Markdown, key: str, dialect: Dialect) -> Diagnostic:
    origin = markdown.origin.child(key)
    written = markdown.fields or {}
    gets_all_tools = written.get("tools") is None
    if gets_all_tools and is_meant_as_tools(key):
        message = f"{quote(key)} is not read, so the agent gets every tool"
        misnamed = note("all-tools", origin, message, "rename the key to tools", at_key=True)
        return evolve(misnamed, fixes=respelt(origin, None if "tools" in written else "tools", at_key=True))
    guess = None
    if key in _WHY_NOT_CARRIED:
        reason = _WHY_NOT_CARRIED[key]
    elif any(key in fields for fields in FIELDS.values()):
        reason = f"the {_FORMAT_NAMES[dialect]} format does not have it"
    else:
        guess = nearest(key, FIELDS[dialect])
        reason = f"contenox has no such field; {asking_if(guess)}".rstrip("; ")
    left_out = note("not-carried", origin, f"{quote(key)} is not used: {reason}", at_key=True)
    # Renaming it to a key that is there already would make the file invalid.
    return evolve(left_out, fixes=respelt(origin, None if guess in written else guess, at_key=True))


def read_declaration(
    markdown: Markdown, dialect: Dialect, is_router: bool = False
) -> tuple[Declaration, list[Diagnostic]]:
    """Return a declaration with its warnings and notes. Raises `Invalid` for one that is refused."""
    if markdown.fields is None:
        raise no_frontmatter(markdown)
    known = (*FIELDS[dialect], "default") if is_router else FIELDS[dialect]
    fields = _Fields(markdown, known, dialect)
    main_agent, subagent = fields.optional("mainAgent", bool), fields.optional("subagent", bool)
    grants_servers = isinstance(fields.values.get("mcpServers"), list)
    servers = fields.attempt(granted_names if grants_servers else brought_names, "mcpServers")
    services = fields.attempt(brought_names, "remoteTools")
    declaration = Declaration(
        origin=markdown.origin,
        name=fields.name(),
        description=fields.required("description", "What the agent is for"),
        body=markdown.body,
        posture=fields.posture(),
        tools=fields.words("tools"),
        disallowed_tools=fields.words("disallowedTools"),
        model=fields.optional("model", str),
        effort=fields.optional("effort", str),
        max_turns=fields.optional("maxTurns", int),
        is_mission=not (main_agent and main_agent.value) or bool(subagent and subagent.value),
        granted_servers=servers if grants_servers else (),
        brought=services if grants_servers else servers + services,
        default_branch=fields.optional("default", str),
        frontmatter=markdown.fields,
        carried=known,
    )
    if fields.faults:
        raise Invalid(*fields.faults)
    remarks = fields.remarks + [_not_carried(markdown, key, dialect) for key in markdown.fields if key not in known]
    if markdown.fields.get("tools", "") is None:
        help = 'list the tools; or write tools: [] for none, or tools: "*" if you mean all'
        origin = markdown.origin.child("tools")
        remarks.append(note("all-tools", origin, "tools has no value, so the agent gets every tool", help, at_key=True))
    return declaration, remarks
