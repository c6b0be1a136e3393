"""Which of a manifest's files travel: the optional ones do only if the user's list names them."""

import os

from contenox_render.inventory.agentcookie.manifest import Manifest
from contenox_render.inventory.agentcookie.paths import STATE_FOLDER
from contenox_render.inventory.private_file import MAX_FILE_BYTES
from contenox_render.syntax.file_system import FileSystem


def _opted_in(name: str, fs: FileSystem, home: str) -> set[str]:
    try:
        data = fs.read(os.path.join(home, STATE_FOLDER, "file-optin", f"{name}.keys"), MAX_FILE_BYTES)
    except OSError:
        return set()
    # Comments and empty lines need no dropping: no key looks like one.
    return {line.strip() for line in data.decode(errors="replace").split("\n")}


def carried_keys(manifest: Manifest, fs: FileSystem, home: str) -> set[str]:
    listed = _opted_in(manifest.name, fs, home) if any(item.optional for item in manifest.files) else set()
    return {item.key for item in manifest.files if not item.optional or item.key in listed}
