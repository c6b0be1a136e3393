"""List the keys of `agents.toml` whose effect is compared. A change to any other makes the verdict `unknown`."""

from collections.abc import Iterator, Mapping
from typing import Any

from contenox_render.diff.change import NOT_COMPARED, Change, Direction, edited
from contenox_render.model import config, envelope, sandbox
from contenox_render.model.origin import KeyPath, Origin, Stated
from contenox_render.model.table import Table, stated_keys
from contenox_render.model.text import dotted
from contenox_render.read.written import unstructure

_GRANT = "grant timeout on_timeout"
_COMPUTE = "max_turns max_tool_calls max_tokens model_allowlist backend_allowlist on_exhausted"
_AGENT = "chain routing tools_policies policy"

# A key that is a table stands for the way to its own keys.
COMPARED: dict[type, str] = {
    config.Config: f"{_AGENT} version naming envelopes agents sandbox",
    config.AgentSettings: _AGENT,
    config.Chain: "token_limit max_tokens main_rounds recovery_rounds retry_on_failure",
    config.PolicySettings: "default_action compute attention always_deny always_allow postures",
    config.AgentCompute: _COMPUTE,
    config.Posture: "local_fs_read local_fs_write local_shell",
    envelope.Envelope: "extends default_action files shell network missions tools compute attention "
    "trusted_binaries always_deny always_allow",
    envelope.Grant: _GRANT,
    envelope.PathGrant: f"{_GRANT} deny_paths approve_paths",
    envelope.ShellGrant: f"{_GRANT} blacklist substitution prefix_allowlist ask_always",
    envelope.NetworkGrant: f"{_GRANT} deny_hosts",
    envelope.Files: "read write",
    envelope.Network: "read write",
    envelope.Missions: "fire answer",
    envelope.Compute: _COMPUTE,
    envelope.Attention: "allow_agent_answers max_agent_answers allow_agent_approvals max_agent_approvals",
    envelope.TrustedBinaries: "dirs hashes",
    sandbox.Sandbox: "hosts readable writable env",
    envelope.StandingRule: "tools tool when_key when_op when_value",
}
HARMLESS: dict[type, str] = {
    config.Config: "models",
    config.Chain: "think",
    config.Routing: "model provider alt_model alt_provider router_model router_provider pin_model",
    envelope.Envelope: "description",
}
_WHY_UNKNOWN = {
    "tools": "an agent in someone's home folder that uses this name now gets another tool",
    "naming": "it changes the ids of agents in people's home folders, and so which settings they get",
}
_WAIT = ("timeout", "on_timeout")

Leaves = dict[KeyPath, tuple[Direction, object, Origin]]


def _tables_in(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, Table]]:
    if isinstance(value, Stated):
        value = value.value
    if isinstance(value, Table):
        yield path, value
    elif isinstance(value, dict | tuple):
        for step, each in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(each, Table):
                yield (*path, step), each


def uncompared(table: Table, path: KeyPath = ()) -> Leaves:
    """Return the keys whose effect shows in no policy, chain or sandbox."""
    compared, harmless = (names.get(type(table), "").split() for names in (COMPARED, HARMLESS))
    if path[-1:] == ("default_action",):  # A policy has no place for this wait.
        compared, harmless = [key for key in compared if key not in _WAIT], list(_WAIT)
    found: Leaves = {}
    for key, value in stated_keys(table).items():
        if key in compared:
            for below, child in _tables_in(value, (*path, key)):
                found |= uncompared(child, below)
            continue
        direction: Direction = "same" if key in harmless else "unknown"
        entries = {(key, name): each for name, each in value.items()} if isinstance(value, dict) else {(key,): value}
        for steps, each in entries.items():
            origin = each.origin if isinstance(each, Stated) else table.origin.child(*steps)
            found[*path, *steps] = direction, unstructure(each), origin
    return found


def compare_fields(old: Leaves, new: Leaves) -> Iterator[tuple[str | None, Change]]:
    """Yield each change of such a key, with the envelope that it is in."""
    for path, (direction, _, _) in {**old, **new}.items():
        was, now = old.get(path), new.get(path)
        if not (was and now and was[1] == now[1]):
            in_envelope = path[0] == "envelopes"
            reason = "" if direction == "same" else _WHY_UNKNOWN.get(str(path[0]), NOT_COMPARED)
            change = edited(direction, dotted(path[2:] if in_envelope else path), bool(was), bool(now), reason)
            origins: Mapping[str, Any] = {"old_origin": was and was[2], "new_origin": now and now[2]}
            yield str(path[1]) if in_envelope else None, change._replace(**origins)
