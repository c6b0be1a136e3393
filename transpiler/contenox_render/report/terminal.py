"""What the streams can show. An unchanged render imports this module, so it must import next to nothing."""

import os


def wants_colour(is_terminal: bool) -> bool:
    return is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
