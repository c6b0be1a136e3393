"""At ten times the size, an analysis may take twelve times as long."""

import json
import tempfile
from pathlib import Path

MOST_TIMES, MOST_MEGABYTES = 12, 250


def globs(count, word="d"):
    return json.dumps([f"**/{word}{n}/**" if n % 2 else f"**/*.{word}{n}" for n in range(count)])


def deny_globs(count):
    return f'files.write = {{ grant = "allow", deny_paths = {globs(count)} }}'


def deny_and_approve_globs(count):
    return f'files.write = {{ grant = "allow", deny_paths = {globs(count)}, approve_paths = {globs(count, "a")} }}'


def tool_patterns(count):
    return "\n".join(f'tools."s{n}.*" = "deny"' if n % 2 else f'tools."*.t{n}" = "approve"' for n in range(count))


def shell_lists(count):
    allowed, denied = [f"make t{n}" for n in range(2 * count, count, -1)], [f"p{n}" for n in range(count)]
    return (
        f'shell = {{ grant = "approve", prefix_allowlist = {json.dumps(allowed)}, blacklist = {json.dumps(denied)} }}'
    )


def standing_rules(count):
    kinds = (
        'tools = "*", tool = "*", when_key = "path", when_op = "glob", when_value = "**/v{}/**"',
        'tools = "local_shell", tool = "*", when_key = "command", when_op = "command_blacklist", when_value = "p{}"',
        'tools = "native-web", tool = "*", when_key = "url", when_op = "host", when_value = "h{}.test"',
        'tools = "s{}", tool = "*", when_key = "mode", when_op = "eq", when_value = "force"',
    )
    rules = ", ".join(f"{{ {kinds[n % 4].format(n)} }}" for n in range(count))
    return f'default_action = "allow"\nalways_deny = [{rules}]'


SHAPES = (
    (deny_globs, 200),
    (deny_and_approve_globs, 200),
    (tool_patterns, 300),
    (shell_lists, 200),
    (standing_rules, 200),
)


def workspace(bench, **envelopes):
    root = Path(tempfile.mkdtemp(dir=bench.scratch))
    (root / ".contenox").mkdir()
    text = "".join(f"[envelopes.{name}]\n{body}\n" for name, body in envelopes.items())
    (root / ".contenox/agents.toml").write_text(text)
    return root


def growth(bench, case, arguments, roots, exits):
    (usual, _), (seconds, megabytes) = (bench.run([bench.command, *arguments], root, exits=exits) for root in roots)
    figure = f"{seconds / usual:.1f}x ({seconds:.2f} s, {megabytes:.0f} MB)"
    met = seconds <= MOST_TIMES * usual and megabytes <= MOST_MEGABYTES
    bench.report(case, figure, f"{MOST_TIMES}x, {MOST_MEGABYTES} MB", met)


def many_braces(bench):
    entries = json.dumps([f"**/d{n}/" + "{a,b}" * 11 for n in range(180)])
    body = 'files.read = { grant = "allow", deny_paths = %s }'
    root = workspace(bench, a=body % entries, b=body % entries.replace("d179/", "e179/"))
    for arguments in (["explain", "a", "--read", "d179/abababababa"], ["lint"], ["diff", "a", "b"]):
        seconds, megabytes = bench.run([bench.command, *arguments], root, exits=(0, 1))
        figure = f"{seconds:.2f} s ({megabytes:.0f} MB)"
        bench.report(f"{arguments[0]}: 180 globs of 2,048 patterns", figure, "5 s", seconds < 5)


def measure(bench):
    for shape, count in SHAPES:
        sizes, name = (count, 10 * count), f"{shape.__name__.replace('_', ' ')}, {count} to {10 * count}"
        growth(bench, f"lint: {name}", ["lint"], [workspace(bench, a=shape(size)) for size in sizes], (0, 1))
        pairs = [workspace(bench, a=shape(size), b=shape(size - 1)) for size in sizes]
        growth(bench, f"diff: {name}", ["diff", "a", "b"], pairs, (1,))
    many_braces(bench)
