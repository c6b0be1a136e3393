"""Load a baseline: another workspace, such as a company's, whose policy tests are run against this one's policies.

Nothing that the repository under test or the user's home says may loosen a baseline, so it is read from its own
folder and the shipped values alone.
"""

import os

from attrs import evolve

from contenox_render.files.disk import FILE
from contenox_render.files.paths import shown_from
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote
from contenox_render.project import Project
from contenox_render.read.places import STATE_FOLDER
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.runtimes.exports import exports_of


def load_baseline(project: Project, written: str) -> Project:
    """Return the workspace in a folder. Raises `Invalid` if it has no file of tests, or has any error."""
    folder = project.fs.real(project.path(written))
    if project.fs.kind(os.path.join(folder, STATE_FOLDER, TESTS_NAME)) != FILE:
        message = f"the baseline {quote(shown_from(project.working_folder, folder))} has no {STATE_FOLDER}/{TESTS_NAME}"
        raise Invalid(error("no-tests", None, message, f"give --baseline the folder that holds {STATE_FOLDER}/"))
    baseline = evolve(
        project, start=folder, workspace=folder, use_home=False, defaults=None, tolerant=False, revision="baseline"
    )
    baseline.builds()
    return baseline


def policies_to_hold(project: Project) -> list[str]:
    """Return what `"*"` means in a baseline: the policies that this workspace defines, changes or exports."""
    build = project.build("default")
    if project.defaults:  # That file defines all of them.
        return list(build.enforced_names)
    sandboxed = (
        name for name in build.names if (box := build.sandbox(name)) and box.origin.source.layer == "workspace"
    )
    exported = (hook.policy for hook in exports_of(project))
    return list(dict.fromkeys((*build.affected_names, *sandboxed, *exported)))
