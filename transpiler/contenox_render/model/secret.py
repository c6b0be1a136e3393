"""A file that some tool declares to be a secret."""

from typing import NamedTuple

from contenox_render.model.origin import Origin


class Secret(NamedTuple):
    path: str
    """Absolute; or as written, if that is relative or `~user/...`. With no home, `~/...` keeps its `~`."""
    origin: Origin
    """The declaration. Its source is private, so its lines are never quoted."""
    declared_by: str
    is_folder: bool = False
    """Known to be a folder, whose contents are the secret."""
