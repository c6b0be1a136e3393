"""What `init` wrote, and what to do next."""

from contenox_render.operations.init import InitReport
from contenox_render.report.console import Console


def print_init(console: Console, report: InitReport) -> None:
    console.lines(f"created {path}" for path in report.created)
    console.lines(f"kept {path}, which already exists" for path in report.kept)
    name = report.starter or "NAME"
    console.line("Next:")
    steps = [
        (f"contenox-render audit {name}", "what can an agent really do under it?"),
        (f"contenox-render harden {name}", "close the ways round its rules"),
        (f"contenox-render exec {name} -- contenox run ...", "run an agent with it enforced"),
    ]
    console.table(steps, indent="  ")
