"""What a profile hides and protects, as data and as the settings that `sandbox POLICY` prints."""

import os

import pytest

from contenox_render.read import places
from contenox_render.runtimes.sandbox.environment import cache_exports, credential_variables
from contenox_render.runtimes.sandbox.profile import committed_hidden_files, profile_of
from sandbox_support import ENVELOPE, SECRET, committed_shop, move_to

shop = pytest.fixture(committed_shop)


def profile(ws):
    return profile_of(ws.project(), "e")


def listed(ws, key):
    """One list of the printed settings, with paths from the workspace."""
    entries = ws.run("sandbox", "e").json["filesystem"][key]
    return {os.path.relpath(each if isinstance(each, str) else each["path"], ws.root) for each in entries}


def hidden(ws):
    return listed(ws, "denyRead") - {".."}


USUALLY_HIDDEN = {".env", "deploy/site.pem", "payroll/may.csv", "hr/private"}


@pytest.mark.parametrize(
    ("path", "is_hidden"),
    [
        *((path, True) for path in (".env", "a/b.pem", "a/payroll/b", "hr/private/a", "a/.ssh/b", "~/notes/a")),
        *((path, False) for path in ("src/app.py", "a/hr/private/b", "~/.gitconfig", "~/.cargo/bin/a", "/srv/a.pem")),
        ("~/.cargo/credentials.toml", True),
        ("~/.nvm/.npmrc", True),
    ],
)
def test_hides(shop, path, is_hidden):
    assert profile(shop).hides(path) == is_hidden


@pytest.mark.parametrize(
    ("path", "is_writable"),
    [
        *((path, True) for path in ("src/new.py", "a.lock", ".git/index")),
        *((path, False) for path in ("VERSION", "vendor/a", ".contenox/a", ".git/config", ".husky/a", "~/a", "/srv/a")),
    ],
)
def test_can_write(shop, path, is_writable):
    assert profile(shop).can_write(path) == is_writable


def test_committed_content_is_left_alone_until_it_changes(shop):
    assert hidden(shop) == USUALLY_HIDDEN
    shop.write(".env.example", "public\r\n")
    assert hidden(shop) == USUALLY_HIDDEN
    shop.write(".env.example", SECRET)
    shop.git("add", ".env.example", ".env")
    assert hidden(shop) == USUALLY_HIDDEN | {".env.example"}
    assert committed_hidden_files(shop.project(), profile(shop)) == [".env.example", "payroll/README"]


def test_what_it_cannot_hold_is_said(shop, snapshot):
    shop.config(f'{ENVELOPE}readable = ["~/.aws"]')
    shop.write("payroll/README", "changed")
    (shop.root / "CLAUDE.md").symlink_to("VERSION")
    shop.git("remote", "add", "origin", "https://me:hunter2hunter2@example.invalid/a")
    shop.git("config", "commit.gpgsign", "true")
    assert shop.run("sandbox", "e").err == snapshot


def test_a_read_grant_that_asks_hides_all_that_is_not_committed(shop):
    shop.config('[envelopes.e]\nfiles.read = "approve"\n[sandbox.e]')
    shop.write("src/new.py", "")
    assert hidden(shop) == {".env", "deploy", "hr", "payroll/may.csv", "src/new.py", ".contenox/agents.toml"}


def test_with_no_read_grant_only_the_usual_secrets_are_hidden(shop):
    shop.config('[envelopes.e]\ndefault_action = "deny"\n[sandbox.e]')
    assert hidden(shop) == {".env", "deploy/site.pem"}


def test_an_absolute_rule_holds_outside_the_workspace(shop, tmp_path):
    for name in ("keys/a.txt", "keys/b.md", "vault/c"):
        shop.write(str(tmp_path / name), SECRET)
    shop.config(ENVELOPE.replace('"hr/private/**"', f'"{tmp_path}/keys/*.txt", "{tmp_path}/{{vault,none}}/**"'))
    assert {each for each in hidden(shop) if each.startswith("..")} == {"../../keys/a.txt", "../../vault"}


@pytest.mark.parametrize("glob", ["$WS/src/**", "$WS/src/*", "**/home/shop/src/**", "**/shop/src/*"])
def test_a_rule_may_name_the_workspaces_own_path(shop, glob):
    shop.config(ENVELOPE.replace("hr/private/**", glob.replace("$WS", str(shop.root))))
    shop.write("src/new.py", SECRET)
    assert "src/new.py" in hidden(shop)


def test_a_workspace_in_a_folder_of_a_denied_name_is_not_hidden_whole(ws, monkeypatch):
    move_to(ws, ws.home / "payroll/app", monkeypatch)
    ws.config(ENVELOPE)
    ws.write("a.py", "")
    ws.write("payroll/b", "")
    assert listed(ws, "denyRead") == {"../..", "payroll"}


def test_a_link_hides_what_it_leads_to(shop):
    (shop.root / ".env.local").symlink_to(shop.write("conf/real", SECRET))
    (shop.root / "hr").rename(shop.root / "people")
    (shop.root / "hr").symlink_to("people")
    (shop.root / "all.pem").symlink_to(shop.home)
    assert hidden(shop) == USUALLY_HIDDEN - {"hr/private"} | {"conf/real", "people/private"}


def test_odd_names_are_hidden_too(shop):
    shop.write("app/[id]/.env", SECRET)
    shop.write(os.fsdecode(b"odd/\xff/a.pem"), SECRET)
    assert hidden(shop) == USUALLY_HIDDEN | {"app/[id]/.env", "odd"}
    assert {"path": f"{shop.root}/app/[id]/.env", "literal": True} in shop.run("sandbox", "e").json["filesystem"][
        "denyRead"
    ]


def test_a_folder_that_cannot_be_listed_is_hidden_whole(shop, monkeypatch):
    real = os.scandir

    def scandir(path):
        if str(path).endswith("/deploy"):
            raise PermissionError
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    assert "deploy" in hidden(shop)


def test_letter_case_follows_the_disk(shop, monkeypatch):
    shop.write("KEY.PEM", SECRET)
    assert "KEY.PEM" not in hidden(shop)
    monkeypatch.setattr(places, "ignores_case", lambda _: True)
    assert "KEY.PEM" in hidden(shop)


def test_a_list_of_public_certificates_stays_readable(shop):
    shop.write("a/certifi/cacert.pem", "-----BEGIN CERTIFICATE-----")
    shop.write("b/certifi/cacert.pem", "-----BEGIN CERTIFICATE----- PRIVATE KEY")
    assert hidden(shop) == USUALLY_HIDDEN | {"b/certifi/cacert.pem"}


def test_settings_are_protected_at_any_depth_but_not_in_packages(shop):
    for name in ("a/.vscode/tasks.json", "a/hitl-policy-x.json", "node_modules/b/.vscode/tasks.json", "git.inc"):
        shop.write(name, "")
    shop.git("config", "include.path", "../git.inc")
    shop.git("init", "-q", "inner")
    protected = listed(shop, "denyWrite")
    assert {"a/.vscode", "a/hitl-policy-x.json", "git.inc", "inner/.git/config", "vendor"} < protected
    assert not [path for path in protected if path.startswith("node_modules") or path == ".git"]


def test_a_planted_pointer_does_not_open_another_repository(ws, monkeypatch):
    move_to(ws, ws.home / "private", monkeypatch)
    ws.commit()
    ws.git("worktree", "add", "-q", "../tree")
    move_to(ws, ws.home / "plain", monkeypatch)
    ws.config(ENVELOPE)
    for target in ("../private/.git", "../private/.git/worktrees/tree"):
        ws.write(".git", f"gitdir: {target}\n")
        assert listed(ws, "allowRead") == listed(ws, "allowWrite") == {"."}


def test_a_listed_folder_is_not_followed_through_a_link_that_a_command_could_make(shop):
    shop.config(f'{ENVELOPE}writable = ["out"]\nreadable = ["~/sdk"]')
    (shop.root / "out").symlink_to(shop.home / "notes")
    (shop.home / "sdk").symlink_to(shop.write("~/sdk-1.2/a", "").parent)
    assert listed(shop, "allowWrite") == {"."}
    assert listed(shop, "allowRead") == {".", "../.gitconfig", "../sdk-1.2"}


def test_home_cannot_be_the_workspace(ws, monkeypatch):
    move_to(ws, ws.home, monkeypatch)
    ws.config(ENVELOPE)
    assert "holds your home folder" in ws.run("sandbox", "e").err


def test_a_policy_with_no_sandbox_is_told_how_to_get_one(ws):
    result = ws.run("sandbox", "default")
    assert (result.code, result.out) == (2, "")
    assert "[sandbox.default]" in result.err


def test_credentials_are_found_by_name_or_value(shop):
    shop.config(f'{ENVELOPE}env = ["WANTED_TOKEN"]')
    secret = dict.fromkeys(("DEPLOY_TOKEN", "PGPASSWORD", "STRIPE_KEY", "SECRET_KEY_BASE", "MYSQL_PWD"), "x")
    secret |= {"DATABASE_URL": "postgres://me:hunter2@db/app", "ODD": "ghp_" + "a1B2" * 9}
    plain = dict.fromkeys(("WANTED_TOKEN", "TOKENIZERS_PARALLELISM", "PWD", "GIT_AUTHOR_NAME", "KEYMAP"), "x")
    plain |= {"REDIS_URL": "redis://db/0", "GIT_CONFIG_KEY_0": "a.b", "GITHUB_SHA": "0a1b" * 10}
    assert credential_variables(profile(shop), secret | plain) == sorted(secret)


@pytest.mark.parametrize(
    ("keys", "moved", "kept"),
    [
        ("", {"GOCACHE", "PIP_CACHE_DIR", "UV_CACHE_DIR", "npm_config_cache"}, {"GOMODCACHE", "CARGO_HOME"}),
        ('hosts = ["proxy.golang.org"]', {"GOMODCACHE", "GOPROXY"}, {"CARGO_HOME"}),
        ('hosts = ["*.crates.io"]', {"CARGO_HOME"}, set()),
        ('writable = ["~/.cache/pip"]', {"GOCACHE"}, {"PIP_CACHE_DIR"}),
    ],
)
def test_a_cache_is_moved_where_a_command_would_write_to_it(shop, keys, moved, kept):
    shop.config(ENVELOPE + keys)
    names = {line.split()[1].partition("=")[0] for line in cache_exports(profile(shop), {}, "/own")}
    assert moved <= names
    assert not kept & names
