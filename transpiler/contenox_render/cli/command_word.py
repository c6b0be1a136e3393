"""Finding the command on the command line. A hook does so before any work, so this module imports nothing."""

_TAKE_A_VALUE = ("-C", "--defaults", "--format", "--out")


def plain_words(argv: list[str]) -> list[tuple[int, str]]:
    """Those that are neither an option nor its value, each with its index. Options may come before the command."""
    is_value = [False, *(word in _TAKE_A_VALUE for word in argv)]
    return [(index, word) for index, word in enumerate(argv) if not word.startswith("-") and not is_value[index]]
