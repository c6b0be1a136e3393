"""cookie-agent's merged configuration without its secrets, and which files hold a literal one."""

from typing import NamedTuple

from contenox_render.inventory.cookie_agent.load import load_config
from contenox_render.inventory.cookie_agent.report import enabled_servers, redacted_config, sources
from contenox_render.inventory.machine import Machine
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.operations.documents import Document
from contenox_render.project import Project


class ConfigReport(NamedTuple):
    config: Document
    sources: Document
    """The layer that each part of `config` comes from."""
    mcp_servers: list[str]
    credential_files: list[str]

    def to_json(self) -> Document:
        return self._asdict()


def cookie_agent_config(project: Project) -> ConfigReport:
    """Raises `Invalid` with the first fault alone, as cookie-agent stops there."""
    result, credentials = load_config(Machine.of(project))
    if isinstance(result, Diagnostic):
        raise Invalid(result)
    files = [origin.source.path for origin in credentials]
    return ConfigReport(redacted_config(result), sources(result), enabled_servers(result), files)
