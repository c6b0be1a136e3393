"""Find the layers of `agents.toml`, merge them, and read them into one `Config`."""

import os
from collections.abc import Iterator, Sequence
from functools import cache, reduce
from typing import NamedTuple, cast

from attrs import evolve

from contenox_render.files.disk import FILE, MISSING
from contenox_render.files.paths import is_inside
from contenox_render.model.config import Config
from contenox_render.model.diagnostic import Diagnostic, Invalid, warning
from contenox_render.model.edit import RenameKey
from contenox_render.model.origin import KeyPath, Layer, Origin, Source, Stated
from contenox_render.read.envelope_hooks import teach_envelopes, trim_envelopes
from contenox_render.read.places import CONFIG_NAME, MARKER_NAME, STATE_FOLDER, Places, shipped_file
from contenox_render.read.strict import StrictReader
from contenox_render.syntax.nodes import Node, plain
from contenox_render.syntax.toml_file import MAX_TOML_BYTES, read_toml


class StockOrigin(Origin):
    """The origin of a value in home that only repeats the shipped one, as `contenox init` writes them.

    It merges as any other value of its file, but draws no finding.
    """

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
    """Tell whether an inline table leaves shipped keys out. contenox then loses them, so that is the user's doing."""
    lacks_keys = not table.value.keys() >= shipped.value.keys()
    return table.origin.path[:1] == ("tools_policies",) and lacks_keys and table.origin.is_inline_table


def _marked_table(table: Node, shipped: Node) -> Node:
    known = shipped.value
    keys = {name: with_stock_marked(each, known[name]) if name in known else each for name, each in table.value.items()}
    # The runtime's copy words its descriptions otherwise than ours.
    is_own = any(each.origin.by_user for name, each in keys.items() if name != "description")
    return Stated(keys, table.origin if is_own or _drops_keys(table, shipped) else StockOrigin(*table.origin))


def with_stock_marked(node: Node, shipped: Node) -> Node:
    """Return the same values, with a `StockOrigin` for each that equals the shipped one in its place."""
    if isinstance(node.value, dict) and isinstance(shipped.value, dict):
        return _marked_table(node, shipped)
    if _meaning(node) == _meaning(shipped):
        return _as_stock(node)
    if isinstance(node.value, list) and isinstance(shipped.value, list):
        # A list of words is one value, but each standing rule is a value of its own.
        rules = [plain(rule) for rule in shipped.value if isinstance(rule.value, dict)]
        return Stated([_as_stock(each) if plain(each) in rules else each for each in node.value], node.origin)
    return node


SHIPPED_LABEL = "shipped/agents.toml"


class Layers(NamedTuple):
    """Each file's nodes, weakest first."""

    files: list[Node]
    warnings: list[Diagnostic]


def source_in(places: Places, root: str, path: str) -> Source:
    """Return the `Source` for a file below the workspace or the home folder."""
    layer: Layer = "workspace" if root == places.workspace else "home"
    return Source(path, places.label(path), layer)


def _unread(path: str, reason: str, help: str) -> Diagnostic:
    origin = Origin(Source(path, path, "workspace"))
    return warning("other-workspace", origin, f"this file is not read, because {reason}", help)


def _holds_envelopes(places: Places, path: str) -> bool:
    """Other tools have files named `agents.toml` too."""
    try:
        return places.fs.kind(path) == FILE and b"[envelopes" in places.fs.read(path, MAX_TOML_BYTES)
    except OSError:
        return False


def passed_over_configs(places: Places, defaults: str | None = None) -> list[Diagnostic]:
    """Warn of an `agents.toml` that the user probably means, but that is not the workspace's."""
    root = next((root for root in places.above if places.has(root, CONFIG_NAME)), None)
    if root == places.workspace:
        return []
    if root and not (places.has(places.workspace, MARKER_NAME) and is_inside(places.workspace, root)):
        help = f"run `contenox-render init` in {root}: it writes the {MARKER_NAME} that marks a workspace"
        return [_unread(os.path.join(root, STATE_FOLDER, CONFIG_NAME), f"the workspace is {places.workspace}", help)]
    is_lacking = places.workspace == places.real_home or not places.has(places.workspace, CONFIG_NAME)
    misplaced = [os.path.join(folder, CONFIG_NAME) for folder in dict.fromkeys((places.start, places.workspace))]
    return [
        _unread(path, f"it is not in a folder named {STATE_FOLDER}", f"move it to {STATE_FOLDER}/{CONFIG_NAME}")
        for path in (misplaced if is_lacking and defaults is None else ())
        if os.path.basename(os.path.dirname(path)) != STATE_FOLDER and _holds_envelopes(places, path)
    ]


def read_layers(places: Places, defaults: str | None = None) -> Layers:
    """Parse the defaults, home's file and the workspace's. Raises `Invalid` if any is unreadable."""
    fs = places.fs
    if defaults is None:
        wanted = [(Source(shipped_file(CONFIG_NAME), SHIPPED_LABEL, "shipped"), fs.read)]
    else:
        wanted = [(Source(defaults, places.label(defaults), "shipped"), fs.read_named)]
    for root in reversed(places.roots):
        path = os.path.join(root, STATE_FOLDER, CONFIG_NAME)
        if fs.kind(path) != MISSING:
            wanted.append((source_in(places, root, path), fs.read))

    layers = Layers([], passed_over_configs(places, defaults))
    faults: list[Diagnostic] = []
    for source, read in wanted:
        try:
            nodes, had_bom = read_toml(source, read)
        except Invalid as invalid:
            faults += invalid.diagnostics
            continue
        if layers.files and (source.layer == "home" or places.workspace == places.real_home):
            nodes = with_stock_marked(nodes, layers.files[0])
        layers.files.append(nodes)
        if had_bom:
            message = "the file starts with a byte order mark, and the runtime refuses such a file"
            found = warning("byte-order-mark", nodes.origin, message, 'save it as "UTF-8", not "UTF-8 with BOM"')
            layers.warnings.append(evolve(found, span=(0, 1)))
    if faults:
        raise Invalid(*faults)
    return layers


def _is_deny_list(path: KeyPath) -> bool:
    owner = path[:-1]
    return path[-1] == "always_deny" and (
        owner == ("policy",) or (owner[:1], len(owner)) == (("envelopes",), 2) or owner[::2] == ("agents", "policy")
    )


def merge(weak: Node, strong: Node) -> Node:
    """Lay a stronger file over a weaker one: tables merge, and anything else replaces.

    An `always_deny` list keeps every file's rules. Its origin is the strongest file's, so that contenox's own reading
    can drop the others.
    """
    if isinstance(weak.value, dict) and isinstance(strong.value, dict):
        merged = dict(weak.value)
        for name, child in strong.value.items():
            merged[name] = merge(merged[name], child) if name in merged else child
        return Stated(merged, strong.origin)
    if isinstance(weak.value, list) and isinstance(strong.value, list) and _is_deny_list(strong.origin.path):
        return Stated(weak.value + strong.value, strong.origin)
    return strong


@cache
def _reader() -> StrictReader:
    reader = StrictReader()
    teach_envelopes(reader)
    return reader


def _explain_missing_grants(faults: Sequence[Diagnostic]) -> Iterator[Diagnostic]:
    """`grant` is the only required key. Where it is misspelt, that is the one fault."""
    edits = (edit for fault in faults for fix in fault.fixes for edit in fix.edits)
    misspelt = {edit.path[:-1] for edit in edits if isinstance(edit, RenameKey) and edit.name == "grant"}
    help = 'add grant = "allow", "approve" or "deny": a table takes it neither from a parent nor from a bare action'
    for fault in faults:
        if fault.code != "missing-key":
            yield fault
        elif fault.origin and fault.origin.path[:-1] not in misspelt:
            yield evolve(fault, help=help)


def read_config(files: Sequence[Node]) -> tuple[Config, list[Diagnostic]]:
    """Merge the files into a `Config`, and return it with their errors. It holds only what was valid."""
    merged = reduce(merge, files)
    if "envelopes" in merged.value:
        trim_envelopes(merged.value["envelopes"])
    # Envelopes are checked once merged; any other value must be right even where a stronger file replaces it.
    alone = [
        Stated({name: table for name, table in file.value.items() if name != "envelopes"}, file.origin)
        for file in files[:-1]
        if file.origin.source.label != SHIPPED_LABEL
    ]
    faults: list[Diagnostic] = []
    for node in (*alone, merged):
        try:
            config = _reader().read(node, Config)
        except Invalid as invalid:
            faults += _explain_missing_grants(invalid.diagnostics)
            config = cast(Config, invalid.salvaged)  # No top-level key is required, so there is always one.
    return config, faults
