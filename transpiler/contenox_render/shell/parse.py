"""Parse shell text as the runtime does: as POSIX sh, else as bash."""

import re

from contenox_render.shell.plain import MAX_LINE_BYTES
from contenox_render.shell.script import Script, UnparsableError
from contenox_render.shell.statements import BASH_TOKEN, StatementReader
from contenox_render.shell.words import TooDeepError

_TOKEN = re.compile(r"(?>(?:\\\n|[^\s;&|()])+)")
_SPLIT_OPERATOR = re.compile(r"[$&|<>(;)\\]\\\n(?!\s)|\\\\\n")
_ORDINARY_WORD = re.compile(r"(?!in$)[\w./-]*")


def parse(text: str) -> Script:
    """Text that is too long or that neither dialect accepts gives an empty script, with `parsed` off."""
    if len(text.encode(errors="surrogatepass")) > MAX_LINE_BYTES:
        return Script(parsed=False)
    script = _parse_either_dialect(text.replace("\0", ""))
    if "\0" in text:
        script.note_doubt("a NUL character")
    if "\r" in text and ("\\\r" in text or "<<" in text):
        script.note_doubt("a carriage return after a backslash or beside a here-document")
    if text.rstrip("\0").endswith(("\\", "\\\n")):
        script.note_doubt("a backslash at its end")
    if "\\\n" in text and _splits_a_token(text):
        script.note_doubt("a backslash and line break inside an operator, a reserved word or an expansion")
    return script


def _parse_either_dialect(text: str) -> Script:
    refused = Script(parsed=False)
    for bash in (False, True):
        script = Script(obstacle="bash-only syntax" if bash else None, doubt=refused.doubt)
        try:
            StatementReader(text, script, bash=bash).read_statements()
        except UnparsableError:
            refused.doubt = script.doubt
            refused.stray_keyword |= script.stray_keyword
            continue
        except TooDeepError:
            script.note_doubt("very deeply nested expansions")
        return script
    return refused


def _splits_a_token(text: str) -> bool:
    """Whether a continuation sits where joining the lines makes more than a longer plain word."""
    for token in _TOKEN.findall(text):
        joined = token.replace("\\\n", "")
        if "\\\n" in token.removeprefix("\\\n") and (
            BASH_TOKEN.fullmatch(joined) or not _ORDINARY_WORD.fullmatch(joined)
        ):
            return True
    return _SPLIT_OPERATOR.search(text) is not None
