"""The checks that each file must pass alone, even in the parts that a stronger layer replaces."""

from collections.abc import Iterator, Mapping
from functools import cache

from contenox_render.inventory.cookie_agent.headers import read_headers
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
from contenox_render.inventory.cookie_agent.urls import read_endpoint
from contenox_render.inventory.private_file import Parsed
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.text import listing, toml_string
from contenox_render.read.strict import StrictReader, bad_value, string, wrong_type
from contenox_render.syntax.nodes import Node, plain, to_nodes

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
    within_limits = to_nodes(parsed.data, parsed.source)
    return _reader().read(interpolate(within_limits, environment), ConfigFile)
