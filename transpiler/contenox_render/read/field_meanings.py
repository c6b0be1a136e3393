"""What each field of a declaration is for."""

from contenox_render.read.declaration import FIELDS, MODES
from contenox_render.read.discovery import SHARED_FOLDER

MEANINGS = {
    "name": "The agent's name. Its id, and the names of its files, are made from it.",
    "description": "What the agent is for.",
    "tools": "The tools that it gets, each with the rest of its toolset. Left out or left empty, it gets them all.",
    "permissionMode": "Picks the posture: the envelope that the agent's policy starts from.",
    "model": "A name from [models]. It counts only with routing.pin_model.",
    "disallowedTools": "Tools that are hidden from the agent.",
    "posture": "The envelope that the agent's policy starts from. It overrides permissionMode.",
    "effort": "The reasoning effort, in place of chain.think.",
    "maxTurns": "Lowers the agent's budget of tool calls.",
    "mcpServers": "A list grants existing toolsets by name. A mapping brings servers, which start without being asked.",
    "remoteTools": "OpenAPI services that the agent brings, each with its url.",
    "mainAgent": "true, without subagent, makes it a primary agent instead of a mission agent.",
    "subagent": "true keeps it a mission agent, whatever mainAgent says.",
    "default": "In a tree's agent.md with branches: the subfolder for a request that fits no other.",
}
FLAGS = ("mainAgent", "subagent")


def fields_in(tool_folder: str) -> list[str]:
    """Only the shared folder takes both formats."""
    formats = FIELDS.values() if tool_folder == SHARED_FOLDER else [FIELDS["claude-code"]]
    return list(dict.fromkeys(name for fields in formats for name in fields))


def modes_in(tool_folder: str) -> dict[str, str]:
    """Each permission mode, with its posture."""
    return MODES["claude-code"] | (MODES["antigravity"] if tool_folder == SHARED_FOLDER else {})
