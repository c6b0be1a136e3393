"""What bash's own commands do to the shell: change its folder, set its variables, print text for another shell."""

import re
from collections.abc import Sequence

from contenox_render.shell.bash import Compound, Simple
from contenox_render.shell.expand import Argument
from contenox_render.shell.wrappers import is_harmless_variable

_UNKNOWN = Argument("", is_known=False, is_fixed=False)
# Each operand of these names a variable to set.
_SET_VARIABLES = frozenset({"export", "declare", "typeset", "local", "readonly", "read", "unset", "getopts"})
_CHANGE_THE_SHELL = frozenset({"alias", "enable", "hash", "shopt", "let", "((", "mapfile", "readarray", "compgen"})
_TESTS = frozenset({"test", "[", "[["})
_ARITHMETIC_TESTS = frozenset({"-eq", "-ne", "-lt", "-le", "-gt", "-ge"})
_HARMLESS_SET_OPTION = r"[-+][euxvo]+|pipefail|errexit|nounset|xtrace"


def new_folder(arguments: Sequence[Argument], home: str) -> Argument | None:
    """Return the folder that a command moves the shell to, or None if it stays. "-" is a folder that it has left."""
    arguments = arguments[1:] if arguments[0].text == "builtin" and arguments[1:] else arguments
    program, operands = arguments[0].text, list(arguments[1:])
    if program not in ("cd", "pushd", "popd"):
        return None
    if not operands:
        return Argument(home if program == "cd" else "-")
    operands = operands[1:] if operands[0].text == "--" else operands
    is_plain = len(operands) == 1 and (operands[0].text == "-" or not operands[0].text.startswith(("-", "+")))
    return operands[0] if is_plain and program != "popd" else _UNKNOWN


def changes_the_shell(words: Sequence[str]) -> bool:
    """Return whether a command can make later ones mean something else, as `read PATH` or `printf -v PATH` can."""
    program, operands = words[0], words[1:]
    if program in _SET_VARIABLES:
        names = [word.partition("=")[0] for word in operands if word != "-r"]
        is_exported = program == "export"
        return (is_exported and not names) or not all(is_harmless_variable(n, is_exported=is_exported) for n in names)
    if program == "set":
        return not all(re.fullmatch(_HARMLESS_SET_OPTION, word) for word in operands)
    if program in ("printf", "wait"):
        return any(word.startswith("-") and word != "--" for word in operands[:1])
    if program in _TESTS:
        return "-v" in operands or (program == "[[" and not _ARITHMETIC_TESTS.isdisjoint(operands))
    return program in _CHANGE_THE_SHELL


def hides_a_command(text: str) -> bool:
    """Return whether text is like `a[$(rm x)]`, which bash runs wherever it expects a variable's name or a number."""
    return "[" in text and re.search(r"\w\[[^\]]*(?:\$\(|`)", text[:4096]) is not None


def evaluates_a_command(words: Sequence[str]) -> bool:
    """Return whether a builtin would take one of its words for such a name or number."""
    takes_names = words[0] in _SET_VARIABLES or changes_the_shell(words)
    return takes_names and any(map(hides_a_command, words[1:]))


def printed_by(command: Simple | Compound) -> list[Argument]:
    """Return the texts that a command may print into a pipe; an unknown one unless it is `echo`, `printf` or `cat`."""
    if not isinstance(command, Simple) or any(word.expansions for word in command.words):
        return [_UNKNOWN]
    program, *operands = [word.text for word in command.words] or [""]
    if program == "cat" and not operands and [each.kind for each in command.redirects] == ["text"]:
        body = command.redirects[0].word
        return [Argument(body.text, not body.expansions)]
    while program == "echo" and operands and operands[0] in ("-n", "-e", "-E", "-ne", "-en"):
        operands.pop(0)
    text = " ".join(operands)
    decoded = text.replace("\\n", "\n")
    is_plain = "\\" not in decoded and (program == "echo" or (program == "printf" and "%" not in text))
    is_plain = is_plain and not any(mark in word.bare for word in command.words for mark in "*?[{")
    texts = [Argument(each) for each in dict.fromkeys((text, decoded))] if program in ("echo", "printf") else []
    return texts if is_plain else [*texts, _UNKNOWN]
