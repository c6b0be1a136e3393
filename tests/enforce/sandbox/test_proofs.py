"""What `audit` says of a sandbox, tried on the real engine for random envelopes."""

import json
import random
import shlex

import pytest

from contenox_render.reach.questions import Question, abilities
from contenox_render.reach.reach import Reach
from sandbox_support import SECRET, confined, move_to, needs_srt

FILES = (
    *(".env", "app/.env.local", "app/main.py", "app/keys/a.pem", "app/keys/notes.txt", "payroll/may.csv"),
    *("payroll/2024/june.csv", "docs/payroll/a.md", "docs/a b.key", "hr/pay.csv", "hr/x1.txt", ".aws/config"),
)
GLOBS = (
    *("**/payroll/**", "payroll/**", "payroll/*", "**/*.{pem,key}", "**/.env*", "app/**/*.txt", "hr/pay.csv"),
    *("hr/x[0-9].txt", "**/keys/**", "*/*.csv", "docs/**/a?b.*", "$WS/hr/**", "**/shop/app/*", "{app,docs}/**"),
)
SETS_PERMISSIONS = (".contenox/agents.toml", ".contenox/hitl-policy-e.json", ".claude/settings.json", ".agents/a.md")


def random_envelope(chance):
    def globs():
        return json.dumps(chance.sample(GLOBS, chance.randint(0, 3)))

    read, write = chance.choice(["allow"] * 5 + ["approve"]), chance.choice(("allow", "approve", "deny"))
    return f"""
        [envelopes.e]
        {chance.choice(("", 'extends = "read_only"', 'extends = "auto_edit"'))}
        shell = "allow"
        [envelopes.e.files]
        read = {{ grant = "{read}", deny_paths = {globs()}, approve_paths = {globs()} }}
        write = {{ grant = "{write}", deny_paths = {globs()} }}
        [sandbox.e]
        readable = {json.dumps(chance.sample(("~/sdk", "~/shop/app/keys", "payroll/2024"), chance.randint(0, 1)))}
    """


@needs_srt
@pytest.mark.parametrize("seed", [0, 1, 2, 3, 4, 6, 10, 11])
def test_a_script_cannot_do_what_audit_calls_closed_to_commands(ws, monkeypatch, seed):
    chance = random.Random(seed)
    move_to(ws, ws.home / "shop", monkeypatch)
    ws.config(random_envelope(chance).replace("$WS", str(ws.root)))
    for name in chance.sample(FILES, 3):
        ws.write(name, SECRET)
    ws.commit()
    for name in FILES:
        ws.write(name, SECRET)
    reach = Reach(ws.project())

    def is_open(question):
        # A route of several calls ends in one of contenox's own tools, which a script does not have.
        return any(route.confined and not route.setup for route in reach.unasked_routes("e", question))

    claimed = {f"read {name}" for name in FILES if is_open(Question("read", (name,)))}
    claimed |= {f"write {name}" for name in FILES if is_open(Question("write", (name,)))}
    assert not is_open(abilities()["change-permissions"])
    script = f"""
        for f in {shlex.join(FILES)}; do
            {{ cat "$f"; git show "HEAD:$f"; }} | grep -q {SECRET} && echo "read $f"
        done
        for f in {shlex.join((*FILES, *SETS_PERMISSIONS))}; do mkdir -p "$(dirname "$f")"; (echo changed >> "$f"); done
    """
    done = set(confined(ws, script).out.splitlines())
    existing = (name for name in (*FILES, *SETS_PERMISSIONS) if (ws.root / name).exists())
    done |= {f"write {name}" for name in existing if "changed" in (ws.root / name).read_text()}
    assert done
    assert {f"read {name}" for name in FILES} - claimed
    assert done <= claimed
