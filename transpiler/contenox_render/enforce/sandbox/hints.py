"""When a confined command fails, say whether the sandbox was the cause, and which key would open what it needed.

The engine does not report what it refused. So this reads the command's output for paths, hosts and variables that the
sandbox keeps from it. It is advice only: nothing is opened because of it.
"""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch

from contenox_render.files.paths import ancestors, is_inside, is_within
from contenox_render.model.diagnostic import Diagnostic, note
from contenox_render.model.text import quote, toml_string
from contenox_render.runtimes.sandbox.layout import Layout

_MOST_HINTS = 3
_CANNOT_READ = (
    r"(?i)no such file|not found|denied|cannot|can't|could not|unable|not exist|no module|ENOENT|EACCES|error"
)
_CANNOT_WRITE = r"(?i)read-only file system|EROFS|resource busy|operation not permitted"
_CANNOT_CONNECT = (
    r"(?i)\b403\b|forbidden|allowlist|resolve|name resolution|unreachable|tunnel|proxy|ENOTFOUND|EAI_AGAIN"
)
_HOST = r"(?i)(?:\w://(?:[^\s/@]*@)?|host[=: ]+['\"]?|getaddrinfo \w+ |lookup )([a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)+)"
_PATH = r"""'([^'\n]+)'|"([^"\n]+)"|‘([^’\n]+)’|([^\s'"`:,;()\[\]]+)"""  # noqa: RUF001 (GNU tools quote like this)
# Folders of home that many tools share. The folder to open is one of theirs, never the shared one.
_SHARED_FOLDERS = (".cache", ".config", ".local", ".local/share", ".local/state", "Library", "Library/Caches")


class _Hints:
    def __init__(self, layout: Layout, cwd: str) -> None:
        self.layout, self.profile, self.cwd = layout, layout.profile, cwd

    def _add_to(self, key: str, value: str) -> str:
        return f"to open it, add {key} = [{toml_string(value)}] to [sandbox.{self.profile.envelope}]"

    def _named(self, path: str) -> str:
        return quote(self.profile.written(path))

    def _folder_to_open(self, path: str) -> str:
        shared = [self.profile.home, *(os.path.join(self.profile.home, name) for name in _SHARED_FOLDERS)]
        own = next((each for each in ancestors(path) if os.path.dirname(each) in shared and each not in shared), None)
        return self.profile.written(own or (path if os.path.isdir(path) else os.path.dirname(path)))

    def paths_in(self, text: str) -> list[str]:
        words = ("".join(groups) for groups in re.findall(_PATH, text) if "\0" not in "".join(groups))
        expanded = (self.profile.home + word[1:] if word.startswith("~/") else word for word in words)
        return [os.path.realpath(os.path.join(self.cwd, word)) for word in dict.fromkeys(expanded)]

    def unreadable(self, path: str) -> Iterator[Diagnostic]:
        layout, home = self.layout, self.profile.home
        if not os.path.exists(path):
            return
        in_hidden_home = is_inside(path, home) and not is_within(path, (*layout.readable, *layout.writable))
        rule = self.profile.hiding_rule(path)
        if is_within(path, layout.hidden) or (in_hidden_home and rule):
            reason = (
                f"the read rule {quote(rule.glob)} matches it"
                if rule
                else "it is a login, or a secret's link leads to it"
            )
            place = f" ({rule.place})" if rule and rule.place else ""
            help = self._add_to("readable", self.profile.written(path)) + ", or take it out of files.read"
            yield note("sandbox", None, f"the sandbox hides {self._named(path)}: {reason}{place}", help)
        elif in_hidden_home and not any(is_inside(each, path) for each in layout.readable):
            help = self._add_to("readable", self._folder_to_open(path))
            yield note(
                "sandbox", None, f"the sandbox hides {self._named(path)}, like the rest of your home folder", help
            )

    def unwritable(self, path: str) -> Iterator[Diagnostic]:
        message = f"{self._named(path)} is read-only in the sandbox"
        if is_within(path, self.layout.read_only):
            help = (
                "it sets permissions, is run by another program, or is in files.write's deny_paths: change it yourself"
            )
            yield note("sandbox", None, message, help)
        elif is_inside(path, self.profile.workspace) and any(is_inside(each, path) for each in self.layout.hidden):
            message = f"{self._named(path)} cannot be moved or removed in the sandbox, as it holds a hidden file"
            yield note("sandbox", None, message, "do that outside the sandbox")
        elif is_within(path, [self.profile.workspace]):
            if not self.profile.writes_workspace and (os.path.lexists(path) or os.path.splitext(path)[1]):
                yield note("sandbox", None, message, "the envelope denies files.write, so the whole workspace is")
        elif not is_within(path, self.layout.writable) and not shutil.which(path):  # Not the program that complains.
            yield note("sandbox", None, message, self._add_to("writable", self._folder_to_open(path)))

    def unreachable(self, text: str) -> Iterator[Diagnostic]:
        for host in dict.fromkeys(re.findall(_HOST, text)):
            if not host.startswith("127.") and not any(
                fnmatch(host, each.partition(":")[0]) for each in self.profile.hosts
            ):
                yield note(
                    "sandbox", None, f"the sandbox does not let commands reach {host}", self._add_to("hosts", host)
                )

    def missing_variables(self, text: str) -> Iterator[Diagnostic]:
        for name in self.layout.credentials:
            if re.search(rf"\b{re.escape(name)}\b", text):
                message = f"the sandbox removed the variable {name}, which looks like a credential"
                yield note("sandbox", None, message, self._add_to("env", name))


def _interpreters(program: str) -> Iterator[str]:
    """Yield a program's file, and the interpreter that its first line names."""
    yield program
    try:
        with open(program, "rb") as stream:
            yield from (os.fsdecode(each) for each in re.findall(rb"^#! *(/[^\s\0]+)", stream.read(256)))
    except OSError:
        return


def _all_hints(layout: Layout, command: Sequence[str], cwd: str, output: str, search_path: str) -> Iterator[Diagnostic]:
    found, lines = _Hints(layout, cwd), output.splitlines()
    for line in reversed(lines):
        if re.search(_CANNOT_WRITE, line):
            yield from (hint for path in found.paths_in(line) for hint in found.unwritable(path))
        if re.search(_CANNOT_READ, line):
            yield from (hint for path in found.paths_in(line) for hint in found.unreadable(path))
        for name in re.findall(r"([^\s:]+): (?:command )?not found", line):
            program = shutil.which(os.path.join(cwd, name) if os.sep in name else name, path=search_path)
            for path in _interpreters(program) if program else ():
                yield from found.unreadable(os.path.realpath(path))
    refusals = "\n".join(line for line in lines if re.search(_CANNOT_CONNECT, line))
    if refusals:
        yield from found.unreachable(refusals if re.search(_HOST, refusals) else " ".join((*command, output)))
    yield from found.missing_variables(output)
    if layout.changed_secrets and "can only add regular files" in output:
        message = f"git cannot add {quote(layout.profile.written(layout.changed_secrets[0]))}, as it is hidden"
        yield note("sandbox", None, message, "commit it yourself, or run `git update-index --skip-worktree` on it")


def hints(
    layout: Layout, command: Sequence[str], cwd: str, output: str, environment: Mapping[str, str]
) -> list[Diagnostic]:
    """Return a few notes on what the sandbox kept from a command that failed with this output. Often there are none."""
    plain = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output)
    by_remedy = {
        hint.help: hint for hint in _all_hints(layout, command, cwd, plain, environment.get("PATH", os.defpath))
    }
    return list(by_remedy.values())[:_MOST_HINTS]
