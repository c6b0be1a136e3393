"""An envelope's policy rests on no declaration, so a second process renders those while this one reads these."""

from typing import Self

from contenox_render.emit.build import envelope_files
from contenox_render.files.two_processes import Helper, start_helper
from contenox_render.model.config import Config, Reading


class HeadStart:
    """Only ever a short cut: a file that it does not deliver is rendered as any other."""

    def __init__(self, reading: Reading) -> None:
        self._reading: Reading = reading
        self._helper: Helper | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end()

    def begin(self, config: Config) -> None:
        self._helper = start_helper(lambda: envelope_files(config, self._reading), len(config.envelopes))

    def files(self) -> dict[str, bytes]:
        files = self._helper.result() if self._helper else None
        self._end()
        return files or {}

    def _end(self) -> None:
        if self._helper:
            self._helper.end()
            self._helper = None
