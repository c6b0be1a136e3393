"""The edit that silences one finding, with a `# lint: allow` comment on the line above it."""

import re

from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.edit import Fix, ReplaceText
from contenox_render.model.origin import Source
from contenox_render.syntax.loose_frontmatter import frontmatter_words
from contenox_render.syntax.loose_toml import toml_words

_LONE_SILENCER = r"[ \t]*#\s*lint:\s*allow\s+"


def _first_line(source: Source) -> int | None:
    """Of the part that takes comments. A finding that has no line is silenced from anywhere there."""
    if source.path.endswith(".toml"):
        return 1 + source.text.startswith("#:schema")
    words = frontmatter_words(source.text)
    return source.position(words[0].span).line if words else None


def _is_inside_a_string(source: Source, offset: int) -> bool:
    words = toml_words(source.text) if source.path.endswith(".toml") else ()
    return any(word.quote and word.span[0] <= offset <= word.span[1] for word in words)


def silencing(diagnostic: Diagnostic) -> Fix | None:
    """None for an error, and where no comment would be read."""
    source = diagnostic.origin and diagnostic.origin.source
    if diagnostic.severity == "error" or not source or not source.scan or source.path.endswith(".json"):
        return None
    position = diagnostic.position()
    line = position.line if position else _first_line(source)
    if line is None or line > len(source.lines) or _is_inside_a_string(source, source.line_starts[line - 1]):
        return None
    # Only the line right above counts, so a second comment would push the first out of reach.
    if line > 1 and (above := re.match(_LONE_SILENCER, source.lines[line - 2])):
        at, text = source.line_starts[line - 2] + above.end(), f"{diagnostic.code}, "
    else:
        indent = source.lines[line - 1].removesuffix(source.lines[line - 1].lstrip())
        at, text = source.line_starts[line - 1], f"{indent}# lint: allow {diagnostic.code}\n"
    return Fix(f"silence {diagnostic.code} here", (ReplaceText(source.path, (at, at), text),))
