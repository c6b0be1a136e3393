"""Making a policy ready for another agent tool."""

import os

from contenox_render.emit.build import Build
from contenox_render.enforce.install import policy_names
from contenox_render.engine.evaluator import Evaluator
from contenox_render.model.envelope import NetworkGrant
from contenox_render.model.origin import Origin
from contenox_render.model.text import visible
from contenox_render.project import Project
from contenox_render.read.places import CACHE_FOLDER, CONFIG_NAME, PACKAGE_FOLDER, STATE_FOLDER, shipped_file
from contenox_render.read.policy_tests import TESTS_NAME
from contenox_render.resolve.agent_envelope import posture_envelope
from contenox_render.runtimes.portable_policy import PortablePolicy


def _place(origin: Origin | None) -> str:
    return visible(origin.place()) if origin else "(built in)"


def _network_read(build: Build, name: str) -> NetworkGrant | None:
    resolved = build.envelopes.get(name)
    if resolved is None and name in build.agents:
        resolved = posture_envelope(build.agents[name], build.envelopes)
    return resolved.envelope.network.read if resolved and resolved.envelope.network else None


def _source_paths(project: Project, name: str) -> list[str]:
    """Links may keep them anywhere in the project, and so may a virtual environment keep our own code."""
    build, places = project.build(), project.places
    folders = (os.path.join(root, STATE_FOLDER) for root in (places.workspace, places.real_home))
    paths = [os.path.join(folder, each) for folder in folders for each in ("", CONFIG_NAME, TESTS_NAME, "agents")]
    paths += [file.origin.source.path for file in build.inputs.files]
    paths += [build.inputs.hand_written[name].path] if name in build.inputs.hand_written else []
    if agent := build.agents.get(name):
        paths += [agent.declared.origin.source.path, *(each.origin.source.path for each in agent.toolboxes)]
    return sorted({project.fs.real(path) for path in (*paths, PACKAGE_FOLDER, shipped_file(""))})


def portable_policy(project: Project, policy: str) -> PortablePolicy:
    (name,) = policy_names(project, [policy])
    build, places = project.build(), project.places
    enforced, network = build.enforced_policy(name), _network_read(build, name)
    return PortablePolicy(
        name=name,
        evaluator=Evaluator(enforced),
        rule_places=[_place(rule.origin) for rule in enforced.rules],
        default_place=_place(enforced.default_origin),
        has_trusted_binaries=any(each.value for each in (enforced.trusted_binaries or {}).values()),
        network_read=(network.grant.value, _place(network.grant.origin)) if network else None,
        deny_hosts=[(host, _place(origin)) for host, origin in network.deny_hosts] if network else [],
        workspace=places.workspace,
        home=places.real_home,
        source_paths=_source_paths(project, name),
        cache_folder=project.fs.real(os.path.join(places.real_home, STATE_FOLDER, CACHE_FOLDER)),
    )
