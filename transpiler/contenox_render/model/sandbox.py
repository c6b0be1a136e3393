"""`[sandbox.NAME]`: what the commands of one envelope may reach when the operating system confines them."""

from typing import Annotated

from attrs import frozen

from contenox_render.model.origin import Stated
from contenox_render.model.table import Matching, Table, key

_LABEL = r"[A-Za-z0-9_](?:[A-Za-z0-9_-]{0,62})"
_PORT = r"(?:[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"

Host = Annotated[
    str,
    Matching(
        rf"(?:localhost|(?:\*\.)?{_LABEL}(?:\.{_LABEL}){{1,126}})(?::{_PORT})?",
        "a host name",
        'write one name with no scheme or path, such as "pypi.org", or "*.example.com" for its subdomains',
    ),
]
SandboxPath = Annotated[
    str,
    Matching(
        r"(?:~|~/[^*?\[\]{}$\x00-\x1f]*|[^~\s*?\[\]{}$\x00-\x1f][^*?\[\]{}$\x00-\x1f]*)",
        "a plain path",
        'name one file or folder, such as "~/.cache/pip"; wildcards, $VARIABLES and ~user are not expanded',
    ),
]
VariableName = Annotated[
    str,
    Matching(
        r"[A-Za-z_][A-Za-z0-9_]*",
        "the name of an environment variable",
        'write the name alone, such as "DATABASE_URL", with no value and no wildcard',
    ),
]


@frozen(eq=False, repr=False, kw_only=True)
class Sandbox(Table):
    """A path starts at `~`, at `/`, or at the top of the workspace."""

    hosts: tuple[Stated[Host], ...] = key("The hosts that commands may reach. By default, none.", ())
    readable: tuple[Stated[SandboxPath], ...] = key("What commands may read in home, besides the usual toolchains.", ())
    writable: tuple[Stated[SandboxPath], ...] = key(
        "What commands may change, besides the workspace and a temporary folder.", ()
    )
    env: tuple[Stated[VariableName], ...] = key("Variables that commands get although they look like credentials.", ())

    @property
    def envelope(self) -> str:
        """The NAME in `[sandbox.NAME]`."""
        return str(self.origin.path[1])
