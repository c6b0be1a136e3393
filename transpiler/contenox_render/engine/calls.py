"""The short ways to write a call, and calls put back into words."""

import shlex
from collections.abc import Callable, Mapping
from typing import Any

from contenox_render.engine.arguments import texts
from contenox_render.engine.shell_call import call_for_line
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL, WRITE_TOOLS
from contenox_render.model.policy import Call, Tool
from contenox_render.model.text import HIDDEN, clip, hide_in_document, names_a_secret

AXIS_TOOLS = {"read": READ_TOOLS, "write": WRITE_TOOLS}


def parse_tool(written: str) -> Tool:
    """Split "toolset.tool". A toolset alone stands for the tool of its own name, as `local_shell` does."""
    toolset, _, tool = written.partition(".")
    return toolset, tool or toolset


def short_form_calls(form: str, text: str) -> list[Call]:
    """Return the calls that `--run`, `--read` or `--write` stands for: one for each tool of that axis."""
    if form == "run":
        return [Call(*SHELL_TOOL, call_for_line(text))]
    return [Call(*tool, {"path": text}) for tool in AXIS_TOOLS[form]]


def _without_named_secrets(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: HIDDEN if names_a_secret(key) else _without_named_secrets(each) for key, each in value.items()}
    return list(map(_without_named_secrets, value)) if isinstance(value, list) else value


def _arguments_in_words(args: Mapping[str, object]) -> str:
    shown = hide_in_document(_without_named_secrets(args))
    pairs = ((key, text) for key, value in shown.items() for text in texts(value))
    return " ".join(shlex.quote(f"{key}={text}") for key, text in pairs)


def call_in_words(call: Call, as_code: Callable[[str], str] = "`{}`".format) -> str:
    """Describe a call: as a plain read, write or command where it is exactly that, else by its tool and arguments."""

    def code(text: str) -> str:
        return as_code(clip(text, 200))

    tool, args = (call.tools, call.tool), call.args
    path = args.get("path")
    if isinstance(path, str) and len(args) == 1:
        if tool == READ_TOOLS[0] or tool == WRITE_TOOLS[0]:
            return f"{'reading' if tool in READ_TOOLS else 'writing'} {code(path)}"
        if tool in READ_TOOLS or tool in WRITE_TOOLS:
            return f"{'reading' if tool in READ_TOOLS else 'writing'} {code(path)} with {'.'.join(tool)}"
    line = " ".join((*texts(args.get("command", ())), *texts(args.get("args", ()))))
    if tool == SHELL_TOOL and call_for_line(line) == args:
        return f"running {code(line)}"
    return f"calling {code(f'{call.tools}.{call.tool} {_arguments_in_words(args)}'.rstrip())}"


def call_document(call: Call) -> dict[str, object]:
    """Return a call as JSON data for `explain --calls`, with its credentials hidden."""
    return dict(hide_in_document(call._replace(args=_without_named_secrets(call.args))._asdict()))
