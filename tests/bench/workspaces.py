"""Workspaces of any size: chains of three envelopes over a shipped one, and agents with a 4 KB prompt."""

from pathlib import Path

_ROOTS = ("default", "read_only", "strict", "auto_edit")
_MODES = ("default", "acceptEdits", "plan")
_PROMPT = "Look at what changed, run the checks that cover it, and list each problem found.\n" * 50


def _envelope(number):
    parent = f"squad{number - 1}" if number % 3 else _ROOTS[number % len(_ROOTS)]
    return f"""
[envelopes.squad{number}]
extends = "{parent}"
description = "Squad {number}."

[envelopes.squad{number}.files.read]
grant = "allow"
approve_paths = ["**/{{*.pem,*.key,.env,.env.*}}", "**/squad{number}/internal/**"]

[envelopes.squad{number}.shell]
grant = "approve"
timeout = "45m"
blacklist = ["shred", "wipefs"]
prefix_allowlist = ["pwd", "make check{number}"]

[envelopes.squad{number}.tools]
"forge.*" = "approve"
"board{number}.query" = "allow"
"""


def write_workspace(root: Path, envelopes: int, agents: int):
    folder = root / ".contenox/agents"
    folder.mkdir(parents=True)
    for number in range(agents):
        fields = f"name: worker{number}\ndescription: Checker {number}\ntools: Read, Edit, Bash\n"
        (folder / f"worker{number}.md").write_text(f"---\n{fields}permissionMode: {_MODES[number % 3]}\n---\n{_PROMPT}")
    overlays = (f"\n[agents.worker{n}.policy.compute]\nmax_tool_calls = {20 + n}\n" for n in range(0, agents, 4))
    (root / ".contenox/agents.toml").write_text("".join((*map(_envelope, range(envelopes)), *overlays)))
