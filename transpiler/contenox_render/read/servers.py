"""A declaration's `mcpServers` and `remoteTools`. They may hold credentials, so no line or value is quoted."""

from collections.abc import Iterator

from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Origin
from contenox_render.model.text import dotted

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
    """The sorted names in a mapping of servers or of services."""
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
    for index, name in enumerate(names):
        if not isinstance(name, str) or not name.strip():
            help = "a list grants servers by name; to bring a server, make mcpServers a mapping (drop the dashes)"
            raise Invalid(_fault(origin.child(index), "must be a server's name", help))
    return tuple(str(name).strip() for name in names)
