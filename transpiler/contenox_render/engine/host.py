"""The `host` operator: whether a URL's host is on a list."""

import re
from ipaddress import ip_address
from urllib.parse import urlsplit

from contenox_render.engine.shell_call import Truth
from contenox_render.model.call import list_entries

# Past this, Go's URL parser and Python's part ways: control characters, stray %, odd ports and hosts.
_ORDINARY_URL = re.compile(
    r"(?:[A-Za-z][A-Za-z0-9+.-]*:)?//"
    r"(?:(?:[A-Za-z0-9._~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2})*@)?"
    r"(?:[\w.~!$&'()*+,;=-]*|\[[0-9A-Fa-f:.]+\])(?::[0-9]*)?"
    r"(?:[/?#](?>(?:[^\x00-\x1f\x7f%]|%[0-9A-Fa-f]{2})*)(?<!\s))?"
)


def host_entries(value: str) -> frozenset[str]:
    """Return the hosts of a comma-separated value, in lower case."""
    return frozenset(list_entries(value.lower()))


def _is_ip_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def host_is_listed(host: str, entries: frozenset[str]) -> bool:
    """Return whether a host is one of the entries or, unless it is an IP address, a subdomain of one."""
    return host in entries or (any(host.endswith(f".{entry}") for entry in entries) and not _is_ip_address(host))


def url_is_at(url: str, entries: frozenset[str]) -> Truth:
    """Return whether a URL's host is listed. The answer is uncertain where Go may parse the URL differently."""
    if "//" not in url:
        return Truth(holds=False, certain=True)
    try:
        host = (urlsplit(url).hostname or "").lower()
    except ValueError:
        return Truth(holds=False, certain=False)
    holds = host_is_listed(host, entries)
    # However an odd URL is split, its host cannot be a name that it does not spell.
    unrelated = not holds and "%" not in url and not any(entry in url.lower() for entry in entries)
    return Truth(holds, certain=unrelated or _ORDINARY_URL.fullmatch(url) is not None)
