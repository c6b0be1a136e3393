"""`contenox-render export`. It never shows the user's own settings, as they may hold keys."""

from argparse import ArgumentParser, Namespace

from contenox_render.cli.console import Colour, Console, json_text
from contenox_render.cli.invocation import Invocation
from contenox_render.edit.saving import save
from contenox_render.edit.snapshot import for_editing
from contenox_render.enforce.export import (
    ExportReport,
    export,
    export_settings,
    hook_for,
    present_exports,
    removal,
    save_removals,
    workspaces_below,
)
from contenox_render.enforce.install import source_warnings
from contenox_render.model.diagnostic import usage_error
from contenox_render.runtimes.by_name import RUNTIMES

JOB = "bring in and out"
SUMMARY = "make Claude Code or Copilot CLI follow a policy"
DESCRIPTION = """
Print or write the settings that make Claude Code or Copilot CLI follow a policy, for everyone who checks out the
project. They hold a hook that judges every tool call. With no policy, --write and --check take each export that the
workspace has; --check also takes those of workspaces below it. To commit nothing, use `exec` instead.
"""
EXAMPLES = """
  contenox-render export claude-code dev --write  merge the settings into .claude/settings.json
  contenox-render export copilot dev --write      write .github/hooks/contenox.json
  contenox-render export --check                  fail if any export is out of date or turned off
  contenox-render export claude-code --remove     take out what export put in
"""

_ENTRIES_SHOWN = 5


def _print_entries(console: Console, sign: str, entries: list[str], colour: Colour) -> None:
    for entry in sorted(entries, key=lambda entry: not entry.startswith("hook: "))[:_ENTRIES_SHOWN]:
        console.line(f"  {sign} {entry}", colour)
    if len(entries) > _ENTRIES_SHOWN:
        console.line(f"  {sign} and {len(entries) - _ENTRIES_SHOWN} more", colour)


def _outcome(report: ExportReport, options: Namespace) -> str:
    if options.remove:
        is_deleted = report.change.after is None
        return "holds no export" if report.is_current else "deleted" if is_deleted else "the export is removed"
    if options.check and not report.is_current:
        folder = report.file.removesuffix(report.runtime.export_file).rstrip("/")
        again = "the same command with --write" if options.policy else "`contenox-render export --write`"
        return f"out of date; run {again}" + (f" in {folder}" if folder and not options.policy else "")
    state = f"up to date with {report.policy}" if report.is_current else f"now follows {report.policy}"
    return f"{state}, but a setting turns it off" if report.obstacles else state


def _print_report(console: Console, report: ExportReport, options: Namespace) -> None:
    console.line(f"{report.file}: {_outcome(report, options)}")
    if not options.remove:
        _print_entries(console, "+", report.added, "green")
        _print_entries(console, "-", report.removed, "red")


def _print_differences(console: Console, runtime: str, differences: list[str]) -> None:
    console.aside(f"In {RUNTIMES[runtime].title}:")
    for difference in differences:
        console.aside(f"  - {difference}")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("runtime", nargs="?", choices=tuple(RUNTIMES), help="the program that should follow it")
    parser.add_argument("policy", nargs="?", metavar="POLICY", help="an envelope's or an agent's name")
    parser.add_argument("--write", action="store_true", help="merge into the settings file, keeping all else in it")
    parser.add_argument("--check", action="store_true", help="exit 1 if that file is out of date, or the hook is off")
    parser.add_argument("--remove", action="store_true", help="take the export out; with no runtime, every export")


def _print_settings(run: Invocation) -> int:
    options = run.options
    if not options.policy:
        help = "for example: contenox-render export claude-code dev; or add --check to check every export"
        raise usage_error("name a runtime and a policy", help)
    hook = hook_for(run.project, options.runtime, options.policy)
    settings, differences = export_settings(run.project, hook)
    run.console.diagnostics(source_warnings(run.project, [hook.policy]))
    run.console.verbatim(json_text(settings))
    _print_differences(run.console, options.runtime, differences)
    return 0


def _reports(run: Invocation) -> list[ExportReport]:
    options, project = run.options, for_editing(run.project)
    runtimes = [options.runtime] if options.runtime else list(RUNTIMES)
    if options.remove:
        if options.policy:
            raise usage_error("--remove takes no policy", f"run: contenox-render export {options.runtime} --remove")
        reports = [removal(project, RUNTIMES[name]) for name in runtimes]
        save_removals(project, reports)
        return reports
    hooks = (
        [hook_for(project, options.runtime, options.policy)] if options.policy else present_exports(project, runtimes)
    )
    if not hooks and (options.write or options.runtime):
        help = f"name a policy: contenox-render export {options.runtime or 'RUNTIME'} POLICY --write"
        raise usage_error("this workspace has no such export yet", help)
    reports = [export(project, hook) for hook in hooks]
    if options.check and not options.runtime:
        reports += [
            export(each, hook) for each in workspaces_below(project) for hook in present_exports(each, runtimes)
        ]
    if options.write:
        save([report.change for report in reports], project)
        # What stands in the way depends on the files as they are now.
        saved = [export(run.project, hook, on_this_machine=True) for hook in hooks]
        return [
            old._replace(obstacles=new.obstacles, warnings=new.warnings)
            for old, new in zip(reports, saved, strict=True)
        ]
    return reports


def run(run: Invocation) -> int:
    options, console = run.options, run.console
    modes = [f"--{name}" for name in ("write", "check", "remove") if getattr(options, name)]
    if len(modes) > 1:
        raise usage_error(f"{modes[0]} cannot go with {modes[1]}", "choose one")
    if not modes:
        return _print_settings(run)
    reports = _reports(run)
    if run.wants_json:
        documents = [report.to_json() for report in reports]
        console.json(documents[0] if options.runtime else {"exports": documents})
    elif not reports:
        console.line("This workspace has no export to check.")
    for report in reports:
        if not run.wants_json:
            _print_report(console, report, options)
        console.diagnostics([*report.obstacles, *report.warnings])
        if options.write and options.policy:
            _print_differences(console, report.runtime.name, list(report.differences))
    return int(options.check and any(report.obstacles or not report.is_current for report in reports))
