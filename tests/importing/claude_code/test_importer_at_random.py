"""Random settings, against a plain model of how Claude Code decides."""

import re
from random import Random

from contenox_render.model.policy import is_wider
from import_support import Imported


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
