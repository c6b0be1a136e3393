"""Seeded pairs of policies with shell rules, and calls of every shape to try them on."""

from itertools import product

from reference import policy, rule

ACTIONS = ("allow", "approve", "deny")
PROGRAMS = ("ls", "rm", "git", "find", "xargs")
ENTRIES = (*PROGRAMS, "git log", "git push", "git log -p", "./ls")


def _names(chance):
    return ",".join(chance.sample(PROGRAMS, chance.randint(1, 3)))


def _entries(chance):
    return ",".join(chance.sample(ENTRIES, chance.randint(1, 4)))


def _shell_rule(action, *when):
    return rule(action, *when, tools="local_shell", tool="local_shell")


def _tiers(chance):
    """The rules that an envelope's `shell` makes, in their order. Any may be missing."""
    return [
        _shell_rule("deny", ("command", "command_blacklist", _names(chance))),
        _shell_rule("deny", ("command", "command_blacklist", _names(chance))),
        _shell_rule(chance.choice(ACTIONS[1:]), ("args", "no_command_substitution", "")),
        _shell_rule("allow", ("command", "command_prefix_allowlist", _entries(chance))),
        _shell_rule("approve", ("command", "command_ask_always", _names(chance))),
        _shell_rule(chance.choice(ACTIONS)),
    ]


def envelope_pair(chance):
    old = [each if chance.random() < 0.7 else None for each in _tiers(chance)]
    new, others = list(old), _tiers(chance)
    for at in chance.sample(range(len(old)), chance.randint(1, 3)):
        new[at] = others[at] if chance.random() < 0.7 else None
    return policy(*filter(None, old)), policy(*filter(None, new))


def _condition(chance):
    key = chance.choices(("command", "args", "shell", "cwd"), (16, 3, 0.5, 0.5))[0]
    shell = [
        (key, "command_blacklist", _names(chance)),
        (key, "command_ask_always", _names(chance)),
        (key, "command_prefix_allowlist", _entries(chance)),
        (chance.choice(("command", "args")), "no_command_substitution", ""),
    ]
    plain = [
        ("command", "eq", chance.choice(ENTRIES)),
        ("command", "glob", chance.choice(("git*", "*rm*", "**/ls"))),
        ("args", "eq", chance.choice(("push", "-f"))),
        ("shell", "eq", "true"),
    ]
    return chance.choices(shell, (2, 2, 4, 2))[0] if chance.random() < 0.85 else chance.choice(plain)


def _any_rule(chance):
    conditions = [_condition(chance) for _ in range(chance.choices((1, 2, 3), (6, 3, 1))[0])]
    return _shell_rule(chance.choice(ACTIONS), *conditions)


def edited(chance, rules, make):
    rules = list(rules)
    at, edit = chance.randrange(len(rules)), chance.choice(("drop", "add", "move", "replace", "action"))
    if edit == "action":
        rules[at] = rules[at] | {"action": chance.choice(ACTIONS)}
        return rules
    taken = rules.pop(at) if edit != "add" else None
    if edit != "drop":
        rules.insert(chance.randint(0, len(rules)), taken if edit == "move" else make(chance))
    return rules


def hand_written_pair(chance):
    rules, default = [_any_rule(chance) for _ in range(chance.randint(2, 7))], chance.choice(ACTIONS)
    return policy(*rules, default_action=default), policy(*edited(chance, rules, _any_rule), default_action=default)


def shell_arguments():
    singles = (*ENTRIES, "cat", "git *", "git log *", "ls ./rm", "git a/b", "git log a/b '", "ls '$(x)'", "/bin/ls")
    wrapped = [f"{outer} {inner}" for outer in ("xargs", "sh -c", "/'/find '/xargs") for inner in ENTRIES]
    pairs = [f"{a} {joiner} {b}" for a, b in product(ENTRIES, repeat=2) for joiner in ("&&", ";")]
    quoted = [f"/'/{a} '/{b}" for a, b in product(ENTRIES, repeat=2)]
    triples = [" | ".join(each) for each in product(("ls", "rm", "git log", "git push"), repeat=3)]
    lines = [line + end for line in (*singles, *wrapped, *pairs, *quoted, *triples) for end in ("", " ./rm", " ./ls")]
    extras = ({}, {"args": ["push"]}, {"args": ["-f", "$(x)"]}, {"args": ["&&", "rm", "-f"]}, {"args": ["log", "-f"]})
    shells = ({}, {"shell": True}, {"shell": False})
    others = ({}, {"cwd": "a"}, {"cwd": "$(x)"})
    commands = [{}, *({"command": line} for line in ("", *lines))]
    return [a | b | c | d for a, b, c, d in product(commands, extras, shells, others)]
