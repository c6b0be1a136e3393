"""Which changes a reviewer must see first: secrets, then own permissions, then running programs."""

import re

from contenox_render.analysis.diff.change import Change
from contenox_render.targets.contenox.axes import SHELL_TOOL, WRITE_TOOLS
from contenox_render.targets.contenox.tools import built_in_tools

SECRETS, OWN_PERMISSIONS, RUNNING, OTHER = range(4)

# This only orders a report, so a guess from the path will do.
_SECRET_PATH = re.compile(
    r"\.(ssh|gnupg|aws|azure|kube|oci|env|pem|key|kdbx|netrc|npmrc|pypirc|docker|mozilla)\b|id_(rsa|dsa|ecdsa|ed25519)"
    r"|gcloud|secret|credential|password|token|wallet|keyring|keychain|keystore|_history",
    re.IGNORECASE,
)
_PERMISSIONS_PATH = re.compile(r"\.(contenox|claude|agents)/|hitl-policy")
_BY_SETTING = {
    "._denied_path_substrings": SECRETS,
    "._allowed_dir": SECRETS,
    "attention.": OWN_PERMISSIONS,
    "invariant ": OWN_PERMISSIONS,
    "test ": OWN_PERMISSIONS,
    "effects.": OWN_PERMISSIONS,
    "mcpServers.": RUNNING,
    "trusted_binaries.": RUNNING,
    "native-ssh": RUNNING,
    SHELL_TOOL[0]: RUNNING,
}


def gravity(change: Change) -> int:
    """Lower is graver."""
    if change.call is None:
        about = f"{change.setting} {change.after}" if change.setting == "toolsets" else change.setting
        return min((rank for words, rank in _BY_SETTING.items() if words in about), default=OTHER)
    tool, path = (change.call.tools, change.call.tool), str(change.call.args.get("path", ""))
    effects = known.effects if (known := built_in_tools().get(tool)) else frozenset()
    if _SECRET_PATH.search(path):
        return SECRETS
    if (tool in WRITE_TOOLS and _PERMISSIONS_PATH.search(path)) or "starts-agent" in effects:
        return OWN_PERMISSIONS
    return RUNNING if "runs" in effects else OTHER
