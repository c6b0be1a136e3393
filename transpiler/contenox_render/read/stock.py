"""Telling what the user wrote in home's `agents.toml` from what `contenox init` copied there."""

from contenox_render.model.origin import Origin, Stated
from contenox_render.syntax.nodes import Node, plain


class StockOrigin(Origin):
    """A value that repeats the shipped one. It merges as any other value of its file, but is not the user's."""

    __slots__ = ()

    @property
    def by_user(self) -> bool:
        return False

    def child(self, *steps: str | int) -> Origin:
        return StockOrigin(self.source, self.path + steps)


def _as_stock(node: Node) -> Node:
    value = node.value
    if isinstance(value, dict):
        value = {name: _as_stock(child) for name, child in value.items()}
    elif isinstance(value, list):
        value = list(map(_as_stock, value))
    return Stated(value, StockOrigin(*node.origin))


def _meaning(node: Node) -> object:
    """`x = "deny"` means `x = { grant = "deny" }`."""
    value = plain(node)
    return value["grant"] if isinstance(value, dict) and list(value) == ["grant"] else value


def _drops_keys(table: Node, shipped: Node) -> bool:
    """The runtime lets an inline table of a toolset's settings replace the shipped one, so leaving out is a choice."""
    lacks_keys = not table.value.keys() >= shipped.value.keys()
    return table.origin.path[:1] == ("tools_policies",) and lacks_keys and table.origin.is_inline_table


def _marked_table(table: Node, shipped: Node) -> Node:
    known = shipped.value
    keys = {name: with_stock_marked(each, known[name]) if name in known else each for name, each in table.value.items()}
    # The runtime's copy words its descriptions otherwise than ours.
    is_own = any(each.origin.by_user for name, each in keys.items() if name != "description")
    return Stated(keys, table.origin if is_own or _drops_keys(table, shipped) else StockOrigin(*table.origin))


def with_stock_marked(node: Node, shipped: Node) -> Node:
    """The same values, with a `StockOrigin` for each that equals the shipped one in its place."""
    if isinstance(node.value, dict) and isinstance(shipped.value, dict):
        return _marked_table(node, shipped)
    if _meaning(node) == _meaning(shipped):
        return _as_stock(node)
    if isinstance(node.value, list) and isinstance(shipped.value, list):
        # A list of words is one value, but each standing rule is a value of its own.
        rules = [plain(rule) for rule in shipped.value if isinstance(rule.value, dict)]
        return Stated([_as_stock(each) if plain(each) in rules else each for each in node.value], node.origin)
    return node
