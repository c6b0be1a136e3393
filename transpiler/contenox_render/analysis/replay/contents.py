"""A past call as it may be shown: what it acted on, but nothing that it wrote or sent."""

import re
from collections.abc import Mapping

from contenox_render.model.policy import Call
from contenox_render.model.text import HIDDEN, clip, hide_credentials, hide_in_words, names_a_secret
from contenox_render.targets.contenox.axes import SHELL_TOOL
from contenox_render.targets.contenox.engine.arguments import texts

# A connected tool may take a file's contents under any name, so text is shown only under these.
_SAYS_WHAT = frozenset(
    {
        "args", "branch", "command", "cwd", "dir", "file", "file_path", "format", "host", "id", "method", "name",
        "owner", "path", "paths", "ref", "repo", "scope", "shell", "symbol", "target", "url", "user",
    }
)  # fmt: skip
_LONGEST_TEXT = 300
_MOST_WORDS = 40
_PRINTERS = ("echo", "printf")
_SENDS_TEXT = r"(?:-d|--data(?:-raw|-binary)?|--json|--body|--post-data)"
_SHELL_WORD = r"""(?>(?:'[^']*+'?|"(?>(?:[^"\\]|\\.)*)"?|\\.|[^\s'";&|<>])+)"""
_TEXT_IN_A_LINE = (
    rf"(?s)(\b(?:{'|'.join(_PRINTERS)}) )(?>(?: *+{_SHELL_WORD})+)(?= *+(?:&?>|\|(?!\|)))",
    rf"(?s)(<<< *+){_SHELL_WORD}",
    rf"(?s)(\b(?:curl|wget|gh) [^;|&]*?(?<= ){_SENDS_TEXT}[ =]++){_SHELL_WORD}",
    r"(?s)(\n).+",  # A here-document, or a script.
)
_LONGEST_SEARCHED = 4000


def _is_shown(key: str, value: object) -> bool:
    if isinstance(value, list):
        return key in _SAYS_WHAT and not any(isinstance(item, list | Mapping) for item in value)
    if isinstance(value, str):
        return key in _SAYS_WHAT
    return not isinstance(value, Mapping) and not names_a_secret(key)


def without_contents(call: Call) -> Call:
    """A command stays whole, so that it can be judged again."""
    if call.args.keys() <= _SAYS_WHAT:
        return call
    return Call(call.tools, call.tool, {k: v if _is_shown(k, v) else HIDDEN for k, v in call.args.items()})


def _shown_text(text: str) -> str:
    text = hide_credentials(text)
    if len(text) > _LONGEST_SEARCHED:  # Only something that is being written gets so long.
        return f"{clip(text.split(maxsplit=1)[0] if text.strip() else '', 20)} {HIDDEN}"
    for pattern in _TEXT_IN_A_LINE:
        text = re.sub(pattern, rf"\1{HIDDEN}", text)
    return clip(text, _LONGEST_TEXT)


def _shown_words(words: list[str], program: str) -> list[str]:
    if program in _PRINTERS and any(word.startswith((">", "|")) for word in words):
        end = next(index for index, word in enumerate(words) if word.startswith((">", "|")))
        words = [HIDDEN, *words[end:]]
    sends = program in ("curl", "wget", "gh")
    shown = []
    for before, word in zip(["", *words], hide_in_words([program, *words[:_MOST_WORDS]])[1:], strict=False):
        is_sent = sends and (re.fullmatch(_SENDS_TEXT, before) or re.match(_SENDS_TEXT + "=", word))
        shown.append(HIDDEN if is_sent or "\n" in word else _shown_text(word))
    return shown + ["..."] * (len(words) > _MOST_WORDS)


def shown_call(call: Call) -> Call:
    program = str(call.args.get("command")).rpartition("/")[2] if call[:2] == SHELL_TOOL else ""

    def shown(key: str, value: object) -> object:
        if not _is_shown(key, value):
            return HIDDEN
        if isinstance(value, list):
            return _shown_words(list(texts(value)), program)
        if isinstance(value, str) and key == "args" and program:
            return _shown_text(f"{program} {value}").removeprefix(f"{program} ")
        return _shown_text(value) if isinstance(value, str) else value

    return Call(clip(call.tools), clip(call.tool), {clip(key): shown(key, value) for key, value in call.args.items()})
