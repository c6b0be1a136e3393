import pytest

from lint_support import OFFERED, SAFE, check_envelope, found, shell

HOSTS = 'network.read = { grant = "allow", deny_hosts = ["intranet.test"] }'


@pytest.mark.parametrize(
    ("faulty", "fine", "fix"),
    [
        ('network.write = "deny"', 'network.write = "approve"', SAFE),
        ('default_action = "allow"\nnetwork.read = "approve"', 'default_action = "deny"\nnetwork.read = "deny"', SAFE),
        (HOSTS, f'{HOSTS}\n[tools_policies.native-web]\n_denied_hosts = "intranet.test"', SAFE),
        ('missions.fire = "approve"', 'missions.fire = "allow"', None),
        ('always_deny = [{ tools = "mission" }]', 'always_deny = [{ tools = "forge" }]', None),
        (shell("pytest"), f'{shell("pytest")}\n[tools_policies.local_shell]\n_allowed_commands = "pytest"', OFFERED),
    ],
)
def test_what_nothing_enforces(ws, faulty, fine, fix):
    check_envelope(ws, "not-enforced", faulty, fine, fix)


def test_a_deny_added_to_a_shipped_envelope_keeps_its_quarantine(ws):
    ws.config(f"[envelopes.read_only]\n{HOSTS}")
    assert ws.run("lint", "--fix").code == 0
    for call in (["local_fs.read_file", "path=.gnupg/key"], ["native-web.web_head", "url=https://intranet.test/"]):
        assert ws.run("explain", "read_only", *call, "--as-runtime", "--format", "json").json["action"] == "deny"


def test_restating_the_shipped_allowlist_does_not_make_its_faults_the_users(ws):
    ws.config('[envelopes.default.shell]\nprefix_allowlist = ["pytest", "rg"]')
    assert found(ws) == []
