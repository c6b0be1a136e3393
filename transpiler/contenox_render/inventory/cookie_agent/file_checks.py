"""Run the checks that each file must pass alone, even in the parts that a stronger layer replaces."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from ipaddress import IPv4Address
from urllib.parse import SplitResult, urlsplit

from contenox_render.inventory.cookie_agent.files import refusal
from contenox_render.inventory.cookie_agent.interpolation import interpolate
from contenox_render.inventory.cookie_agent.tables import (
    AnyProvider,
    CatalogueProvider,
    ConfigFile,
    ContextCompaction,
    CustomProvider,
    Endpoint,
    Headers,
    OAuth,
    OAuthSetting,
    Provider,
    SetupValue,
    Trigger,
    Unchecked,
)
from contenox_render.inventory.machine import Parsed
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin
from contenox_render.model.text import listing, toml_string
from contenox_render.read.strict import StrictReader, bad_value, string, wrong_type
from contenox_render.syntax.nodes import Node, plain, to_nodes

MAX_ENDPOINT_BYTES = 2048


def web_url(text: str, origin: Origin) -> SplitResult:
    """Validate a URL that cookie-agent would connect to."""
    try:
        url = urlsplit(text)
        _ = url.port  # It is checked only when it is asked for.
    except ValueError:
        raise refusal(origin, "is not a well-formed URL") from None
    if url.scheme not in ("http", "https") or not url.hostname or " " in url.hostname:
        raise refusal(origin, "must be an http or https URL with a host")
    return url


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or IPv4Address(host).is_loopback
    except ValueError:
        return False


def read_endpoint(node: Node) -> str:
    text = string(node)
    if len(text.encode()) > MAX_ENDPOINT_BYTES:
        raise refusal(node.origin, f"is longer than {MAX_ENDPOINT_BYTES} bytes")
    url = web_url(text, node.origin)
    if "@" in url.netloc or "?" in text or "#" in text:
        raise refusal(node.origin, "may hold no user name, password, query or fragment")
    if url.scheme == "http" and not _is_loopback(url.hostname):
        raise refusal(node.origin, "must use https, as its host is not this machine's own name or IPv4 loopback")
    return text


CONTROL_CHARACTER = r"[\x00-\x1f\x7f-\x9f]"
MAX_HEADERS = 64
MAX_VALUE_BYTES = 8192
MAX_TABLE_BYTES = 65536

BUILT_IN_HEADERS = {
    "user-agent": "cookie-agent/<version>",
    "x-session-id": "${session_id}",
    "x-session-affinity": "${session_id}",
    "x-session-parent-id": "${parent_session_id}",
}
_NAME = r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,128}"
_RESERVED = {
    "host",
    "content-length",
    "transfer-encoding",
    "connection",
    "proxy-authorization",
    "accept",
    "content-type",
    "anthropic-version",
    "anthropic-beta",
}
_RESERVED_PREFIX = "x-amz-"


def check_size(headers: Headers, origin: Origin, counting: str = "") -> None:
    """Refuse a table of headers that is too large."""
    if len(headers) > MAX_HEADERS:
        raise refusal(origin, f"has {len(headers)} entries{counting}; the limit is {MAX_HEADERS}")
    if sum(len(name) + len(header.value.encode()) for name, header in headers.items()) > MAX_TABLE_BYTES:
        raise refusal(origin, f"has more than {MAX_TABLE_BYTES} bytes of names and values{counting}")


def check_none_reserved(headers: Headers) -> None:
    """Refuse a header that only cookie-agent itself may set."""
    for name, header in headers.items():
        if name in _RESERVED or name.startswith(_RESERVED_PREFIX):
            raise refusal(header.origin, f"cookie-agent does not let a file set the header {name}")


def read_headers(node: Node) -> Headers:
    if not isinstance(node.value, dict):
        raise wrong_type(node, "a table")
    headers = Headers({})
    for name, header in node.value.items():
        if not re.fullmatch(_NAME, name):
            help = "use 1 to 128 of the ASCII letters, digits and !#$%&'*+-.^_`|~"
            raise refusal(header.origin, "is not a header's name", help)
        if name.lower() in headers:
            raise refusal(header.origin, f"differs only in case from {headers[name.lower()].origin.path[-1]}")
        if len(string(header).encode()) > MAX_VALUE_BYTES:
            raise refusal(header.origin, f"is longer than {MAX_VALUE_BYTES} bytes")
        if re.search(CONTROL_CHARACTER, header.value):
            raise refusal(header.origin, "holds a control character")
        headers[name.lower()] = header
    check_size(headers, node.origin)
    return headers


_PROVIDERS: dict[str, type[Provider]] = {"models_dev": CatalogueProvider, "custom": CustomProvider}


def _provider(node: Node) -> Provider:
    if not isinstance(node.value, dict):
        raise wrong_type(node, "a table")
    help = f"write {listing(map(toml_string, _PROVIDERS), 'or')}"
    if "source" not in node.value:
        raise Invalid(error("missing-key", node.origin.child("source"), "is required", help))
    if (source := string(node.value["source"])) not in _PROVIDERS:
        raise bad_value(node.value["source"], "is not a kind of provider", help)
    return _reader().read(node, _PROVIDERS[source])


def _unchecked(node: Node) -> object:
    if not isinstance(node.value, dict):
        raise wrong_type(node, "a table")
    return plain(node)


def _setup_value(node: Node) -> object:
    if not isinstance(node.value, str | int):
        raise wrong_type(node, "a string, an integer or a boolean")
    return node.value


def _oauth(node: Node) -> bool | OAuth:
    if isinstance(node.value, bool):
        return node.value
    if not isinstance(node.value, dict):
        raise wrong_type(node, "a boolean or a table")
    return _reader().read(node, OAuth)


def _check_trigger(trigger: Trigger) -> Iterator[Diagnostic]:
    if (trigger.percent is None) == (trigger.buffer_tokens is None):
        yield error("bad-value", trigger.origin, "needs exactly one of percent and buffer_tokens")


def _check_compaction(table: ContextCompaction) -> Iterator[Diagnostic]:
    if table.trigger and table.buffer_tokens is not None:
        origin = table.origin.child("buffer_tokens")
        yield error("bad-value", origin, "is an older spelling of trigger, which is set too", "keep one of the two")


@cache
def _reader() -> StrictReader:
    reader = StrictReader()
    reader.register(AnyProvider, _provider)
    reader.register(Endpoint, read_endpoint)
    reader.register(Headers, read_headers)
    reader.register(OAuthSetting, _oauth)
    reader.register(SetupValue, _setup_value)
    reader.register(Unchecked, _unchecked)
    reader.checks[Trigger] = _check_trigger
    reader.checks[ContextCompaction] = _check_compaction
    return reader


def check_file(parsed: Parsed, environment: Mapping[str, str]) -> ConfigFile:
    """Validate one `config.toml` by itself, and return its tables. Raises `Invalid`."""
    within_limits = to_nodes(parsed.data, parsed.source)
    return _reader().read(interpolate(within_limits, environment), ConfigFile)
