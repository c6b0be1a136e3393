"""Name the copies of policies that we install in home, and read the record that marks each one as ours."""

import os
import re
from typing import NamedTuple

from contenox_render.files.disk import FILE, FOLDER, digest
from contenox_render.model.file_names import policy_file_name
from contenox_render.read.places import STATE_FOLDER, Places

RECORDS_FOLDER = ".render-installed"

_DIGEST_DIGITS = 12
_MOST_OF_FOLDER, _MOST_OF_POLICY = 48, 128
_INSTALLED_NAME = rf"[a-z0-9][a-z0-9_-]*-[0-9a-f]{{{_DIGEST_DIGITS}}}-[a-z0-9_-]+"
_MAX_RECORD_BYTES = 64 * 1024


class Record(NamedTuple):
    """Where an installed copy came from."""

    workspace: str
    policy: str
    digests: list[str]
    """The digests of what we last wrote, and of what that replaced: a kill may have left either."""
    source: str | None = None
    """The agent's file or folder; empty for any other policy. Records of format version 2 do not say."""


def _readable(text: str, limit: int, if_nothing_is_left: str) -> str:
    from unicodedata import normalize

    letters = re.sub("[\u0300-\u036f]", "", normalize("NFKD", text)).lower()
    return re.sub(r"[^a-z0-9_-]+", "-", letters).lstrip("-_")[:limit].rstrip("-") or if_nothing_is_left


def installed_name(workspace: str, policy: str) -> str:
    """Return the name of a policy's copy. Its digest tells copies apart, and the rest is for people to read."""
    identity = digest(os.fsencode(f"{workspace}\0{policy}")).hex()[:_DIGEST_DIGITS]
    folder = _readable(os.path.basename(workspace), _MOST_OF_FOLDER, "workspace")
    return f"{folder}-{identity}-{_readable(policy, _MOST_OF_POLICY, 'policy')}"


def copy_path(places: Places, name: str) -> str:
    """Return where the copy with this installed name goes."""
    return os.path.join(places.real_home, STATE_FOLDER, policy_file_name(name))


def records_folder(places: Places) -> str:
    return os.path.join(places.real_home, STATE_FOLDER, RECORDS_FOLDER)


def record_path(places: Places, name: str) -> str:
    return os.path.join(records_folder(places), f"{name}.json")


def has_installed_form(name: str) -> bool:
    """Whether `installed_name` could have made this name."""
    return bool(re.fullmatch(_INSTALLED_NAME, name))


def is_installed_copy(places: Places, name: str) -> bool:
    """Whether this names a copy, of any workspace. It must have our form, so no record can hide a user's policy."""
    return has_installed_form(name) and places.fs.kind(record_path(places, name)) == FILE


def read_record(places: Places, name: str) -> Record | None:
    """Return a copy's record, or None if it is missing or damaged."""
    import json

    if not is_installed_copy(places, name):
        return None
    try:
        written = json.loads(places.fs.read(record_path(places, name), _MAX_RECORD_BYTES))
        record = Record(written["workspace"], written["policy"], list(written["digests"]), written.get("source"))
        return record if installed_name(record.workspace, record.policy) == name else None
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return None


def record_bytes(record: Record) -> bytes:
    import json  # Unlike orjson, it can spell a folder's name that is not UTF-8.

    return json.dumps(record._asdict(), indent=2).encode() + b"\n"


def installed_policies(places: Places) -> list[str]:
    """Return the names of this workspace's policies that have a copy."""
    folder = records_folder(places)
    files = places.fs.entries(folder) if places.fs.kind(folder) == FOLDER else []
    records = (read_record(places, name.removesuffix(".json")) for name, _ in files)
    return sorted({record.policy for record in records if record and record.workspace == places.workspace})
