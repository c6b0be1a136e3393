"""`contenox-render diff`"""

import os
import re
from argparse import ArgumentParser
from collections.abc import Callable, Iterable

from attrs import evolve

from contenox_render.analysis.diff.change import Change, verdict
from contenox_render.analysis.diff.differ import Differ, Version, version_in
from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import Invalid, usage_error
from contenox_render.model.origin import Origin, Source
from contenox_render.model.text import quote
from contenox_render.project import is_path
from contenox_render.read.places import CONFIG_NAME, shipped_file
from contenox_render.report.diff import markdown_report, print_text_report, report_document
from contenox_render.report.remarks import print_remarks
from contenox_render.syntax.disk import Disk
from contenox_render.targets.contenox.chain_file import read_chain
from contenox_render.targets.contenox.file_names import policy_name

JOB = "review"
SUMMARY = "say what a change makes wider or narrower"
DESCRIPTION = """
Say what a change makes wider, with a call that shows it, or prove that nothing got wider.
"""
EXAMPLES = """
  contenox-render diff --base origin/main
  contenox-render diff --base origin/main --format markdown
  contenox-render diff old/hitl-policy-review.json new/hitl-policy-review.json
  contenox-render diff ask_always auto_edit
"""
MORE_FORMATS = ("markdown",)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("sides", nargs="*", metavar="OLD NEW", help="two policy files, two folders, or two names")
    parser.add_argument("--base", metavar="REV", help="compare a git revision's workspace with this one, without home")


def _chain_version(source: Source) -> Version:
    return Version(None, read_chain(source, Disk().read), lambda setting: Origin(source))


def _folder(run: Invocation, written: str) -> dict[str, Version]:
    versions: dict[str, Version] = {}
    for file_name in sorted(os.listdir(run.project.path(written))):
        path = os.path.join(written, file_name)
        if name := policy_name(file_name):
            versions[name] = versions.get(name, Version())._replace(policy=run.project.policy_file(path))
        elif chain := re.fullmatch(r"chain-agent-(.+)\.json", file_name, re.DOTALL):
            versions[chain[1]] = _chain_version(run.project.source(path))
        elif file_name.endswith(".json") and not file_name.startswith("."):
            run.console.aside(f"note: {path} is not compared: it is named neither hitl-policy-* nor chain-agent-*")
    return versions


def _single(run: Invocation, written: str) -> tuple[str, Version]:
    if is_path(written) or written.endswith(".json") or os.path.exists(run.project.path(written)):
        file_name = os.path.basename(written)
        return policy_name(file_name) or file_name.removesuffix(".json"), Version(run.project.policy_file(written))
    build = run.project.build()
    name = build.find(written, hand_written=True)
    return name, version_in(build, name)


def _each(run: Invocation, names: Iterable[str], compare: Callable[[str], list[Change]]) -> dict[str, list[Change]]:
    names, changes = sorted(names), {}
    for number, name in enumerate(names, 1):
        run.console.status = f"comparing {number} of {len(names)} policies"
        changes[name] = compare(name)
    return changes


def _compare_sides(run: Invocation, old: str, new: str) -> dict[str, list[Change]]:
    differ, are_folders = Differ(), [os.path.isdir(run.project.path(side)) for side in (old, new)]
    if not any(are_folders):
        (_, was), (name, now) = _single(run, old), _single(run, new)
        return {name: differ.compare(was, now)}
    if not all(are_folders):
        raise usage_error(f"{quote(new if are_folders[0] else old)} is not a folder, and the other side is")
    before, after = _folder(run, old), _folder(run, new)
    if not after:
        raise usage_error(f"{quote(new)} holds no policy", "diff takes folders that render wrote, with --out")
    return _each(
        run, {*before, *after}, lambda name: differ.compare(before.get(name, Version()), after.get(name, Version()))
    )


def _compare_with_base(run: Invocation, revision: str) -> dict[str, list[Change]]:
    from contenox_render.syntax.revision import RevisionDisk

    project = evolve(run.project, use_home=False)
    new, workspace = project.builds(), project.places.workspace
    # A refused agent would otherwise show only as a policy that is gone.
    print_remarks(run.console, [each for each in new["default"].diagnostics if each.severity == "error"])
    with RevisionDisk(workspace, revision, [shipped_file(CONFIG_NAME)]) as disk:
        try:
            # The same workspace as now: its marker file is often not committed.
            old = evolve(project, fs=disk, start=workspace, workspace=workspace, revision=revision).builds()
            for name in old["default"].inputs.hand_written:
                old["default"].enforced_policy(name)
        except Invalid as invalid:
            faults = (evolve(each, message=f"at {revision}: {each.message}") for each in invalid.diagnostics)
            raise Invalid(*faults) from None
        differ = Differ()
        names = {name for build in (*old.values(), *new.values()) for name in build.enforced_names}
        return _each(run, names, lambda name: differ.compare_builds(name, old, new))


def run(run: Invocation) -> int:
    options = run.options
    if len(options.sides) != (0 if options.base else 2):
        raise usage_error("give OLD and NEW, or --base REV", "contenox-render diff --base origin/main")
    changes = _compare_with_base(run, options.base) if options.base else _compare_sides(run, *options.sides)
    if run.wants_json:
        run.console.json(report_document(changes))
    elif options.format == "markdown":
        run.console.verbatim(markdown_report(changes))
    else:
        print_text_report(run.console, changes)
    return int(verdict(each for found in changes.values() for each in found) in ("wider", "unknown"))
