"""`contenox-render render`: its options, the list of changed files, and the diff that `--check` prints."""

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from operator import eq

from contenox_render.cli.cache import remember_render
from contenox_render.cli.console import Colour, Console, escape_json, json_text, print_remarks, shown_path
from contenox_render.cli.invocation import Invocation
from contenox_render.emit.build import Build
from contenox_render.files.disk import read_file
from contenox_render.files.text_file import MIB
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import HIDDEN, clip, count, listing, mask_secrets, names_a_secret, visible
from contenox_render.render.output_folder import FolderUpdate, OutputFolder
from contenox_render.render.render import RenderReport, render, render_one

JOB = "run"
SUMMARY = "write every policy and chain (the default)"
DESCRIPTION = """
Write a policy for every envelope, and a policy and a chain for every agent.
That enforces nothing yet: `contenox-render exec` starts the runtime under a policy.
"""
EXAMPLES = """
  contenox-render                                     write .contenox/.generated/
  contenox-render --no-home --out policies --summary  write a folder to commit, with a summary to read
  contenox-render --no-home --out policies --check    fail if that folder is out of date
  contenox-render render review --stdout              print one policy
"""

_NAMED_IN_SUMMARY = 6
_NEAREST_FIRST = ("workspace", "home", "shipped")


def _few_to_name(build: Build, file_names: list[str]) -> list[str]:
    """Choose the few files to name in the output; those that the user wrote come first."""

    def layer(file_name: str) -> str:
        name = build.file_names.get(file_name)
        return build.layer_of(name) if name else _NEAREST_FIRST[0]

    in_order = (name for wanted in _NEAREST_FIRST for name in file_names if layer(name) == wanted)
    return list(islice(in_order, _NAMED_IN_SUMMARY))


def _change_lines(report: RenderReport) -> list[str]:
    changes, folder = report.changes, report.shown_folder
    if not changes.any:
        return [f"{folder}: up to date, {count(len(changes.unchanged), 'file')}"]
    kinds = {kind: names for kind, names in changes._asdict().items() if names}
    lines = [f"{folder}: {', '.join(f'{len(names)} {kind}' for kind, names in kinds.items())}"]
    for kind, names in kinds.items():
        if kind != "unchanged":
            lines += [f"  {kind} {name}" for name in _few_to_name(report.build, names)]
            lines += [f"  and {len(names) - _NAMED_IN_SUMMARY} more"] if len(names) > _NAMED_IN_SUMMARY else []
    return lines


def _changes_text(report: RenderReport) -> str:
    return "".join(f"{visible(line)}\n" for line in _change_lines(report))


_FILES_WITH_A_DIFF = 10
_FILES_NAMED = 40
_LINES_OF_A_CHANGE = 60
_LINES_OF_A_WHOLE_FILE = 6
# difflib takes quadratic time on JSON, whose lines repeat so much.
_MAX_COMPARED_LINES = 2000
_COLOURS: dict[str, Colour] = {"+": "green", "-": "red", "@": "blue"}


def _diff(path: str, old: bytes, new: bytes) -> list[str]:
    from difflib import unified_diff

    if old.replace(b"\r\n", b"\n") == new:
        return ["only the line ends differ: stop git converting them with `*.json eol=lf` in .gitattributes"]
    before, after = (data.decode(errors="replace").split("\n") if data else [] for data in (old, new))
    same = sum(1 for _ in takewhile(bool, map(eq, before, after)))
    before, after = before[: same + _MAX_COMPARED_LINES], after[: same + _MAX_COMPARED_LINES]
    lines = list(unified_diff(before, after, f"{path} (on disk)", f"{path} (rendered)", lineterm=""))
    most = _LINES_OF_A_CHANGE if old and new else _LINES_OF_A_WHOLE_FILE
    return lines if len(lines) <= most else [*lines[:most], "..."]


def _without_secret_values(lines: list[str]) -> Iterator[str]:
    """Hide the value of each condition whose key names a secret. The key is on an earlier line, on either side."""
    is_secret = {"-": False, "+": False}
    for line in lines:
        found = re.match(r'(.)\s*"(key|value)": ', line)
        sides = [side for side in is_secret if found and found[1] in (side, " ")]
        if found and found[2] == "key":
            is_secret |= dict.fromkeys(sides, names_a_secret(line[found.end() :].strip('", \r')))
        yield found[0] + HIDDEN if found and found[2] == "value" and any(map(is_secret.get, sides)) else line


def _print_drift(
    console: Console, folder: OutputFolder, changes: FolderUpdate, content: Callable[[str], bytes]
) -> None:
    kinds = {"changed": changes.changed, "missing": changes.created, "orphaned": changes.removed}
    stale = [(kind, name) for kind, names in kinds.items() for name in names]
    for number, (kind, name) in enumerate(stale[:_FILES_NAMED]):
        path = folder.file(name)
        console.line(f"{kind}: {shown_path(path)}", "bold")
        if kind != "missing" and (os.path.islink(path) or not os.path.isfile(path)):
            console.line("a link or folder is in this file's place")
        elif number < _FILES_WITH_A_DIFF:
            old = b"" if kind == "missing" else read_file(path, 16 * MIB)
            lines = _diff(shown_path(path), old, b"" if kind == "orphaned" else content(name))
            for line in _without_secret_values(lines):
                console.line(clip(mask_secrets(line), 400), _COLOURS.get(line[:1]))
    tally = ", ".join(f"{len(names)} {kind}" for kind, names in kinds.items() if names)
    console.line(f"{count(len(stale), 'file')} out of date ({tally}); run the same command without --check")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these: an envelope, an agent or a file name")
    parser.add_argument("--out", metavar="DIR", help="write here instead of .contenox/.generated")
    parser.add_argument("--summary", action="store_true", help="also keep a SUMMARY.md for reviewers in that folder")
    parser.add_argument("--stdout", action="store_true", help="print one policy instead of writing it")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 with a diff if files are stale")
    parser.add_argument("--strict", action="store_true", help="exit 1 on any warning")


def _check_usage(run: Invocation) -> None:
    options = run.options
    if options.out == "":
        raise usage_error("--out needs a folder")
    if options.stdout and len(options.names) != 1:
        raise usage_error("--stdout prints one policy, so it needs one name", "contenox-render render default --stdout")
    if options.stdout and (clashes := [f"--{name}" for name in ("out", "check", "summary") if getattr(options, name)]):
        raise usage_error(f"--stdout cannot go with {listing(clashes)}")


def _result(run: Invocation, report: RenderReport) -> str:
    return json_text(report.to_json()) if run.wants_json else _changes_text(report)


def run(run: Invocation) -> int:
    _check_usage(run)
    options, diagnostics = run.options, run.project.build().diagnostics
    failing = ("error", "warning") if options.strict else ("error",)
    exit_code = int(any(each.severity in failing for each in diagnostics))
    try:
        if options.stdout:
            text = render_one(run.project, options.names[0]).decode()
            run.console.verbatim(escape_json(text) if sys.stdout.isatty() else text)
            return exit_code
        report = render(
            run.project, run.disk, options.names, out=options.out, check=options.check, summary=options.summary
        )
    finally:
        print_remarks(run.console, diagnostics)
    if options.check and report.changes.any and not run.wants_json:
        _print_drift(run.console, report.folder, report.changes, report.content)
    else:
        run.console.verbatim(_result(run, report))
    if options.check:
        return 1 if report.changes.any else exit_code
    next_time = _result(run, report.repeated()), "".join(run.console.said), exit_code
    remember_render(run.argv, run.disk, run.project.places, *next_time)
    return exit_code
