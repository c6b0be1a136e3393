"""A chain as the bytes of its file. Most differ only in their id, description and prompt, and share all else."""

import os
import re

import orjson
from attrs import evolve

from contenox_render.emit.chain import ChainParts, chain_document
from contenox_render.emit.json_bytes import json_bytes
from contenox_render.model.declaration import TreeNode
from contenox_render.model.origin import value_or
from contenox_render.resolve.agents import Agent

# Random, so that no text of a user's holds it. It never reaches a file.
_MARK = os.urandom(16).hex()
_GAPS = _ID, _DESCRIPTION, _BODY = [f"{_MARK}{number}" for number in range(3)]


def _shape(agent: Agent) -> object:
    """All else that `chain_document` reads of a single-file agent."""
    declaration, settings = agent.declared.root.declaration, agent.settings
    written = (value_or(each, None) for each in (declaration.tools, declaration.model, declaration.effort))
    # The build keeps every agent, so an id stays its own.
    return *written, agent.toolboxes[declaration], settings.chain, settings.routing, id(settings.tools_policies)


def _with_gaps(agent: Agent) -> Agent:
    own = agent.declared.root.declaration
    blank = evolve(own, description=_DESCRIPTION, body=_BODY)
    declared = agent.declared._replace(id=_ID, root=TreeNode(blank, recovery=blank))
    return agent._replace(declared=declared, toolboxes={blank: agent.toolboxes[own]})


class ChainSerialiser:
    def __init__(self, parts: ChainParts) -> None:
        self._parts = parts
        self._templates: dict[object, list[bytes]] = {}
        """Fixed text and gaps by turns."""

    def serialise(self, agent: Agent) -> bytes:
        declaration = agent.declared.root.declaration
        if agent.declared.is_tree or not declaration.body or "{{" in declaration.body:
            return json_bytes(chain_document(agent, self._parts))
        if (shape := _shape(agent)) not in self._templates:
            blank = json_bytes(chain_document(_with_gaps(agent), self._parts))
            self._templates[shape] = re.split(f"({_MARK}.)".encode(), blank)
        texts = agent.declared.id, declaration.description, declaration.body
        escaped = {gap.encode(): orjson.dumps(text)[1:-1] for gap, text in zip(_GAPS, texts, strict=True)}
        pieces = self._templates[shape].copy()
        pieces[1::2] = [escaped[gap] for gap in pieces[1::2]]
        return b"".join(pieces)
