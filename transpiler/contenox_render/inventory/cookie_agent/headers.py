"""The rules for `[headers]` and a provider's `headers`."""

import re

from contenox_render.inventory.cookie_agent.faults import refusal
from contenox_render.inventory.cookie_agent.tables import Headers
from contenox_render.model.origin import Origin
from contenox_render.read.strict import string, wrong_type
from contenox_render.syntax.nodes import Node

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
    if len(headers) > MAX_HEADERS:
        raise refusal(origin, f"has {len(headers)} entries{counting}; the limit is {MAX_HEADERS}")
    if sum(len(name) + len(header.value.encode()) for name, header in headers.items()) > MAX_TABLE_BYTES:
        raise refusal(origin, f"has more than {MAX_TABLE_BYTES} bytes of names and values{counting}")


def check_none_reserved(headers: Headers) -> None:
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
