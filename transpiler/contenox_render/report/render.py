"""What a render did, in a few lines."""

from itertools import islice

from contenox_render.model.text import count, visible
from contenox_render.operations.render import RenderReport
from contenox_render.targets.contenox.build import Build

_NAMED_IN_SUMMARY = 6
_NEAREST_FIRST = ("workspace", "home", "shipped")


def _few_to_name(build: Build, file_names: list[str]) -> list[str]:
    """Those that the user wrote come first."""

    def layer(file_name: str) -> str:
        name = build.file_names.get(file_name)
        return build.layer_of(name) if name else _NEAREST_FIRST[0]

    in_order = (name for wanted in _NEAREST_FIRST for name in file_names if layer(name) == wanted)
    return list(islice(in_order, _NAMED_IN_SUMMARY))


def _summary_lines(report: RenderReport) -> list[str]:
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


def render_summary(report: RenderReport) -> str:
    return "".join(f"{visible(line)}\n" for line in _summary_lines(report))
