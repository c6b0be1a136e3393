"""Loading the parts of a chain file that `diff` compares."""

from collections.abc import Callable
from typing import Any

from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Source
from contenox_render.read.strict import wrong_type
from contenox_render.syntax.json_file import read_json
from contenox_render.syntax.nodes import Node, kind_of, plain

# A list stands for a list of its one item's shape, and the key "*" for any key. Other keys are not looked at.
_CONFIG = {"tools": [""], "hide_tools": [""], "tools_policies": {"*": {"*": ""}}}
_TASK = {"id": "", "execute_config": _CONFIG, "transition": {"branches": [{}]}, "retry_on_failure": 0}
_CHAIN = {"tasks": [_TASK], "token_limit": 0}


def _check(node: Node, shape: object) -> None:
    if kind_of(node.value) != kind_of(shape):
        raise wrong_type(node, kind_of(shape))
    if isinstance(shape, list):
        for item in node.value:
            _check(item, shape[0])
    elif isinstance(shape, dict):
        if "id" in shape and "id" not in node.value:
            raise Invalid(error("missing-key", node.origin, "this task has no id"))
        for name, child in node.value.items():
            # Go reads null as a key that is left out.
            if "*" in shape or (name in shape and (child.value is not None or name == "id")):
                _check(child, shape.get(name, shape.get("*")))


def read_chain(source: Source, read: Callable[[str, int], bytes]) -> dict[str, Any]:
    root = read_json(source, read)
    _check(root, _CHAIN)
    chain = dict(plain(root))
    ids = [task["id"] for task in chain.get("tasks") or ()]
    if len(set(ids)) < len(ids):
        raise Invalid(error("duplicate-id", root.origin.child("tasks"), "two tasks have one id", "rename one of them"))
    return chain
