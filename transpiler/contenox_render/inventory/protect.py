"""Find the declared secrets that a file tool may read unasked, and write the rules that deny them."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import tomli

from contenox_render.emit.build import Build
from contenox_render.engine.evaluator import Evaluator
from contenox_render.engine.glob_syntax import clean, glob_flaw
from contenox_render.files.paths import is_inside
from contenox_render.inventory.secrets import Secret, declared_secrets
from contenox_render.model.axes import READ_TOOLS, SHELL_TOOL
from contenox_render.model.config import Reading
from contenox_render.model.diagnostic import Diagnostic
from contenox_render.model.envelope import StandingRule, StandingRules
from contenox_render.model.policy import Call, Policy
from contenox_render.model.text import dotted, listing, toml_string, visible
from contenox_render.project import Project
from contenox_render.read.places import Places
from contenox_render.report import Document
from contenox_render.resolve.envelopes import stated_rules, without_duplicates

_READERS = (
    *((program,) for program in ("cat", "head", "tail", "less", "more", "sort", "uniq", "nl", "tac", "strings")),
    *((program,) for program in ("xxd", "od", "hexdump", "base64", "bat")),
    *((program, ".") for program in ("grep", "rg", "ag", "jq")),
    ("sed", "p"),
    ("awk", "1"),
    ("cut", "-c1-"),
    ("diff", "/dev/null"),
)


def file_tool_read(evaluator: Evaluator, path: str) -> Call | None:
    calls = (Call(*tool, {"path": path}) for tool in READ_TOOLS)
    return next((call for call in calls if evaluator.decide(call).action == "allow"), None)


def shell_read(evaluator: Evaluator, path: str) -> Call | None:
    """No path rule applies to the shell."""
    if (
        all(rule.action != "allow" for _, rule in evaluator.reachable(*SHELL_TOOL))
        and evaluator.policy.default_action != "allow"
    ):
        return None
    calls = (Call(*SHELL_TOOL, {"command": program, "args": [*options, path]}) for program, *options in _READERS)
    return next((call for call in calls if evaluator.decide(call).action == "allow"), None)


class Exposure(NamedTuple):
    policy: str
    call: Call


class Exposures:
    """Under both readings, as a secret is exposed if either lets it be read."""

    def __init__(self, builds: Mapping[Reading, Build]) -> None:
        self.workspace = builds["default"].inputs.places.workspace
        self.names: dict[Policy, list[str]] = {}
        for build in builds.values():
            for name in build.enforced_names:
                self.names.setdefault(build.enforced_policy(name), []).append(name)
        self.evaluators = {policy: Evaluator(policy) for policy in self.names}

    def _spellings(self, secret: Secret) -> list[str]:
        """A bus folder is its own source, and what it holds is the secret."""
        paths = [secret.path]
        if is_inside(secret.path, self.workspace):
            paths.append(os.path.relpath(secret.path, self.workspace))
        return paths + [
            f"{path}/secret"
            for path in paths
            if secret.origin.source.path == secret.path and not path.endswith(".toml")
        ]

    def of(self, secret: Secret) -> Iterator[Exposure]:
        spellings = self._spellings(secret)
        for policy, evaluator in self.evaluators.items():
            if call := next(filter(None, (file_tool_read(evaluator, path) for path in spellings)), None):
                yield from (Exposure(name, call) for name in self.names[policy])


# Only for a name that needs a wildcard, where ** cannot follow it.
MAX_SPELT_DEPTH = 16

Owner = tuple[str, ...]


class Protection(NamedTuple):
    toml: str
    globs: dict[Secret, str]
    by_hand: list[str]
    """The policies that appending cannot reach, and what to do about each."""


def portable_glob(path: str, places: Places) -> str:
    """It matches the path and all below it, on any machine and however the path is spelt."""
    path = clean(path)
    root = next((root for root in places.roots if is_inside(path, root)), "")
    parts = path.removeprefix(root).strip("/").split("/")
    # What ~user or a variable stands for is not known, but what follows it is.
    unknown = [at for at, part in enumerate(parts[:-1], 1) if not root and path[0] != "/" and part[0] in "~$"]
    name = "/".join(parts[max(unknown, default=0) :])
    if name.isprintable() and not re.search(r"[{}]|\*\*|^\*|\*$", name):
        return f"**/{name}/**"  # Between two **, wildcards are plain text.
    escaped = re.sub(r"[*?\[\\]", r"\\\g<0>", name)
    masked = "".join("?" if char in "{}" or not char.isprintable() else char for char in escaped)
    return f"**/{masked}{{{','.join('/*' * depth for depth in range(MAX_SPELT_DEPTH + 1))}}}"


def _table(owner: Owner, keys: Mapping[str, str | None], comment: str) -> Iterator[str]:
    yield from ("", f"# {visible(comment)}", f"[[{dotted((*owner, 'always_deny'))}]]")
    for key, value in keys.items():
        if value:
            silencer = (
                "  # lint: allow never-matches"
                if key == "when_value" and keys.get("tools") == "*" and glob_flaw(value)
                else ""
            )
            yield f"{key} = {toml_string(value)}{silencer}"


def _new_rule(glob: str) -> dict[str, str]:
    return {"tools": "*", "tool": "*", "when_key": "path", "when_op": "glob", "when_value": glob}


def rule_table(rule: StandingRule) -> dict[str, str]:
    """As it is written."""
    keys = ("tools", "tool", "when_key", "when_op", "when_value")
    return {key: str(value) for key, value in zip(keys, rule.identity, strict=True) if value}


def dropped_by_appending(rules: StandingRules | None) -> list[StandingRule]:
    """The runtime takes a list from the strongest file alone, and that is about to be the workspace's."""
    if rules is None:
        return []
    kept = stated_rules(rules, "runtime") if rules.origin.source.layer == "workspace" else ()
    return list(without_duplicates(kept, rules.value)[len(without_duplicates(kept)) :])


class _Planner:
    def __init__(self, build: Build) -> None:
        self.build = build
        sources = (file.origin.source for file in build.inputs.files)
        self.text = next((source.text for source in sources if source.layer == "workspace"), "")
        self._open: dict[Owner, bool] = {}

    def is_open(self, owner: Owner) -> bool:
        """TOML lets nothing be added to a list or a table that was written inline."""
        if owner not in self._open:
            try:
                self._open[owner] = bool(tomli.loads(f"{self.text}\n[[{dotted((*owner, 'always_deny'))}]]"))
            except tomli.TOMLDecodeError:
                self._open[owner] = False
        return self._open[owner]

    def owners(self, name: str) -> list[Owner]:
        """The tables whose `always_deny` reaches a policy under both readings, the one that reaches most first."""
        envelopes, agent = self.build.envelopes, self.build.agents.get(name)
        if agent is None or name in envelopes:
            return [("envelopes", each) for each in reversed(envelopes[name].lineage)]
        posture = self.owners(agent.posture.value) if agent.posture.value in envelopes else []
        return [*posture, ("agents", agent.declared.section, "policy")]

    def stated(self, owner: Owner) -> StandingRules | None:
        if owner[0] == "envelopes":
            return self.build.config.envelopes[owner[1]].always_deny
        section = self.build.config.agents.get(owner[1])
        return section.policy.always_deny if section and section.policy else None


def plan_protection(builds: Mapping[Reading, Build], secrets: Sequence[Secret]) -> Protection:
    build = builds["default"]
    planner, exposures, places = _Planner(build), Exposures(builds), build.inputs.places
    globs: dict[Secret, str] = {}
    wanted: dict[Owner, dict[str, Secret]] = {}
    by_hand: dict[str, None] = {}
    for secret in secrets:
        for name, _ in exposures.of(secret):
            glob = globs.setdefault(secret, portable_glob(secret.path, places))
            if source := build.inputs.hand_written.get(name):
                by_hand[f"{source.label} is hand-written: put a deny rule for {glob} first in it"] = None
            elif owner := next(filter(planner.is_open, planner.owners(name)), None):
                wanted.setdefault(owner, {}).setdefault(glob, secret)
            else:
                inline = ", ".join(f"{key} = {toml_string(value)}" for key, value in _new_rule(glob).items())
                closed = dotted((*planner.owners(name)[0], "always_deny"))
                by_hand[f"{closed} is written inline, so nothing can be appended to it: add {{ {inline} }}"] = None

    lines: list[str] = []
    for owner, denied in sorted(wanted.items()):
        for rule in dropped_by_appending(planner.stated(owner)):
            comment = f"Restated from {rule.origin.source.label}: the runtime would otherwise drop it."
            lines += _table(owner, rule_table(rule), comment)
        for glob, secret in denied.items():
            lines += _table(owner, _new_rule(glob), f"A secret of {secret.declared_by}.")
    lines += [f"# To do by hand: {visible(each)}" for each in by_hand]
    header = ["", "# Written by `contenox-render protect`: no file tool may touch the secrets of other agent tools."]
    return Protection("\n".join((*header, *lines, "")) if lines else "", globs, list(by_hand))


class ProtectReport(NamedTuple):
    secrets: list[Secret]
    exposed: dict[Secret, str]
    """Each with the glob that covers it."""
    toml: str
    """To append to the workspace's `agents.toml`."""
    by_hand: list[str]
    shell: list[str]
    """What path rules cannot close."""
    warnings: list[Diagnostic]

    def to_json(self) -> Document:
        exposed = [
            {"path": each.path, "glob": glob, "declared_in": each.origin.source.path}
            for each, glob in self.exposed.items()
        ]
        return {"exposed": exposed, "toml": self.toml, "by_hand": self.by_hand, "shell": self.shell}


def _shell_gaps(build: Build, secrets: Sequence[Secret]) -> Iterator[str]:
    first_names: dict[Policy, str] = {}
    for name in (*build.envelopes, *build.enforced_names):
        first_names.setdefault(build.enforced_policy(name), name)
    readers: dict[str, list[str]] = {}
    for policy, name in first_names.items():
        evaluator = Evaluator(policy)
        if call := next(filter(None, (shell_read(evaluator, secret.path) for secret in secrets)), None):
            readers.setdefault(str(call.args["command"]), []).append(name)
    for program, names in readers.items():
        yield (
            f"Under {listing(names, most=4)}, `{program}` runs unasked and could still read a secret: path rules "
            "do not apply to the shell. Take such readers off prefix_allowlist."
        )


def protect(project: Project, add_paths: Sequence[str] = ()) -> ProtectReport:
    secrets, warnings = declared_secrets(project, add_paths)
    toml, globs, by_hand = plan_protection(project.builds(), secrets)
    gaps = list(_shell_gaps(project.build(), secrets))
    toml += "".join(f"\n# {visible(gap)}\n" for gap in gaps if toml)
    return ProtectReport(secrets, globs, toml, by_hand, gaps, warnings)
