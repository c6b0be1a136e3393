"""Users' text inside Markdown."""

import re

from contenox_render.model.text import visible


def markdown_code(text: str) -> str:
    """A code span that nothing in the text can close."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if "`" in text or not text.strip() else ""
    return f"{fence}{padding}{visible(text)}{padding}{fence}"
