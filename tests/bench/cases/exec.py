TESTS = '[[invariant]]\npolicy = "*"\nwrite = "**/.ssh/**"\nat_most = "deny"\n'


def measure(bench):
    """`true` stands in for the runtime, so all of the time is ours."""
    root = bench.workspace(3, 5)
    (root / ".contenox/policy-tests.toml").write_text(TESTS)
    arguments = ["exec", "squad1", "--", "true", "run", "worker1", "go"]
    bench.run([bench.command, *arguments], root)
    bench.against_python("exec: nothing changed", arguments, root, 3, runs=21)
