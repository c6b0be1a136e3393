"""One run of a command: its options, its console, and the project that they choose."""

import os
from argparse import Namespace
from collections.abc import Callable
from typing import TypeVar

from contenox_render.cli.console import Console
from contenox_render.files.disk import Disk
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.read.places import home_folder
from contenox_render.report import Report

R = TypeVar("R", bound=Report)


class Invocation:
    def __init__(self, argv: list[str], options: Namespace, console: Console) -> None:
        self.argv, self.options, self.console = argv, options, console
        self.wants_json: bool = options.format == "json"
        self.disk, start = Disk(), os.path.abspath(options.start)
        if not os.path.isdir(start):
            raise usage_error(f"-C: {quote(options.start)} is not a folder")
        self.project = Project(
            start=start,
            fs=self.disk,
            home=home_folder(),
            environment=os.environ,
            working_folder=os.getcwd(),
            use_home=not options.no_home,
            defaults=None if options.defaults is None else os.path.abspath(os.path.join(start, options.defaults)),
            reading="runtime" if options.as_runtime else "default",
            tolerant=options.tolerant,
            progress=console.show_status,
        )
        # The command runs without the collector, so this cycle spares it freeing all that it built, just to exit.
        self._itself = self

    def present(self, report: R, as_text: Callable[[Console, R], None]) -> None:
        if self.wants_json:
            self.console.json(report.to_json())
        else:
            as_text(self.console, report)
