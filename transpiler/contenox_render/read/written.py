"""Turn the model back into the plain values that a TOML file states. This is the inverse of `read/strict.py`."""

from collections.abc import Callable
from functools import cache
from typing import Any, get_args, get_origin

import attrs
from cattrs import Converter, override
from cattrs.gen import make_dict_unstructure_fn

from contenox_render.model.envelope import Seconds
from contenox_render.model.origin import Stated
from contenox_render.read.duration import wait_in_words


@cache
def _converter() -> Converter:
    converter = Converter(unstruct_collection_overrides={tuple: list})

    def without_origin(kind: Any) -> Callable[[Stated[Any]], Any]:
        # A value that comes with no declared type is written by its own class.
        inner = get_args(kind)[0] if get_args(kind) else Any
        hook = converter.get_unstructure_hook(inner)
        return lambda stated: hook(stated.value)

    def stated_keys_only(table: type) -> Callable[[Any], dict[str, Any]]:
        return make_dict_unstructure_fn(table, converter, _cattrs_omit_if_default=True, origin=override(omit=True))

    converter.register_unstructure_hook(Seconds, wait_in_words)
    converter.register_unstructure_hook_factory(lambda kind: Stated in (kind, get_origin(kind)), without_origin)
    converter.register_unstructure_hook_factory(attrs.has, stated_keys_only)
    return converter


def unstructure(value: object) -> Any:
    """Return any part of the model as dicts, lists and scalars, without origins or the keys that nobody wrote.

    A grant is always a table, even if `grant` is its only key.
    """
    return _converter().unstructure(value)
