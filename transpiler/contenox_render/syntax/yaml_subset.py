"""Parse YAML as Go's yaml.v3 does. Only libyaml's events are used, so that we choose the types and the limits."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

from contenox_render.model.codes import Code
from contenox_render.model.origin import KeyPath, Layout, Span
from contenox_render.model.text import quote
from contenox_render.syntax.nodes import MAX_DEPTH
from contenox_render.syntax.yaml_plain import unquoted_value

MAX_NODES = 10_000

_STANDARD_TAG = "tag:yaml.org,2002:"


class YamlFault(Exception):
    def __init__(self, code: Code, message: str, offset: int, help: str = "") -> None:
        super().__init__(message)
        self.code: Code = code
        self.message, self.offset, self.help = message, offset, help


class _Builder:
    def __init__(self, events: Iterator[Any], layout: Layout, offset: int) -> None:
        self.events, self.layout, self.offset = events, layout, offset
        self.anchors: dict[str, tuple[object, int]] = {}
        self.nodes = 0

    def fault(self, code: Code, message: str, event: Any, help: str = "") -> YamlFault:
        return YamlFault(code, message, self.span(event)[0], help)

    def span(self, event: Any) -> Span:
        return event.start_mark.index + self.offset, event.end_mark.index + self.offset

    def spend(self, nodes: int, event: Any) -> None:
        self.nodes += nodes
        if self.nodes > MAX_NODES:
            raise self.fault("limit", f"the frontmatter has more than {MAX_NODES} nodes, aliases expanded", event)

    def node(self, event: Any, path: KeyPath) -> object:
        self.layout.values[path] = self.span(event)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise self.fault("bad-yaml", "invalid YAML: this alias has no anchor", event)
            value, nodes = self.anchors[event.anchor]
            self.spend(nodes, event)
            return value
        if len(path) > MAX_DEPTH:
            raise self.fault("limit", f"the frontmatter is nested more than {MAX_DEPTH} deep", event)
        if event.tag not in (None, "!") and not event.tag.startswith(_STANDARD_TAG):
            raise self.fault("bad-yaml", "YAML reads a word that starts with ! as a tag, and drops it", event)
        before = self.nodes
        self.spend(1, event)
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.tag in ("!", _STANDARD_TAG + "str") if event.tag else event.style
            value = event.value if is_text else unquoted_value(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.node(item, (*path, index)) for index, item in enumerate(self.until(yaml.SequenceEndEvent))]
        else:
            value = self.mapping(path)
        if event.anchor:
            self.anchors[event.anchor] = value, self.nodes - before
        return value

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def mapping(self, path: KeyPath) -> dict[str, object]:
        own: dict[str, object] = {}
        merged: dict[str, object] = {}
        for event in self.until(yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self.fault("bad-yaml", "invalid YAML: a key must be plain text", event)
            name = event.value
            if (*path, name) in self.layout.keys:
                raise self.fault("duplicate-key", f"the key {quote(name)} is set twice", event, "keep one of the two")
            self.spend(1, event)
            self.layout.keys[(*path, name)] = self.span(event)
            value = self.node(next(self.events), (*path, name))
            if name != "<<" or event.style:
                own[name] = value
                continue
            for table in value if isinstance(value, list) else [value]:
                if not isinstance(table, dict):
                    raise self.fault("bad-yaml", "invalid YAML: << merges only mappings", event)
                merged = table | merged
        return merged | own


def parse_yaml(text: str, layout: Layout, offset: int) -> object:
    """Return the first document's data. Positions go into `layout`, moved by `offset`."""
    events = iter(yaml.CBaseLoader(text).get_event, None)
    try:
        with suppress(StopIteration):
            next(events), next(events)  # The stream and the document open.
            return _Builder(events, layout, offset).node(next(events), ())
        return None
    except yaml.MarkedYAMLError as fault:
        # For an unclosed quote or bracket, the place where it opened is the one to show.
        unclosed = any(word in (fault.context or "") for word in ("quoted", "flow", "simple key"))
        mark = fault.context_mark if unclosed else fault.problem_mark
        raise YamlFault("bad-yaml", f"invalid YAML: {fault.problem}", offset + (mark.index if mark else 0)) from None
    except yaml.reader.ReaderError as fault:
        at = len(text.encode()[: fault.position].decode(errors="ignore"))
        raise YamlFault("bad-yaml", f"invalid YAML: {fault.reason}", offset + at, "remove this character") from None
