import pytest

from lint_support import NO_SEARCH, OFFERED, check_envelope, found, places, shell

SANDBOX = "[sandbox.e]\n"


@pytest.mark.parametrize(
    ("code", "faulty", "fine"),
    [
        ("unsafe-sandbox", 'readable = ["~"]', 'readable = ["~/sdk"]'),
        ("unsafe-sandbox", 'writable = ["/"]', 'writable = ["~/.cache/pip"]'),
        ("unsafe-sandbox", 'writable = ["~/.local"]', 'writable = ["~/.cargo/registry"]'),
        ("no-effect", 'readable = ["/opt/sdk"]', 'readable = ["/home/colleague/sdk"]'),
        ("no-effect", 'readable = ["docs"]', 'readable = [".env"]'),
        ("no-effect", 'writable = [".github/workflows"]', 'writable = ["~/.npm"]'),
    ],
)
def test_an_entry_of_a_sandbox(ws, code, faulty, fine):
    check_envelope(ws, code, SANDBOX + faulty, SANDBOX + fine, OFFERED)


def test_writable_in_the_workspace_is_needless_only_where_every_heir_may_write(ws):
    own = f'[envelopes.e]\nfiles.write = "allow"\n{SANDBOX}writable = ["build"]\n'
    ws.config(own)
    assert places(found(ws)) == [("no-effect", 4)]
    ws.config(own + '[envelopes.child]\nextends = "e"\nfiles.write = "deny"')
    assert found(ws) == []


@pytest.mark.parametrize(
    ("code", "opening"),
    [
        ("unsafe-allowlist", shell("python3")),
        ("write-bypass", f'files.write = "deny"\n{shell("tee")}'),
        ("deny-bypass", f'files.read = {{ grant = "allow", deny_paths = ["**/payroll/**"] }}\n{shell("cat")}'),
    ],
)
def test_what_a_sandbox_confines_is_no_finding(ws, code, opening):
    ws.config(f"{NO_SEARCH}[envelopes.e]\n{opening}\n")
    assert found(ws, code)
    ws.config(f"{NO_SEARCH}[envelopes.e]\n{opening}\n{SANDBOX}")
    assert found(ws, code) == []


@pytest.mark.parametrize(
    ("file", "text", "line"),
    [
        (".claude/settings.json", '{"permissions": {"deny": [\n# lint: allow unread-config\n"Bash"]}}', 2),
        (".claude/settings.local.json", '{"//": "# lint: allow unread-config",\n"model": 5}', 2),
        (".github/hooks/contenox.json", "[]", None),
    ],
)
def test_a_settings_file_that_does_not_load_cannot_be_silenced(ws, file, text, line):
    ws.write(file, text)
    assert places(found(ws)) == [("unread-config", line)]
    ws.write(file, '{"version": 1, "hooks": {}}')
    assert found(ws) == []


def test_what_init_writes_and_harden_leaves_is_clean(ws):
    ws.run("init")
    assert found(ws) == []
    ws.config('[envelopes.mine]\nextends = "auto_edit"')
    ws.write(".contenox/policy-tests.toml", "")
    ws.run("harden", "--protect", "**/payroll/**", "--write")
    assert found(ws) == []
