import pytest

from lint_support import NO_SEARCH, OFFERED, SAFE, apply, check_envelope, found, paths, places, shell
from support import deny_rule

DENY = paths("**/payroll/**", "read")


def test_a_search(ws):
    check_envelope(ws, "deny-bypass", DENY, f'tools."native-fs-browse.grep" = "approve"\n{DENY}', SAFE)


@pytest.mark.parametrize(
    ("opening", "closed"),
    [
        (shell("head"), shell("ls", "go test")),
        (shell("git show"), shell("git branch")),
        ('tools.native-jq = "allow"', 'tools.forge = "allow"'),
        ('tools."native-git.git_show" = "allow"', 'tools."native-git.git_status" = "allow"'),
    ],
)
def test_other_routes(ws, opening, closed):
    check_envelope(ws, "deny-bypass", f"{opening}\n{DENY}", f"{closed}\n{DENY}", top=NO_SEARCH)


def test_one_allowlist_gives_one_finding_that_points_at_its_entries(ws):
    globs = [f"**/payroll{number}/**" for number in range(11)]
    ws.config(
        f'{NO_SEARCH}[envelopes.e]\n{shell("cat", "tail")}\nfiles.read = {{ grant = "allow", deny_paths = {globs} }}'
    )
    (finding,) = found(ws)
    assert "and 10 more denied paths" in finding.message
    assert [each.origin.path[-2:] for each in finding.related] == [("prefix_allowlist", 0), ("prefix_allowlist", 1)]


def test_a_broken_file_of_tests_hides_nothing(ws):
    ws.config(f"{NO_SEARCH}[envelopes.e]\n{shell('cat')}\n{DENY}")
    ws.write(".contenox/policy-tests.toml", "[effects")
    assert places(found(ws)) == [("deny-bypass", 5)]


def test_a_vouch_that_the_catalogue_contradicts(ws):
    ws.write(".contenox/policy-tests.toml", '[effects.commands]\n"go test" = []\ndeploy = []\ncat = []')
    (finding,) = found(ws)
    assert places([finding]) == [("false-vouch", 4)]
    assert "`cat FILE`" in finding.message
    apply(ws, finding.fixes[0])
    assert found(ws) == []
    ws.write(".contenox/policy-tests.toml", '[effects.commands]\ncat = ["reads"]')
    assert found(ws) == []


def test_a_read_deny_that_equals_a_shipped_write_glob_is_the_users_own(ws):
    glob = ws.project().build().defaults.envelopes["ask_always"].files.write.deny_paths[0].value
    own = f'files.read = {{ grant = "allow", deny_paths = ["{glob}"] }}'
    ws.config(f'[envelopes.e]\nextends = "ask_always"\n{shell("cat")}\n{own}')
    assert found(ws, "deny-bypass")


def test_the_search_fix_keeps_what_is_skipped_and_hides_no_whole_tree(ws):
    ws.agent()
    own = NO_SEARCH.replace("[", "[agents.helper.").replace("payroll", "own")
    text = ws.config(f"{NO_SEARCH}[envelopes.e]\n{paths('**/src/**/*.key', 'read')}\n{own}")
    assert ws.run("lint", "--fix").code == 0
    assert '"payroll,.key"' in text.read_text()
    assert '"own,.key"' in text.read_text()


def test_a_dead_deny_is_mended_though_a_route_stays_open(ws):
    ws.config(f"[envelopes.e]\n{shell('cat')}\n{paths('payroll/', 'read')}")
    ws.run("lint", "--fix")
    assert places(found(ws)) == [("deny-bypass", 3)]


@pytest.mark.parametrize(("writer", "fine"), [("sed -n", "git log"), ("tee", "cat"), ("gofmt -w", "go build")])
def test_a_program_that_writes(ws, writer, fine):
    check_envelope(ws, "write-bypass", shell(writer), shell(fine), OFFERED)


def test_a_writer_is_fine_where_writing_is_allowed(ws):
    ws.config(f'[envelopes.e]\nfiles.write = "allow"\n{shell("tee", "cp")}')
    assert found(ws) == []


def test_a_path_that_is_denied_only_to_reading(ws):
    both = f'files.write = "allow"\nalways_deny = [{deny_rule("**/payroll/**")}]'
    check_envelope(ws, "write-bypass", f'files.write = "allow"\n{DENY}', both, OFFERED, top=NO_SEARCH)


@pytest.mark.parametrize(
    ("unsafe", "fine"),
    [
        ("bash -c", "make check"),
        ("python3.12 -m", "python3 -m pytest"),
        ("uv run", "node --version"),
        ("git -C web", "git -C web status"),
        *((program, "npm test") for program in ("git", "gh", "npm", "docker", "kubectl", "terraform", "tar", "cargo")),
    ],
)
def test_an_entry_that_runs_anything(ws, unsafe, fine):
    check_envelope(ws, "unsafe-allowlist", shell(unsafe), shell(fine), OFFERED)
