"""`protect`: deny the file tools every secret that another tool declares.

The edits only add standing denies, to lists that lose no rule by it, so they cannot make a policy wider.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import tomli

from contenox_render.edit.edits import edited
from contenox_render.edit.grants import add_denies, envelope_of, overrides_home, standing_rule
from contenox_render.edit.saving import FileChange, change_document, file_changes, save
from contenox_render.edit.snapshot import for_editing
from contenox_render.emit.build import Build
from contenox_render.engine.glob_syntax import clean
from contenox_render.files.paths import is_inside
from contenox_render.inventory.exposure import Exposures, shell_readers
from contenox_render.inventory.secrets import Secret, declared_secrets
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.edit import AppendItems
from contenox_render.model.origin import KeyPath
from contenox_render.model.policy import Condition
from contenox_render.model.text import dotted, listing
from contenox_render.project import Project
from contenox_render.read.places import Places
from contenox_render.report import Document
from contenox_render.syntax.toml_text import Commented, comment_text, key_text, list_entry

# ** cannot follow a wildcard, so for a name that needs one, this many levels below it are spelt out.
MAX_SPELT_DEPTH = 16

_HEADER = "Written by `contenox-render protect`: no file tool may touch the secrets of other agent tools."


class ProtectReport(NamedTuple):
    """The declared secrets, and the rules that deny those which are exposed."""

    secrets: list[Secret]
    exposed: dict[Secret, str]
    """Each with the glob that covers it."""
    toml: str
    """The rules, ready to append to the workspace's `agents.toml`. Empty once they are written."""
    by_hand: list[str]
    """What the rules do not cover, and what to do about it."""
    shell: list[str]
    """The commands that can still read a secret."""
    warnings: list[Diagnostic]
    written: list[FileChange]
    working_folder: str

    def to_json(self) -> Document:
        exposed = [
            {"path": each.path, "glob": glob, "declared_in": each.origin.source.path}
            for each, glob in self.exposed.items()
        ]
        files = [change_document(change, self.working_folder) for change in self.written]
        return {"exposed": exposed, "toml": self.toml, "by_hand": self.by_hand, "shell": self.shell, "written": files}


def portable_glob(path: str, places: Places) -> str:
    """Return a glob for the path and everything below it that works on any machine."""
    path = clean(path)
    root = next((root for root in places.roots if is_inside(path, root)), "")
    parts = path.removeprefix(root).strip("/").split("/")
    # What ~user or a variable stands for is not known, but what follows it is.
    unknown = [at for at, part in enumerate(parts[:-1], 1) if not root and path[0] != "/" and part[0] in "~$"]
    name = "/".join(parts[max(unknown, default=0) :])
    if name.isprintable() and not re.search(r"[{}*?\[\\]", name):
        return f"**/{name}/**"
    escaped = re.sub(r"[*?\[\\]", r"\\\g<0>", name)
    masked = "".join("?" if char in "{}" or not char.isprintable() else char for char in escaped)
    return f"**/{masked}{{{','.join('/*' * depth for depth in range(MAX_SPELT_DEPTH + 1))}}}"


def _owners(build: Build, name: str) -> list[KeyPath]:
    """The tables whose `always_deny` applies to a policy, starting with the one that applies to most."""
    owners: list[KeyPath] = [("envelopes", each) for each in reversed(build.lineage(name)) if envelope_of(build, each)]
    agent = None if name in build.envelopes else build.agents[name]
    if agent and agent.declared.origin.source.layer == "workspace":
        owners.append(("agents", agent.declared.section, "policy"))
    # The runtime would drop the denies in home's list in favour of the workspace's.
    return [owner for owner in owners if not overrides_home(build, (*owner, "always_deny"))]


class _Plan(NamedTuple):
    globs: dict[Secret, str]
    wanted: dict[KeyPath, dict[str, Secret]]
    """For each table that gets rules, their globs."""
    by_hand: list[str]


def _plan(project: Project, secrets: Sequence[Secret], by_appending: bool) -> _Plan:
    build, exposures = project.build("default"), Exposures(project.builds())
    text = next((file.origin.source.text for file in build.inputs.files if file.origin.source.layer == "workspace"), "")

    @cache
    def has_room(owner: KeyPath) -> bool:
        """TOML lets nothing be appended to a list or a table that is written inline."""
        try:
            return not by_appending or bool(tomli.loads(f"{text}\n[[{key_text((*owner, 'always_deny'))}]]"))
        except tomli.TOMLDecodeError:
            return False

    plan = _Plan({}, {}, [])
    for secret in secrets:
        for name, _ in exposures.of(secret):
            glob = plan.globs.setdefault(secret, portable_glob(secret.path, project.places))
            if source := build.inputs.hand_written.get(name):
                plan.by_hand.append(f"{source.label} is hand-written: put a deny rule for {glob} first in it")
            elif owner := next(filter(has_room, owners := _owners(build, name)), None):
                plan.wanted.setdefault(owner, {}).setdefault(glob, secret)
            elif owners:
                inline = dotted((*owners[0], "always_deny"))
                plan.by_hand.append(f"{inline} is written inline, so appending cannot add to it: run `protect --write`")
            else:
                plan.by_hand.append(f"{name} takes its denies from ~/.contenox/agents.toml: deny {glob} there")
    return plan._replace(by_hand=list(dict.fromkeys(plan.by_hand)))


def _additions(build: Build, wanted: Mapping[KeyPath, Mapping[str, Secret]]) -> Iterator[AppendItems]:
    for owner, denied in sorted(wanted.items()):
        yield from add_denies(build, owner, ())
        for glob, secret in denied.items():
            rule = standing_rule(("*", "*"), Condition("path", "glob", glob))
            yield from add_denies(build, owner, [rule], f"A secret of {secret.declared_by}.")[-1:]


def _as_toml(additions: Sequence[AppendItems], notes: Sequence[str]) -> str:
    blocks = [
        list_entry(path, Commented(rule, "" if number else comment))
        for _, path, rules, comment in additions
        for number, rule in enumerate(rules)
    ]
    return "\n".join(("", comment_text(_HEADER), *blocks, *map(comment_text, notes)))


def protect(project: Project, add_paths: Sequence[str] = (), write: bool = False) -> ProtectReport:
    """Work out the rules that deny each exposed secret. With `write`, add them to the workspace's `agents.toml`."""
    project = for_editing(project)
    secrets, warnings = declared_secrets(project, add_paths)
    build, plan = project.build("default"), _plan(project, secrets, by_appending=not write)
    additions = list(_additions(build, plan.wanted))
    shell = [
        f"Under {listing(names, most=4)}, `{program}` runs unasked and can still read a secret, because path rules "
        "do not apply to the shell. `contenox-render harden` closes that."
        for program, names in shell_readers(build, secrets).items()
    ]
    toml, changes = "", []
    if write:
        changes = file_changes(project.fs, edited(project.fs, additions))
        save(changes, project)
    elif plan.globs:
        toml = _as_toml(additions, [*(f"To do by hand: {each}" for each in plan.by_hand), *shell])
    return ProtectReport(secrets, plan.globs, toml, plan.by_hand, shell, warnings, changes, project.working_folder)
