"""`contenox-render render`"""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable

from contenox_render.cli.cache import remember
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import usage_error
from contenox_render.model.text import count, listing, visible
from contenox_render.operations.documents import diagnostic_document
from contenox_render.operations.output_folder import FolderUpdate, OutputFolder
from contenox_render.report.console import Console, escape_json, json_text, shown_path
from contenox_render.report.drift import print_drift
from contenox_render.report.remarks import print_remarks
from contenox_render.targets.contenox.build import Build
from contenox_render.targets.contenox.file_names import chain_file_name, policy_file_name

JOB = "run"
SUMMARY = "write every policy and chain (the default)"
DESCRIPTION = """
Write a policy for every envelope, and a policy and a chain for every agent.
"""
EXAMPLES = """
  contenox-render                                   write .contenox/.generated/
  contenox-render --no-home --out policies          write a folder to commit
  contenox-render --no-home --out policies --check  fail if that folder is out of date
  contenox-render render review --stdout            print one policy
"""
_NAMED_IN_SUMMARY = 6


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these: an envelope, an agent or a file name")
    parser.add_argument("--out", metavar="DIR", help="write here instead of .contenox/.generated")
    parser.add_argument("--stdout", action="store_true", help="print one policy instead of writing it")
    parser.add_argument("--check", action="store_true", help="write nothing; exit 1 with a diff if files are stale")
    parser.add_argument("--strict", action="store_true", help="exit 1 on any warning")


def _chosen_files(build: Build, wanted: list[str]) -> list[str]:
    if not wanted:
        return list(build.file_names)
    chosen: set[str] = set()
    for each in wanted:
        name = build.find(each)
        chosen |= {each} if each in build.file_names else {policy_file_name(name), chain_file_name(name)}
    return sorted(chosen & build.file_names.keys())


def _output_folder(run: Invocation) -> OutputFolder:
    disk = run.disk
    path = run.project.path(run.options.out) if run.options.out else run.project.places.state(".generated")
    # Behind a link, a folder may hold anyone's files, so it is treated as any other --out folder.
    is_generated = disk.real(path) == os.path.join(disk.real(run.project.places.state()), ".generated")
    return OutputFolder(path, is_generated, disk)


def _print_one(run: Invocation, build: Build) -> None:
    (wanted,) = run.options.names
    text = build.content(wanted if wanted in build.file_names else policy_file_name(build.find(wanted))).decode()
    run.console.verbatim(escape_json(text) if sys.stdout.isatty() else text)


def _with_progress(console: Console, build: Build, total: int) -> Callable[[str], bytes]:
    done = 0

    def content(file_name: str) -> bytes:
        nonlocal done
        done += 1
        console.status = f"rendering {done} of {total} files"
        return build.content(file_name)

    return content


def _summary(changes: FolderUpdate, folder: str) -> list[str]:
    if not changes.any:
        return [f"{folder}: up to date, {count(len(changes.unchanged), 'file')}"]
    kinds = {kind: names for kind, names in changes._asdict().items() if names}
    lines = [f"{folder}: {', '.join(f'{len(names)} {kind}' for kind, names in kinds.items())}"]
    for kind, names in kinds.items():
        if kind != "unchanged":
            lines += [f"  {kind} {name}" for name in names[:_NAMED_IN_SUMMARY]]
            lines += [f"  and {len(names) - _NAMED_IN_SUMMARY} more"] if len(names) > _NAMED_IN_SUMMARY else []
    return lines


def _report(run: Invocation, build: Build, folder: OutputFolder, changes: FolderUpdate) -> str:
    if run.wants_json:
        diagnostics = [diagnostic_document(each, run.project.working_folder) for each in build.diagnostics]
        return json_text({"folder": shown_path(folder.path), **changes._asdict(), "diagnostics": diagnostics})
    return "".join(f"{visible(line)}\n" for line in _summary(changes, shown_path(folder.path)))


def _check_usage(run: Invocation) -> None:
    options = run.options
    if options.out == "":
        raise usage_error("--out needs a folder")
    if options.stdout and len(options.names) != 1:
        raise usage_error("--stdout prints one policy, so it needs one name", "contenox-render render default --stdout")
    if options.stdout and (clashes := [f"--{name}" for name in ("out", "check") if getattr(options, name)]):
        raise usage_error(f"--stdout cannot go with {listing(clashes)}")


def run(run: Invocation) -> int:
    _check_usage(run)
    options, build = run.options, run.project.build()
    failing = ("error", "warning") if options.strict else ("error",)
    exit_code = int(any(each.severity in failing for each in build.diagnostics))
    try:
        if options.stdout:
            _print_one(run, build)
            return exit_code
        names, folder = _chosen_files(build, options.names), _output_folder(run)
        update = folder.compare if options.check else folder.write
        changes = update(names, _with_progress(run.console, build, len(names)), not options.names)
    finally:
        print_remarks(run.console, build.diagnostics)
    if options.check and changes.any and not run.wants_json:
        print_drift(run.console, folder, changes, build.content)
    else:
        run.console.verbatim(_report(run, build, folder, changes))
    if options.check:
        return 1 if changes.any else exit_code
    next_time = _report(run, build, folder, FolderUpdate([], [], [], names))
    remember(run.argv, run.disk, run.project.places, next_time, "".join(run.console.said), exit_code)
    return exit_code
