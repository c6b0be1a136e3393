import re

import pytest

from import_support import Imported

# The rules; their fates, in the order deny, ask, allow; and the calls that are allowed, asked about and denied.
CASES = {
    "no rules": ({}, "", "read a, run git status", "write a, run cat a, run git branch -D x, jira.close", ""),
    "acceptEdits keeps the guards": (
        {"defaultMode": "acceptEdits"},
        "",
        "write a",
        "write a/.git/config, write .npmrc, write .contenox/agents.toml, run rm a",
        "",
    ),
    "dontAsk": (
        {
            "defaultMode": "dontAsk",
            "ask": ["Read(a)", "Bash(git push *)"],
            "allow": ["Edit(src/**)", "Bash(git log *)"],
        },
        "carried carried carried carried",
        "read b, write src/b, run git log",
        "",
        "read a, write b, write src/.git/x, run git push, run x, jira.close",
    ),
    "plan": (
        {"defaultMode": "plan", "allow": ["Edit", "Write", "Edit(src/**)", "Bash(make *)"]},
        "dropped dropped dropped carried",
        "run make",
        "write src/a",
        "",
    ),
    "bypassPermissions": ({"defaultMode": "bypassPermissions"}, "", "", "write a, run x", ""),
    "a deny on a subcommand spares the others that are allowed": (
        {"deny": ["Bash(git push:*)"], "allow": ["Bash(git *)", "Bash(git lfs *)"]},
        "stricter dropped carried",
        "run git commit -m x, run git lfs pull",
        "run git status && git push, run git -C . push, run git frobnicate",
        "run git push, run /usr/bin/git push origin",
    ),
    "a deny on a subcommand leaves the others to be asked about": (
        {"deny": ["Bash(git push:*)", "Bash(rm -rf *)", "Bash(make version)", "Read(.env)"]},
        "carried carried stricter carried",
        "",
        "run git diff, run rm a, run make build",
        "run git push -f, run rm -rf a, run make version",
    ),
    "under a grant of allow, what the standing deny misses asks": (
        {"deny": ["Bash(git push:*)"], "allow": ["Bash"]},
        "stricter stricter",
        "run make, run git commit -m x",
        "run git push 'a;b', run ls && git push",
        "run git push",
    ),
    "where nothing asks, what the standing deny would miss is denied": (
        {"deny": ["Bash(git push:*)"], "allow": ["Bash"], "defaultMode": "dontAsk"},
        "stricter stricter",
        "run make, run git commit -m x",
        "",
        "run git push, run git push 'a;b'",
    ),
    "a deny that ends inside a word": (
        {"deny": ["Bash(git push --force*)", "Bash(git rebase*)", "Bash(npm run deploy*)", "Bash(rm -rf /*)"]},
        "stricter stricter stricter stricter",
        "run git status",
        "run git push origin, run npm run dev, run rm a",
        "run git push --force-with-lease, run git rebase main, run npm run deploy:prod, run rm -rf /tmp/a",
    ),
    "a deny on a later word, and one on a pipe": (
        {"deny": ["Bash(cat *.env*)", "Bash(find * -delete)", "Bash(curl * | sh)"], "allow": ["Bash(curl *)"]},
        "stricter stricter stricter dropped",
        "",
        "run cat README.md, run find ., run curl a",
        "run cat app/.env.local, run find a -delete",
    ),
    "a partly denied writer stays denied for the files that may not be edited": (
        {"deny": ["Bash(rm -rf *)", "Edit(uv.lock)"]},
        "stricter carried",
        "",
        "",
        "run rm uv.lock",
    ),
    "a leading * before a known command": (
        {"deny": ["Bash(*git push*)"]},
        "stricter",
        "",
        "run echo git push, run git status",
        "run git push origin",
    ),
    "an allow inside a denied prefix is reported as dropped": (
        {"deny": ["Bash(rm -rf /*)"], "allow": ["Bash(rm -rf build:*)"]},
        "stricter dropped",
        "",
        "",
        "run rm -rf build",
    ),
    "an ask that the grant meets": (
        {"ask": ["Bash(gh pr merge *)"], "allow": ["Bash(gh pr *)", "Bash(gh issue *)"]},
        "stricter dropped carried",
        "run gh issue list, run gh pr view",
        "run gh pr merge 1",
        "",
    ),
    "every command, but for some": (
        {"deny": ["Bash(curl *)", "Bash(mkfs*)"], "ask": ["Bash(git push *)"], "allow": ["Bash"]},
        "carried carried stricter stricter",
        "run x, run git status",
        "run git push, run env curl x, run timeout 5 git push",
        "run curl x, run mkfs.ext4 x",
    ),
    "every command, beside a path deny": (
        {"deny": ["Edit(uv.lock)"], "allow": ["Bash"]},
        "carried dropped",
        "",
        "run rm uv.lock, run ls > uv.lock",
        "",
    ),
    "a leading wildcard": (
        {"deny": ["Bash(* --force)"], "allow": ["Bash(make *)", "Bash"]},
        "stricter dropped dropped",
        "",
        "run make --force, run echo --force",
        "",
    ),
    "allows with no faithful form": (
        {
            "allow": [
                "Bash(make all)",
                "Bash(git * main)",
                "Bash(find *)",
                "Bash(xargs *)",
                "Bash(A=1 x *)",
                "Bash(~/x *)",
            ]
        },
        "dropped " * 6,
        "",
        "run make all x, run git push, run find . -delete, run xargs rm",
        "",
    ),
    "a prefix that ends inside a word": (
        {"allow": ["Bash(go test*)", "Bash(go test ./...)"]},
        "stricter carried",
        "run go test ./...",
        "run go run",
        "",
    ),
    "a wrapper beside a deny": (
        {"deny": ["Bash(rm *)"], "allow": ["Bash(sudo *)"]},
        "carried dropped",
        "",
        "run sudo rm x",
        "",
    ),
    "commands beside a Read deny": (
        {"deny": ["Read(.env)"], "allow": [f"Bash({x} *)" for x in ("cat", "uv run python", "rm", "npm test", "ls")]},
        "carried dropped dropped dropped carried carried",
        "run npm test, run ls src",
        "run cat a, run rm a",
        "run ls -l a/.env, read a/.env, write .env, read .env/a",
    ),
    "a denied folder with an everyday name": (
        {"deny": ["Read(build)"], "allow": ["Bash(ls *)", "Bash(npm run *)"]},
        "carried dropped carried",
        "run npm run build",
        "run ls build",
        "read build/a",
    ),
    "paths": (
        {"deny": ["Read(*key*)", "Read(/a/*/b/**)", "Edit(~/c)", "Read(//etc/**)", "Read([!d].x)", "Read(!e)"]},
        "carried stricter stricter stricter carried stricter",
        "read c, read etc/a",
        "",
        "read keys/a/b, read /w/a/x/b/c/d, write /home/u/c, read /etc/a, read d.x",
    ),
    "a folder with a wildcard in its name": ({"deny": ["Read(*secret*/**)"]}, "lost", "", "", "read a/secrets/b/c"),
    "an ask does not open what is denied": (
        {"deny": ["Write", "Grep"], "ask": ["Edit(a)", "Read(a)"]},
        "stricter carried carried carried",
        "",
        "read a",
        "write a, native-fs-browse.grep a",
    ),
    "allowed paths": (
        {"allow": ["Edit(src/**)", "Edit(!src/gen/**)", "Edit(*.md)", "Edit(~/a)", "Edit(a/*/**/b)"]},
        "carried stricter carried dropped dropped",
        "write src/a/b, write a/b.md",
        "write a/src/b, write src/gen/a, write .claude/a.md, write a/x/b",
        "",
    ),
    "a bare name allows one tool": ({"allow": ["Edit"]}, "carried", "local_fs.edit_file a", "write a", ""),
    "dead denies are honoured": (
        {
            "deny": [
                "Write(a)",
                "Read(file_path=b)",
                "bash(curl *)",
                "Bash(nc :* )",
                "Read(*.{pem,key})",
                "Read(../c/**)",
                5,
            ]
        },
        "dead " * 7,
        "",
        "",
        "write a, read b, run curl, run nc, read a.key, read ../c/d",
    ),
    "dead allows are not": (
        {"allow": ["Write(a)", "bash(x *)", "Bash(y:* z)", "*", "mcp__*", "mcp__s__t(x)", "Edit(#a)"]},
        "dead " * 7,
        "",
        "write a, write #a, run x, run y z, s.t",
        "",
    ),
    "servers": (
        {
            "deny": ["mcp__*__drop", "mcp__b__put_*"],
            "ask": ["mcp__c"],
            "allow": [
                "mcp__a",
                "mcp__a__drop",
                "mcp__b",
                "mcp__b__get",
                "mcp__c__get",
                "mcp__d__get_*",
                "mcp__local_shell",
            ],
        },
        "carried stricter carried carried dropped dropped carried dropped dropped dropped",
        "a.get, b.get",
        "c.get, d.get_x, run x",
        "a.drop, b.put_x, c.drop",
    ),
    "every tool": ({"deny": ["*"]}, "lost", "", "", "read a, write a, run ls, a.b, native-web.web_get"),
    "hosts": (
        {"deny": ["WebFetch(domain:*.a.test)"], "allow": ["WebFetch"]},
        "stricter carried",
        "native-web.web_get https://b.test/",
        "",
        "native-web.web_get https://x.a.test./",
    ),
    "a host that asks": (
        {"ask": ["WebFetch(domain:a.test)"], "allow": ["WebFetch", "WebFetch(domain:b.test)"]},
        "stricter dropped dropped",
        "",
        "native-web.web_get https://a.test/, native-web.web_get https://c.b.test/",
        "",
    ),
    "tools that only Claude Code has": (
        {"deny": ["WebSearch", "Agent(Explore)"], "allow": ["Skill(x)"]},
        "carried lost dropped",
        "",
        "",
        "claude-code.WebSearch",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_each_kind_of_rule(ws, case):
    permissions, fates, *calls = CASES[case]
    result = Imported(ws, **permissions)
    kinds = zip(("allow", "approve", "deny"), calls, strict=True)
    expected = {call: action for action, written in kinds for call in written.split(", ") if call}
    assert {call: result.decides(call) for call in expected} == expected
    assert result.fates == fates.split()


def test_a_deny_names_the_allows_that_it_costs(ws):
    result = Imported(ws, deny=["Bash(npm publish *)"], allow=["Bash(npm *)", "Bash(npm test *)"])
    assert result.report.rules[0].why.endswith("it costs Bash(npm *)")


@pytest.mark.parametrize("kind", ["allow", "deny"])
@pytest.mark.parametrize(
    "command",
    [
        "aws configure set aws_secret_access_key hunter",
        "npm config set //registry.test/:_authToken hunter",
        "git config db.password hunter",
        "tool config token hunter",
        "tool login -password hunter",
        "tool --db-pass hunter",
        "tool user password hunter",
    ],
)
def test_a_word_after_the_name_of_a_secret_is_never_written(ws, kind, command):
    result = Imported(ws, **{kind: [f"Bash({command}:*)", "Bash(gh secret list:*)", "Bash(kubectl get secret db:*)"]})
    assert "hunter" not in str(result.report.to_json())
    assert result.fates[1:] == ["carried", "carried"]
    assert result.decides(f"run {command}") == {"allow": "approve", "deny": "deny"}[kind]


def test_no_path_of_this_machine_is_written(ws):
    paths = [f"/{ws.home}/a", f"/{ws.root}/b/**", "//Users/kim/c", "/home/kim/d", "~/e", f"/{ws.home}/*f*/"]
    result = Imported(ws, deny=[f"Read({path})" for path in paths], allow=[f"Bash({ws.home}/g *)"])
    assert "kim" not in Imported(ws, deny=["Bash(rm -rf /home/kim/a)"]).report.toml
    assert not re.search(f"kim|{ws.root.parent.name}", result.report.toml)
    assert {result.decides(f"read {path}") for path in ("/h/a", "b/x", "c", "d", "e")} == {"deny"}
    assert result.decides("read x") == "allow"


def test_a_deny_on_a_folder_around_the_workspace_covers_all_of_it(ws):
    assert Imported(ws, deny=[f"Read(/{ws.root.parent}/**)"]).decides("read a") == "deny"
    assert Imported(ws, deny=["Read(~/**)"]).decides("read a") == "allow"


@pytest.mark.parametrize(("pattern", "path"), [("/home/page.tsx", "home/page.tsx"), ("/root/**", "root/a")])
def test_a_folder_of_the_project_may_be_named_like_a_home(ws, pattern, path):
    assert Imported(ws, deny=[f"Edit({pattern})"]).decides(f"write {path}") == "deny"


def test_a_root_outside_the_workspace_is_remarked_on(ws):
    ws.config('[tools_policies.local_fs]\n_allowed_dir = "/"\n')
    assert "_allowed_dir lets local_fs start elsewhere" in Imported(ws).report.notes[0]
