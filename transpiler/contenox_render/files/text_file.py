"""Read a file as UTF-8 text, or raise an error that says why it cannot be."""

from collections.abc import Callable

from attrs import evolve

from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Source

KIB = 1024
MIB = 1024 * KIB
BOM = "\ufeff"


def size_in_words(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def read_text(source: Source, read: Callable[[str, int], bytes], limit: int) -> str:
    """Return a file's text, with its byte order mark if it has one. Raises `Invalid`."""
    try:
        data = read(source.path, limit)
    except OSError as fault:
        raise Invalid(error("unreadable", Origin(source), f"cannot read this file: {fault.strerror}")) from None
    if len(data) > limit:
        raise Invalid(error("limit", Origin(source), f"the file is larger than {size_in_words(limit)}"))
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as fault:
        before = data[: fault.start].decode("utf-8")
        raise Invalid(
            Diagnostic(
                "error",
                "encoding",
                "the file is not UTF-8",
                Origin(evolve(source, text=before, scan=None)),
                "save it as UTF-8",
                span=(len(before), len(before)),
                quote_line=False,
            )
        ) from None


def saved_lines(data: bytes | None) -> list[str]:
    """Split a file's bytes into lines, without the byte order mark or line ends. A missing file has none."""
    text = (data or b"").decode(errors="replace").removeprefix(BOM).replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []
