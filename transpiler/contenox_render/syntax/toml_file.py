"""Read one TOML 1.0 file into nodes, and explain a syntax error in terms of what to type."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import tomli
from attrs import evolve

from contenox_render.files.text_file import BOM, MIB, read_text
from contenox_render.model.diagnostic import Diagnostic, Invalid, error
from contenox_render.model.origin import Origin, Source, Span
from contenox_render.syntax.nodes import MAX_DEPTH, Node, to_nodes
from contenox_render.syntax.positions import scan_toml

MAX_TOML_BYTES = 1 * MIB

# The parser's words, and the usual cause of each.
_CAUSES = (
    ("Cannot overwrite", "a key is set once in a file, as a value or as a table: keep one of the two"),
    ("Duplicate inline", "a key may be set once in a table: remove one of the two"),
    ("Cannot declare", "a table may be opened once in a file: move these keys under its first header"),
    ("Cannot mutate", "a value written inline is closed: add the key inside its brackets, or use headers for both"),
    ("Cannot redefine", "this table has a header of its own: move the key there"),
    ("Unescaped", "write \\\\ for a backslash, or use 'single quotes'"),
    ("Invalid hex", "write \\\\ for a backslash, or use 'single quotes'"),
    ("Illegal character '\\n'", "the closing quote is missing"),
    ("Found invalid character '\\n'", "the closing quote is missing"),
    ("Unterminated", "the closing quote is missing"),
    ("Expected \"'", "the closing quote is missing"),
    ("Expected ']", 'close the header on this line; a name that holds *, / or a space needs "quotes"'),
    ("Invalid statement", "a line holds key = value, a [table] header, or a comment that starts with #"),
    ("Invalid value", "give the key a value on the same line, or remove it"),
    ("Unclosed array", "put a comma between the entries, and close the list with ]"),
    ("Unclosed inline", "in TOML 1.0 an inline table stays on one line, with commas between its keys"),
    ("Expected '='", 'write key = value; a key that holds *, / or a space needs "quotes"'),
)
_STATEMENT = r"""(?m)^[ \t]*+(\[[^\n#]*\]|(?>(?:[\w.-]|"[^"\n]*+"|'[^'\n]*+')+)(?=[ \t]*=))"""

_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?>(?:[^"\\\n]|\\.)*)"|'[^'\n]*+')[ \t]*+"""
_TOO_DEEP_KEY = rf"(?m)^[ \t]*+\[{{0,2}}(?>(?:{_KEY_PART}\.){{{MAX_DEPTH},}}){_KEY_PART}(?=[=\]])"


class TomlFile(NamedTuple):
    root: Node
    had_bom: bool


def _syntax_help(fault: tomli.TOMLDecodeError) -> str:
    before, rest = fault.doc[: fault.pos].rstrip(" \t"), fault.doc[fault.pos :]
    following = rest[:1]
    if following and following in "\u201c\u201d\u2018\u2019\u201e":
        return "this is a typographic quote: TOML takes only straight ones, \" or '"
    if rest.startswith("```"):
        return "a Markdown fence was pasted in: remove this line"
    if following == "\r":
        return "save the file with LF or CRLF line ends"
    if following and following not in "\n\t" and not following.isprintable():
        return f"there is an invisible character here, U+{ord(following):04X}: remove it, or type a plain space"
    if following == "}" and before.endswith(","):
        return "TOML 1.0 allows no comma before }"
    if following in ("\n", "#") and before.endswith((",", "{")):
        return "TOML 1.0 keeps an inline table on one line: use a [table] header instead"
    if fault.msg == "Invalid value" and re.match(r"(?i:true|false)\b", rest):
        return "write true and false in lower case"
    if fault.msg == "Invalid value" and following.strip():
        return 'text needs quotes, as in key = "value"'
    if fault.msg.startswith("Expected newline") and before[-1:].isdigit():
        return 'a number has no unit or separator but _; a duration needs quotes, as in "30m"'
    if following == "*":
        return 'a key that holds * needs quotes, as in "github.*"'
    return next((help for words, help in _CAUSES if fault.msg.startswith(words)), "")


def _syntax_span(fault: tomli.TOMLDecodeError) -> Span:
    """The parser gives the place where it noticed a fault, which is often past the place to mend."""
    text, at = fault.doc, min(fault.pos, len(fault.doc.rstrip("\n")))
    if fault.msg.startswith("Cannot"):
        statements = [found.span(1) for found in re.finditer(_STATEMENT, text) if found.start() < at]
        return statements[-1] if statements else (at, at)
    if fault.msg.startswith(("Unescaped", "Invalid hex")):
        return fault.pos - 2, fault.pos
    if unclosed := re.fullmatch('Expected "(\'+)"', fault.msg):
        at = text.rindex(unclosed[1])
    return at, at


def _syntax_error(fault: tomli.TOMLDecodeError, source: Source) -> Diagnostic:
    origin = Origin(evolve(source, text=fault.doc, scan=None))
    span = _syntax_span(fault)
    help = _syntax_help(fault)
    if source.private:  # The parser's words can quote the text; ours never do.
        return Diagnostic("error", "syntax", f"invalid TOML: {help}".rstrip(": "), origin, span=span)
    # The parser spells a key path as a Python tuple.
    words = re.sub(r"\('(.*)',?\)", lambda path: path[1].replace("', '", "."), fault.msg[:200])
    message = f"invalid TOML: {words[0].lower()}{words[1:]}"
    return Diagnostic("error", "syntax", message, origin, help, span=span)


def parse_toml(source: Source, read: Callable[[str, int], bytes]) -> tuple[dict[str, Any], Source, bool]:
    """Return a file's data, a copy of `source` that holds the text, and whether it had a byte order mark."""
    written = read_text(source, read, MAX_TOML_BYTES)
    text = written.removeprefix(BOM)
    too_deep = f"the file is nested more than {MAX_DEPTH} deep"
    # The parser needs memory by the square of a dotted key's length: gigabytes, for one file of long ones.
    if key := re.search(_TOO_DEEP_KEY, text):
        raise Invalid(Diagnostic("error", "limit", too_deep, Origin(evolve(source, text=text)), span=key.span()))
    try:
        data = tomli.loads(text)
    except tomli.TOMLDecodeError as fault:
        raise Invalid(_syntax_error(fault, source)) from None
    except RecursionError:
        raise Invalid(error("limit", Origin(source), too_deep)) from None
    except ValueError:  # Python refuses to convert thousands of digits.
        raise Invalid(error("limit", Origin(source), "an integer does not fit in 64 bits")) from None
    return data, evolve(source, text=text.replace("\r\n", "\n"), scan=scan_toml), written.startswith(BOM)


def read_toml(source: Source, read: Callable[[str, int], bytes]) -> TomlFile:
    """Read a TOML file into nodes, checked against the limits. Raises `Invalid`."""
    data, source, had_bom = parse_toml(source, read)
    return TomlFile(to_nodes(data, source), had_bom)
