"""The rules for the URLs of providers and MCP servers."""

from ipaddress import IPv4Address
from urllib.parse import SplitResult, urlsplit

from contenox_render.inventory.cookie_agent.faults import refusal
from contenox_render.model.origin import Origin
from contenox_render.read.strict import string
from contenox_render.syntax.nodes import Node

MAX_ENDPOINT_BYTES = 2048


def web_url(text: str, origin: Origin) -> SplitResult:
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
