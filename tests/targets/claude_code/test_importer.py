import json
import re
import tomllib
from random import Random

import pytest

from contenox_render.model.policy import Call, is_wider
from contenox_render.operations.import_ import import_rules
from contenox_render.targets.contenox.engine.calls import parse_tool, short_form_calls
from contenox_render.targets.contenox.engine.evaluator import Evaluator


class Imported:
    def __init__(self, ws, **permissions):
        ws.write("settings.json", json.dumps({"permissions": permissions}))
        self.report = import_rules(ws.project(), "settings.json", "cc")
        pasted = ws.project().with_files({str(ws.root / ".contenox/agents.toml"): self.report.toml.encode()})
        self.evaluator = Evaluator(pasted.build("runtime").policy("cc"))
        self.fates = [rule.fate for rule in self.report.rules]
        self.envelope = tomllib.loads(self.report.toml)["envelopes"]["cc"]

    def decides(self, call):
        """`run LINE`, `read PATH`, `write PATH`, or a tool with its one argument."""
        form, _, text = call.partition(" ")
        if form in ("run", "read", "write"):
            return self.evaluator.decide(short_form_calls(form, text)[0]).action
        return self.evaluator.decide(Call(*parse_tool(form), {"url": text, "path": text})).action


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
        "",
        "run git push, run git status && git push, run git -C . push",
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
    result = Imported(ws, deny=["Bash(npm publish *)"], allow=["Bash(npm run dev)", "Bash(npm test *)"])
    assert result.report.rules[0].why.endswith("it costs Bash(npm run dev)")


def test_no_path_of_this_machine_is_written(ws):
    paths = [f"/{ws.home}/a", f"/{ws.root}/b/**", "//Users/kim/c", "/home/kim/d", "~/e", f"/{ws.home}/*f*/"]
    result = Imported(ws, deny=[f"Read({path})" for path in paths], allow=[f"Bash({ws.home}/g *)"])
    assert not re.search(f"kim|{ws.root.parent.name}", result.report.toml)
    assert {result.decides(f"read {path}") for path in ("/h/a", "b/x", "c", "d", "e")} == {"deny"}
    assert result.decides("read x") == "allow"


def test_a_deny_on_a_folder_around_the_workspace_covers_all_of_it(ws):
    assert Imported(ws, deny=[f"Read(/{ws.root.parent}/**)"]).decides("read a") == "deny"
    assert Imported(ws, deny=["Read(~/**)"]).decides("read a") == "allow"


def matches_path(pattern, path):
    """Claude Code's way, for patterns of names and wildcards."""
    pattern = pattern.removeprefix("./").removesuffix("/**")
    segments = pattern.strip("/").split("/") if "/" in pattern.rstrip("/") else ["**", pattern.rstrip("/")]
    parts = (
        "(?:[^/]+/)*" if s == "**" else re.escape(s).replace(r"\*", "[^/]*").replace(r"\?", "[^/]") + "/"
        for s in segments
    )
    return re.match("".join(parts), path + "/" * (not pattern.endswith("/"))) is not None


def matches_line(spec, line):
    spec = re.sub(r":\*$", " *", spec)
    ending = "(?: .*)?" if spec.endswith(" *") and spec.count("*") == 1 else None
    return re.fullmatch(".*".join(map(re.escape, (spec[:-2] if ending else spec).split("*"))) + (ending or ""), line)


def in_claude_code(permissions, form, text):
    def applies(kind, rule):
        tool, _, spec = rule.removesuffix(")").partition("(")
        if form == "run":
            return tool == "Bash" and (not spec or matches_line(spec, text))
        if form == "call":
            return rule.startswith("mcp__") and re.fullmatch(
                rule.replace("*", ".*") + "(?:__.*)?", "mcp__" + text.replace(".", "__")
            )
        tools = ["Read"] if form == "read" else ["Edit", "Read"] if kind == "deny" else ["Edit"]
        is_pinned = kind == "allow" and spec.endswith("/**") and not spec.startswith("./")
        return tool in tools and matches_path("/" * is_pinned + spec, text)

    for kind, action in (("deny", "deny"), ("ask", "approve"), ("allow", "allow")):
        if any(applies(kind, rule) for rule in permissions[kind]):
            return action
    is_built_in = form == "read" or (form == "run" and text.startswith(("git status", "ls")))
    return "allow" if is_built_in else "approve"


def random_rule(random, kind):
    def some(words, joint):
        return joint.join(random.choices(words, k=random.randint(1, 3)))

    path = (
        random.choice(["", "", "/"])
        + some(["a", "b", "*", "a*", "?", "**/b"], "/")
        + random.choice(["", "", "/**", "/"])
    )
    line = random.choice(["git", "make", "g*", "*"]) + " " + some(["push", "status", "-f", "*"], " ")
    servers = ["s", "t"] if kind == "allow" else ["s", "t", "*", "s*"]
    return random.choice(
        [
            f"{random.choice(['Read', 'Edit', 'Edit'])}({path})",
            f"Bash({line}{random.choice(['', ' *', '*'] if '*' in line else ['', ' *', '*', ':*'])})",
            random.choice(["Bash(git *)", "Bash(make:*)", "Bash" if kind == "allow" else "Bash(ls*)"]),
            f"mcp__{random.choice(servers)}{random.choice(['', '__get', '__put', '__g*', '__*'])}",
        ]
    )


def check_random_settings(ws, random):
    permissions = {kind: [random_rule(random, kind) for _ in range(random.randint(0, most))] for kind, most in LISTS}
    result = Imported(ws, **permissions)
    for form, text in CALLS:
        there, here = (
            in_claude_code(permissions, form, text),
            result.decides(text if form == "call" else f"{form} {text}"),
        )
        # A deny that names no program is only asked about.
        may_ask = form == "run" and any(rule.startswith("Bash(*") for rule in permissions["deny"])
        assert not is_wider(here, "approve" if may_ask and there == "deny" else there), (form, text, permissions)


LISTS = (("deny", 2), ("ask", 2), ("allow", 6))
PATHS = ["a", "b", "ab", "c", *(f"{x}/{y}" for x in ("a", "b", "ab", "cc") for y in ("a", "b", "cc", "a/b", "cc/b/a"))]
LINES = [
    f"{x} {y}".strip()
    for x in ("git", "make", "ls", "go")
    for y in ("", "push", "push -f", "status", "status -f", "-f")
]
CALLS = [
    *((form, path) for form in ("read", "write") for path in PATHS),
    *(("run", line) for line in LINES),
    *(("call", f"{server}.{tool}") for server in ("s", "t", "s2") for tool in ("get", "put", "go")),
]


def test_random_settings_never_come_out_looser(ws):
    random = Random(1)
    for _ in range(60):
        check_random_settings(ws, random)
