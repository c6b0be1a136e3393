"""The agent tools besides contenox that can follow a policy, and what the package of each provides.

A hook imports this module before every tool call, so it imports no target until one is named.
"""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from contenox_render.model.policy import Policy
    from contenox_render.read.places import Places

CONTENOX = "contenox"


class Runtime:
    """An agent program that enforces a policy by running our hook before each tool call."""

    def __init__(
        self,
        name: str,
        *,
        title: str,
        program: str,
        adapter: str,
        registration: str,
        settings_files: tuple[str, ...],
        settings_folders: tuple[str, ...] = (),
    ) -> None:
        self.name, self.title, self.program = name, title, program
        self.adapter, self.registration = f"{__package__}.{adapter}", f"{__package__}.{registration}"
        """The modules that answer its events, and that register the hook with it. They may be one."""
        self.settings_files = settings_files
        """The project files that it loads, relative to the workspace. `export` writes the first."""
        self.settings_folders = settings_folders
        """It also loads each `*.json` file in these."""
        self.export_file = settings_files[0]


_CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
_CLAUDE_CODE = Runtime(
    "claude-code",
    title="Claude Code",
    program="claude",
    adapter="claude_code.hook",
    registration="claude_code.export",
    settings_files=_CLAUDE_SETTINGS,
)
_COPILOT = Runtime(
    "copilot",
    title="Copilot CLI",
    program="copilot",
    adapter="copilot",
    registration="copilot",
    settings_files=(
        ".github/hooks/contenox.json",
        ".github/copilot/settings.json",
        ".github/copilot/settings.local.json",
        *_CLAUDE_SETTINGS,
    ),
    settings_folders=(".github/hooks",),
)
RUNTIMES = {runtime.name: runtime for runtime in (_CLAUDE_CODE, _COPILOT)}
RUNTIME_NAMES = (CONTENOX, *RUNTIMES)
"""What `--in` accepts."""

TARGETS = ("claude-code",)


class Exported(NamedTuple):
    """What is in force of an export."""

    hooks: Mapping[str, str] = {}
    """The policy that each follows, by a text that holds all that bears on how it runs. That text is never shown."""
    denies: frozenset[str] = frozenset()
    """The user's too."""
    recorded: frozenset[str] = frozenset()
    """Those of them that an export is known to have put there."""
    obstacle: str = ""
    """Why a hook that the file may hold would not run."""


class ExportTarget(Protocol):
    """A target's module `export`."""

    SETTINGS_FILE: str
    """From the workspace."""

    def deny_rules(self, policy: "Policy", places: "Places") -> list[str]:
        """Those that an export holds."""

    def exported(self, read: Callable[[str], bytes], places: "Places") -> Exported:
        """`read` gives the content of a file of the workspace, or nothing."""


def _module(target: str, part: str) -> Any:
    return import_module(f"{__package__}.{target.replace('-', '_')}.{part}")


def export_target(name: str) -> ExportTarget:
    target: ExportTarget = _module(name, "export")
    return target
