"""The table of runtimes: contenox, and the agent programs that follow a policy through our hook.

To add one, add a row here and write the module that it names: `requests.Adapter` says how that module answers events,
and `registration.Registration` how it registers the hook. A hook imports this table before every tool call, so it
imports nothing.
"""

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


def runtime_title(name: str) -> str:
    """Return a runtime's name as people write it."""
    return RUNTIMES[name].title if name in RUNTIMES else name
