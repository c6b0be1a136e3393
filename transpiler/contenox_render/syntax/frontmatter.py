"""Split a Markdown file into its frontmatter and body, and suggest the corrected line when its YAML is wrong."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from attrs import evolve

from contenox_render.files.file_system import FileSystem
from contenox_render.files.text_file import BOM, KIB, read_text
from contenox_render.model.codes import Code
from contenox_render.model.diagnostic import Diagnostic, Invalid
from contenox_render.model.origin import Layout, Origin, Source
from contenox_render.model.text import clip, mask_secrets, toml_string
from contenox_render.syntax.yaml_plain import plain_fields

if TYPE_CHECKING:
    from contenox_render.syntax.yaml_subset import YamlFault

MAX_MARKDOWN_BYTES = 256 * KIB
MAY_HOLD_SECRETS = ("mcpServers", "remoteTools")

_OPENING = re.compile(r"(?>(?:[ \t]*+\n)*)---([ \t]*)\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
_LONGEST_CORRECTED_LINE = 160
_TEMPLATE = "start the file with:\n---\nname: my-agent\ndescription: What it is for\n---"


class Markdown(NamedTuple):
    origin: Origin
    fields: dict[str, Any] | None
    """None when there is no frontmatter."""
    body: str


def _refuse(source: Source, code: Code, offset: int, message: str, help: str, quote_line: bool = True) -> Invalid:
    origin = Origin(evolve(source, scan=None))
    return Invalid(Diagnostic("error", code, message, origin, help, span=(offset, offset), quote_line=quote_line))


def no_frontmatter(markdown: Markdown) -> Invalid:
    """Return the error for a declaration that has no frontmatter."""
    help = f"{_TEMPLATE}\nIf it is not an agent, move it out of this folder or name it README.md"
    return _refuse(markdown.origin.source, "no-frontmatter", 0, "the file has no frontmatter", help, quote_line=False)


def _corrected(line: str, entry: str) -> str:
    """`entry` is the line of the top-level key that `line` belongs to."""
    if "\t" in line[: len(line) - len(line.lstrip())]:
        return "indent with spaces: YAML allows no tab there"
    if odd_space := re.match(r" *(?:[\w-]+:|-)?([^\S \t])", line):
        plain = mask_secrets(clip(line.replace(odd_space[1], " "), _LONGEST_CORRECTED_LINE))
        return f"YAML does not take U+{ord(odd_space[1]):04X} for a space; type plain ones:\n{plain}"
    pair = re.fullmatch(r"(\s*(?:[\w-]+:|-))\s+(\S.*)", line.rstrip())
    if pair is None or (line != entry and entry.startswith("description:")):
        if other_mark := re.match(r"([\w-]+)(?::| *[=\uff1a])\s*(\S.*)", line):
            return f"write a colon and a space after the key:\n{mask_secrets(f'{other_mark[1]}: {other_mark[2]}')}"
        name = entry.partition(":")[0]
        return f"text that runs over several lines goes indented, under:\n{name}: |"
    key, value = pair.groups()
    if key.endswith(":") and line != entry and re.fullmatch(r"[\w-]+: +[^\s#&|>\[{].*", entry):
        return f"the key above already has its value, so this line cannot be indented:\n{mask_secrets(line.strip())}"
    closer = {"[": "]", '"': '"', "'": "'"}.get(value[0])
    if closer and closer not in value[1:] and len(line) <= _LONGEST_CORRECTED_LINE:
        return f"close the {value[0]} where the value ends:\n{mask_secrets(f'{key} {value}{closer}')}"
    if key.endswith("ools:") and value.startswith("[") and value.endswith("]"):
        value = value[1:-1].replace('"', "").replace("'", "")
    if len(line) > _LONGEST_CORRECTED_LINE:
        return f"move the text, unchanged, to an indented line of its own:\n{key} |\n  {mask_secrets(value[:40])}..."
    return f"put the value in quotes:\n{mask_secrets(f'{key} {toml_string(value)}')}"


def _yaml_refusal(source: Source, fault: "YamlFault") -> Invalid:
    number = source.position((fault.offset, fault.offset)).line
    line = source.lines[number - 1]
    entry = next((each for each in reversed(source.lines[:number]) if re.match(r"[\w-]+:(\s|$)", each)), line)
    if entry.startswith(MAY_HOLD_SECRETS) or re.search("|".join(MAY_HOLD_SECRETS), line):
        help = fault.help or "check this line's quotes and indent; it is not shown, as it may hold a credential"
        return _refuse(source, fault.code, fault.offset, fault.message, help, quote_line=False)
    help = fault.help or (_corrected(line, entry) if fault.code == "bad-yaml" else "")
    return _refuse(source, fault.code, fault.offset, fault.message, help)


def _scan(start: int, end: int, text: str) -> Layout:
    """Find the frontmatter's positions by parsing it again, which is cheaper than keeping them for every file."""
    from contenox_render.syntax.yaml_subset import parse_yaml

    comments = [found.span() for found in re.compile(r"(?<!\S)#.*").finditer(text, start, end)]
    layout = Layout({}, {}, comments)
    parse_yaml(text[start:end], layout, start)
    return layout


def _parsed_fields(source: Source, start: int, end: int) -> dict[str, Any]:
    # Imported here, as loading the parser is a tenth of a small render.
    from contenox_render.syntax.yaml_subset import YamlFault, parse_yaml

    try:
        fields = parse_yaml(source.text[start:end], Layout({}, {}, []), start)
    except YamlFault as fault:
        raise _yaml_refusal(source, fault) from None
    if not isinstance(fields, dict | None):
        message = "the frontmatter is not made of key: value lines"
        raise _refuse(source, "bad-yaml", start, message, _TEMPLATE, quote_line=False)
    return fields or {}


def read_markdown(source: Source, fs: FileSystem) -> Markdown:
    """Read a Markdown file's fields and body. Raises `Invalid` for frontmatter that contenox cannot read."""
    text = read_text(source, fs.read, MAX_MARKDOWN_BYTES).removeprefix(BOM)
    if "\r" in text:  # Far quicker than the search for a pair.
        text = text.replace("\r\n", "\n")
    opening = _OPENING.match(text)
    closing = opening and _CLOSING.search(text, opening.end())
    scan = partial(_scan, opening.end(), closing.start()) if opening and closing else None
    source = Source(source.path, source.label, source.layer, text, scan)
    if text.startswith("---\r"):
        raise _refuse(source, "no-frontmatter", 3, "lines end in a bare CR", "save the file with LF or CRLF", False)
    if opening is None:
        return Markdown(Origin(source), None, text.strip())
    if opening[1]:
        message = "the runtime does not see frontmatter whose opening --- is followed by blanks"
        raise _refuse(source, "no-frontmatter", opening.start(1), message, "remove the blanks after ---")
    if closing is None:
        help = "add a line that holds only --- between the last field and the prompt"
        raise _refuse(source, "no-frontmatter", opening.end() - 4, "the frontmatter is never closed", help)
    start, end = opening.end(), closing.start()
    fields = plain_fields(text[start:end]) or _parsed_fields(source, start, end)
    return Markdown(Origin(source), fields, text[closing.end() :].strip())
