"""Whether compound commands are well formed, as judged by tree-sitter-bash.

An outline is a list of statements with every simple command replaced by `PLACEHOLDER`, such as
`if c ; then c | c ; fi`. It leaves the grammar nothing that it is known to misread.
"""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language

PLACEHOLDER = "c"

# Recovery from an error takes the parser more than linear time.
MAX_TOKENS = 1000


@lru_cache(maxsize=256)
def is_well_formed(outline: str) -> bool:
    """Return whether bash's grammar accepts an outline."""
    from tree_sitter import Parser

    root = Parser(_bash()).parse(outline.encode()).root_node
    if root.has_error:
        return False
    pending = [root]
    while pending:
        node = pending.pop()
        # The grammar takes a stray `fi` for the name of a command.
        if node.type == "word" and node.text != PLACEHOLDER.encode():
            return False
        pending += node.named_children
    return True


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
