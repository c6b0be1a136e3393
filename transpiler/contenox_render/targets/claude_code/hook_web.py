"""Judging a fetch."""

import re
from collections.abc import Iterator

from contenox_render.model.policy import Call
from contenox_render.targets.contenox.engine.host import host_entries, url_is_at
from contenox_render.targets.portable_policy import PortablePolicy, Ruling, strictest

WEB_TOOL = ("native-web", "web_get")

# A browser's parser finds a host in much else: without //, behind a backslash, in other scripts, as one number.
_NAME = r"(?:[a-z0-9_-]+\.)*(?!0x)[a-z0-9_-]*[a-z_-][a-z0-9_-]*"
_ADDRESS = r"(?:(?:0|[1-9][0-9]{0,2})\.){3}(?:0|[1-9][0-9]{0,2})"
_PLAIN_URL = rf"(?ais)(https?://(?:[\w.~:-]*@)?(?:{_NAME}|{_ADDRESS}))\.?((?::[0-9]*)?(?:[/?#].*)?)"


def _url_rulings(policy: PortablePolicy, url: str) -> Iterator[Ruling]:
    yield policy.judge(Call(*WEB_TOOL, {"url": url}))
    for host, place in policy.deny_hosts:
        if url_is_at(url, host_entries(host)).holds:
            yield Ruling("deny", f"deny_hosts at {place}")


def judge_fetch(policy: PortablePolicy, url: str) -> Ruling:
    plain = re.fullmatch(_PLAIN_URL, url)
    # A final dot names the same host.
    spellings = dict.fromkeys((url, plain[1] + plain[2] if plain else url))
    rulings = [ruling for each in spellings for ruling in _url_rulings(policy, each)]
    if policy.network_read:
        rulings.append(Ruling(policy.network_read[0], f"network.read at {policy.network_read[1]}"))
    if plain is None:
        rulings.append(Ruling("approve", "the URL's host cannot be read reliably"))
    return strictest(*rulings)
