"""Derive the JSON Schemas of `agents.toml` and `policy-tests.toml` from the model."""

from typing import Annotated, Any, Literal, get_args, get_origin

from contenox_render.model.config import Config
from contenox_render.model.envelope import Glob, Grant, Seconds, ShortName
from contenox_render.model.origin import Stated
from contenox_render.model.policy import Action
from contenox_render.model.policy_tests import Arguments, PolicyNames, PolicyTests
from contenox_render.model.table import REQUIRED, AtMost, Between, Matching, Table, keys_of
from contenox_render.read.duration import DURATION, FOREVER_WORDS
from contenox_render.read.envelope_hooks import MAX_NAME_BYTES
from contenox_render.read.strict import without_none

SCHEMA_NAME = "agents.schema.json"
TESTS_SCHEMA_NAME = "policy-tests.schema.json"

Schema = dict[str, Any]


def _wait() -> Schema:
    any_case = ("".join(f"[{letter}{letter.upper()}]" for letter in word) for word in FOREVER_WORDS)
    duration = DURATION.replace("*+", "*")  # Editors' regular expressions have no possessive repeat.
    return {"type": "string", "pattern": rf"^\s*(?:{duration}|{'|'.join(any_case)})\s*$"}


_LEAVES: dict[object, Schema] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    Glob: {"type": "string", "minLength": 1},
    ShortName: {"type": "string", "minLength": 1, "maxLength": MAX_NAME_BYTES},
    Seconds: _wait(),
    PolicyNames: {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}, "minItems": 1}]},
    Arguments: {"type": "object"},
}


def _bound(bound: Matching | Between | AtMost) -> Schema:
    if isinstance(bound, Matching):
        return {"pattern": f"^(?:{bound.pattern})$"}
    if isinstance(bound, AtMost):
        return {"maxItems": bound.entries}
    return {"minimum": bound.low} | ({} if bound == Between(bound.low) else {"maximum": bound.high})


def _table(table: type[Table], definitions: dict[str, Schema]) -> Schema:
    properties = {
        key.name: {"description": key.metadata["description"], **_schema(without_none(key.type), definitions)}
        for key in keys_of(table)
    }
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if issubclass(table, Grant):  # Its one required key may come from a weaker file.
        return {"anyOf": [_schema(Action, definitions), schema]}
    required = [key.name for key in keys_of(table) if key.default is REQUIRED]
    return schema | {"required": required} if required else schema


def _schema(kind: Any, definitions: dict[str, Schema]) -> Schema:
    form: object = get_origin(kind)
    parts = get_args(kind)
    if form is Stated:
        return _schema(parts[0], definitions)
    if form is Annotated:
        return _schema(parts[0], definitions) | {
            key: value for each in parts[1:] for key, value in _bound(each).items()
        }
    if form is Literal:
        return {"type": "string", "enum": list(parts)}
    if form is tuple:
        return {"type": "array", "items": _schema(parts[0], definitions)}
    if form is dict:
        names, values = (_schema(part, definitions) for part in parts)
        return {"type": "object", "propertyNames": names, "additionalProperties": values}
    if kind in _LEAVES:
        return _LEAVES[kind]
    if kind.__name__ not in definitions:
        definitions[kind.__name__] = _table(kind, definitions)
    return {"allOf": [{"$ref": f"#/definitions/{kind.__name__}"}]}  # Draft 7 ignores a description beside $ref.


def _document(root: type[Table], title: str, description: str) -> Schema:
    definitions: dict[str, Schema] = {}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": title,
        "description": f"{description} Checks across keys and files are left to contenox-render.",
        **_table(root, definitions),
        "definitions": dict(sorted(definitions.items())),
    }


def config_schema() -> Schema:
    return _document(Config, "agents.toml", "What contenox agents may do.")


def tests_schema() -> Schema:
    return _document(PolicyTests, "policy-tests.toml", "What must stay true of the policies.")
