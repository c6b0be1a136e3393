"""Plain phrases for why an allowlist came close to a call, yet does not hold."""

from collections.abc import Sequence

from contenox_render.targets.contenox.engine.allowlist import Allowlist

_MAX_SHOWN_CHARACTERS = 60


def near_miss(allowlist: Allowlist, word_lists: Sequence[Sequence[str]], obstacle: str | None) -> str | None:
    """`obstacle` is what would stop the call even with every one of its commands covered."""
    entries = [allowlist.covering(words) for words in word_lists]
    covered = next(filter(None, entries), None)
    uncovered = [words for words, entry in zip(word_lists, entries, strict=True) if not entry]
    if covered and uncovered:
        rivals = allowlist.for_program(uncovered[0])
        shown = uncovered[0][: max([2, *map(len, rivals)])]
        return f"{quoted(covered)} is allowlisted, but {quoted(shown)} is not"
    if covered:
        return f"{quoted(covered)} is allowlisted, but {obstacle}" if obstacle else None
    for words in uncovered:
        if rivals := allowlist.for_program(words):
            nearest = max(rivals, key=lambda entry: sum(a == b for a, b in zip(entry, words, strict=False)))
            return f"{quoted(nearest)} is allowlisted, but not {quoted(words[: len(nearest)])}"
    return None


def quoted(words: Sequence[str]) -> str:
    """Words as code on one line, with nothing that a terminal would act on."""
    text = " ".join(words)
    if len(text) > _MAX_SHOWN_CHARACTERS:
        text = text[:_MAX_SHOWN_CHARACTERS] + "..."
    return "`" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text) + "`"
