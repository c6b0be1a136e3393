"""Read calls from JSON lines, in constant memory."""

from collections.abc import Iterator
from typing import BinaryIO

import orjson

from contenox_render.files.text_file import BOM, MIB
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Origin, Source
from contenox_render.model.policy import Call
from contenox_render.model.text import did_you_mean, quote

MAX_LINE_BYTES = 4 * MIB

_SHAPE = 'each line is an object such as {"tools": "local_fs", "tool": "read_file", "args": {"path": "a.txt"}}'


def _parse_call(line: bytes) -> Call:
    """Parse one line, or raise `ValueError`. The line is never quoted, as a recorded call may hold a secret."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError("the line is longer than 4 MiB")
    try:
        data = orjson.loads(line)
    except orjson.JSONDecodeError as fault:
        raise ValueError(f"invalid JSON: {fault.msg}") from None
    if not isinstance(data, dict):
        raise ValueError("the line is not a JSON object")
    tools, tool, args = data.get("tools"), data.get("tool"), data.get("args")
    if not isinstance(tools, str) or not isinstance(tool, str):
        raise ValueError('"tools" and "tool" must both be strings')
    if args is None:
        # A log's other keys are harmless, but a misspelt "args" would be judged as a call without any.
        if stray := [key for key in data if key not in Call._fields and did_you_mean(key[:4], ["args"])]:
            raise ValueError(f'there is {quote(stray[0])}, but no "args"')
    elif not isinstance(args, dict):
        raise ValueError('"args" must be an object')
    return Call(tools, tool, args or {})


def read_calls(stream: BinaryIO, source: Source) -> Iterator[Call]:
    """Yield the calls in a stream. Raises `Invalid` on reaching a line that is not a call."""
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_BYTES + 1), b""), 1):
        if number == 1:
            line = line.removeprefix(BOM.encode())
        if not line.strip():
            continue
        try:
            yield _parse_call(line)
        except ValueError as fault:
            origin = Origin(Source(f"{source.path}:{number}", source.label, source.layer))
            raise Invalid(Diagnostic("error", "bad-call", str(fault), origin, _SHAPE)) from None
