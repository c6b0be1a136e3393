"""What a render did, in a few lines."""

from contenox_render.model.text import count, visible
from contenox_render.operations.render import RenderReport
from contenox_render.targets.contenox.build import Build

_NAMED_IN_SUMMARY = 6
_NEAREST_FIRST = ("workspace", "home", "shipped")


def _users_first(build: Build, file_names: list[str]) -> list[str]:
    """Only the first few are named, and those should be the ones that the user wrote."""

    def distance(file_name: str) -> int:
        name = build.file_names.get(file_name)
        return _NEAREST_FIRST.index(build.layer_of(name)) if name else 0

    return sorted(file_names, key=distance)


def _summary_lines(report: RenderReport) -> list[str]:
    changes, folder = report.changes, report.shown_folder
    if not changes.any:
        return [f"{folder}: up to date, {count(len(changes.unchanged), 'file')}"]
    kinds = {kind: names for kind, names in changes._asdict().items() if names}
    lines = [f"{folder}: {', '.join(f'{len(names)} {kind}' for kind, names in kinds.items())}"]
    for kind, names in kinds.items():
        if kind != "unchanged":
            lines += [f"  {kind} {name}" for name in _users_first(report.build, names)[:_NAMED_IN_SUMMARY]]
            lines += [f"  and {len(names) - _NAMED_IN_SUMMARY} more"] if len(names) > _NAMED_IN_SUMMARY else []
    return lines


def render_summary(report: RenderReport) -> str:
    return "".join(f"{visible(line)}\n" for line in _summary_lines(report))
