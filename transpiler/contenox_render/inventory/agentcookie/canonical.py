"""A manifest as canonical TOML."""

import re
from collections.abc import Iterator, Mapping

from contenox_render.inventory.agentcookie.manifest import Manifest
from contenox_render.model.text import BARE_KEY, toml_string

Value = str | int | bool


def _string(text: str) -> str:
    """Only what TOML cannot hold as it is, and the tab, is escaped."""
    return '"' + re.sub(r'["\\\x00-\x1f\x7f]', lambda found: toml_string(found[0])[1:-1], text) + '"'


def _line(name: str, value: Value) -> str:
    key = name if re.fullmatch(BARE_KEY, name) else _string(name)
    return f"{key} = {_string(value) if isinstance(value, str) else str(value).lower()}\n"


def _lines(pairs: Mapping[str, Value | None]) -> str:
    return "".join(_line(name, value) for name, value in pairs.items() if value is not None)


def _blocks(manifest: Manifest) -> Iterator[str]:
    yield _lines(manifest.heading)
    if manifest.secrets_file:
        yield "[secrets.file]\n" + _line("path", manifest.secrets_file.path)
    sync = manifest.key_filter
    if sync.keys or not sync.default:
        yield "[sync]\n" + _line("default", sync.default)
    if sync.keys:
        yield "[sync.keys]\n" + _lines(dict(sorted(sync.keys.items())))
    if manifest.aliases:
        yield "[aliases]\n" + _lines(dict(sorted(manifest.aliases.items())))
    for item in manifest.files:
        yield "[[files]]\n" + _lines(
            {"source": item.source, "key": item.key, "target": item.target, "optional": item.optional, "env": item.env}
        )


def canonical_toml(manifest: Manifest) -> str:
    return "\n".join(_blocks(manifest))
