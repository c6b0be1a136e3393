import shutil
from functools import partial


def _empty(root):
    for name in (".generated", ".render-cache"):
        shutil.rmtree(root / ".contenox" / name, ignore_errors=True)


def measure(bench):
    for envelopes, agents, runs, empty_target, unchanged_target in ((3, 5, 21, 10.5, 2.0), (1000, 2000, 9, 85, 13)):
        root, size = bench.workspace(envelopes, agents), f"{envelopes} envelopes, {agents} agents"
        bench.against_python(f"{size}: empty output folder", [], root, empty_target, runs, before=partial(_empty, root))
        bench.against_python(f"{size}: nothing changed", [], root, unchanged_target, runs)
