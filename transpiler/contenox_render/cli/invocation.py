"""One run of a command: its options, its console, and the workspace that they choose."""

import os
from argparse import Namespace
from functools import cached_property

from contenox_render.model.config import READINGS, Reading
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.origin import Source
from contenox_render.model.policy import Policy
from contenox_render.model.text import quote
from contenox_render.read.places import Places
from contenox_render.report.console import Console
from contenox_render.syntax.disk import Disk
from contenox_render.targets.contenox.build import Build, Inputs, read_inputs


def usage_error(message: str, help: str = "") -> Invalid:
    return Invalid(error("usage", None, message, help))


class Invocation:
    def __init__(self, argv: list[str], options: Namespace, console: Console) -> None:
        self.argv, self.options, self.console = argv, options, console
        self.wants_json: bool = options.format == "json"
        self.start: str = os.path.abspath(options.start)
        if not os.path.isdir(self.start):
            raise usage_error(f"-C: {quote(options.start)} is not a folder")
        self._builds: dict[Reading, Build] = {}

    def path(self, written: str) -> str:
        """A path from the command line, which counts from the `-C` folder."""
        return os.path.abspath(os.path.join(self.start, written))

    def source(self, written: str) -> Source:
        return Source(self.path(written), written, "workspace")

    @staticmethod
    def is_path(policy: str) -> bool:
        return "/" in policy or os.sep in policy

    def policy_file(self, written: str) -> Policy:
        from contenox_render.targets.contenox.policy_file import read_policy

        return read_policy(self.source(written), Disk().read_named)

    @property
    def reading(self) -> Reading:
        return "runtime" if self.options.as_runtime else "default"

    @property
    def defaults(self) -> str | None:
        return None if self.options.defaults is None else self.path(self.options.defaults)

    @cached_property
    def places(self) -> Places:
        return Places(self.start, use_home=not self.options.no_home)

    @cached_property
    def inputs(self) -> Inputs:
        self.console.status = "reading the workspace"
        return read_inputs(self.places, self.defaults)

    def builds(self) -> dict[Reading, Build]:
        return {reading: self.build(reading) for reading in READINGS}

    def other_build(self) -> Build:
        """Under the reading that was not asked for."""
        return self.build("default" if self.reading == "runtime" else "runtime")

    def build(self, reading: Reading | None = None) -> Build:
        reading = reading or self.reading
        if reading not in self._builds:
            self._builds[reading] = Build(self.inputs, reading)
        return self._builds[reading]
