"""The installed names on stdout, one a line, so that a script can take them; all else on stderr."""

from contenox_render.operations.install import InstallReport
from contenox_render.report.console import Console


def print_installed(console: Console, report: InstallReport) -> None:
    console.diagnostics(report.diagnostics)
    for copy in report.removed:
        console.aside(f"removed {copy.name}")
    console.lines(copy.name for copy in report.installed)
    if not (report.installed or report.removed or report.diagnostics):
        console.aside("this workspace has no installed policy; `contenox-render install NAME` installs one")
