"""One workspace, loaded: the one way in for the command, the library and the editor."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property

from attrs import evolve, field, frozen

from contenox_render.emit.build import Build
from contenox_render.emit.inputs import Inputs, read_inputs
from contenox_render.files.file_system import FileSystem, Overlay
from contenox_render.model.config import READINGS, Reading
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Source
from contenox_render.model.policy import Policy
from contenox_render.read.places import Places


def is_path(policy: str) -> bool:
    """Tell a policy file from a policy's name: a word with a / in it is a file."""
    return "/" in policy or os.sep in policy


@frozen(eq=False, repr=False, kw_only=True)
class Project:
    """A workspace and the options it is read with. Nothing is read until it is needed. Paths are absolute."""

    start: str
    fs: FileSystem
    home: str
    environment: Mapping[str, str]
    working_folder: str
    """Reports name files from here."""
    use_home: bool = True
    defaults: str | None = None
    reading: Reading = "default"
    tolerant: bool = False
    """Load around a broken envelope instead of raising. Whoever asks for that must report `errors`."""
    workspace: str | None = None
    """Taken as the workspace, whatever markers there are."""
    revision: str = ""
    """What `fs` shows, if not the present. It leads each file's label."""
    progress: Callable[[str], None] = lambda status: None
    _builds: dict[Reading, Build] = field(init=False, factory=dict)

    def with_files(self, files: Mapping[str, bytes | None]) -> "Project":
        """Return the project as it would be with these files saved. None takes one away."""
        return evolve(self, fs=Overlay(self.fs, files))

    @cached_property
    def places(self) -> Places:
        return Places(self.start, self.fs, self.home, self.use_home, self.workspace, self.revision)

    @cached_property
    def inputs(self) -> Inputs:
        """All that the policies are made from. Raises `Invalid`."""
        self.progress("reading the workspace")
        inputs = read_inputs(self.places, self.defaults)
        if inputs.errors and not self.tolerant:
            raise Invalid(*inputs.errors)
        return inputs

    @property
    def errors(self) -> list[Diagnostic]:
        """The errors that a tolerant project has left out of its builds so far."""
        return self.inputs.errors if self._builds else []

    def build(self, reading: Reading | None = None) -> Build:
        """Return the workspace compiled under a reading; by default, the one that the user chose."""
        reading = reading or self.reading
        if reading not in self._builds:
            self._builds[reading] = Build(self.inputs, reading)
        return self._builds[reading]

    def builds(self) -> dict[Reading, Build]:
        return {reading: self.build(reading) for reading in READINGS}

    def other_build(self) -> Build:
        """Return the build under the reading that the user did not choose."""
        return self.build("default" if self.reading == "runtime" else "runtime")

    def path(self, written: str) -> str:
        """Make a path that the user gave absolute. It counts from the start folder."""
        return os.path.abspath(os.path.join(self.start, written))

    def source(self, written: str) -> Source:
        return Source(self.path(written), written, "workspace")

    def policy_file(self, written: str) -> Policy:
        from contenox_render.read.policy_file import read_policy

        return read_policy(self.source(written), self.fs.read_named)
