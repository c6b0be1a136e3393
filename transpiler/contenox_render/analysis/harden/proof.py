"""A plan that is proved to widen nothing."""

from collections.abc import Iterator

from contenox_render.analysis.diff.comparison import Compared
from contenox_render.analysis.diff.projects import compare_projects
from contenox_render.analysis.envelope_to_edit import envelope_of
from contenox_render.analysis.harden.plan import Plan, Request, make_plan
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.policy import Action
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.targets.contenox.build import Build

# Asking is the gentler, but an ask that comes first can loosen a call that a later rule denies.
_NEXT_WAY: dict[Action, Action | None] = {"approve": "deny", "deny": None}


def _suspects(build: Build, doubtful: Compared) -> Iterator[list[str]]:
    """The envelopes whose new lines decide the wider calls; failing those, all that the policy takes rules from."""
    origins = (change.new_origin for change in doubtful.changes if change.direction in ("wider", "unknown"))
    yield [origin.envelope for origin in origins if origin and origin.envelope and origin.by_user]
    envelope = envelope_of(build, doubtful.name)
    yield list(build.envelopes[envelope].lineage) if envelope else []


def proved_plan(project: Project, request: Request) -> Plan:
    """An envelope whose edits widen something denies in place of asking, and failing that is left as it is."""
    closings: dict[str, Action | None] = {}
    while True:
        plan = make_plan(project, request, closings)
        project.progress("proving that nothing got wider")
        comparison = compare_projects(project, project.with_files(plan.files))
        doubtful = [each for each in comparison.policies if each.needs_acceptance]
        if not doubtful:
            return plan
        stricter: dict[str, Action | None] = {}
        for each in doubtful:
            for names in _suspects(project.build("default"), each):
                if ways := {name: way for name in names if (way := closings.get(name, "approve"))}:
                    stricter |= {name: _NEXT_WAY[way] for name, way in ways.items()}
                    break
        if not stricter:
            message = f"cannot prove that the edits leave {quote(doubtful[0].name)} no wider, so nothing is changed"
            raise Invalid(error("output", None, message, "`contenox-render audit` shows each route, to close by hand"))
        closings |= stricter
