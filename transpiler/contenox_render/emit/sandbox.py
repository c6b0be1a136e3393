"""Compile a policy and its `[sandbox.NAME]` into a profile: what confined commands may read, change and reach.

A profile is plain data, made without a look at the disk. `runtimes/sandbox/survey.py` turns it into the paths of the
files that exist now, which is what an engine takes.
"""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, Self

import tomli
from attrs import asdict, frozen

from contenox_render.engine.glob import glob_matcher
from contenox_render.engine.glob_syntax import as_matched, pattern_texts
from contenox_render.files.paths import is_inside, is_within
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.policy import Action, Axis, Policy, Tool
from contenox_render.model.sandbox import Sandbox
from contenox_render.read.places import shipped_file


class Provisions(NamedTuple):
    """What every sandbox offers. `shipped/sandbox.toml` explains each field."""

    toolchains: list[str]
    settings: list[str]
    logins: list[str]
    public_certificates: list[str]
    read_only_if_present: str
    package_folders: list[str]
    plain_variables: list[str]
    usual_credentials: list[str]
    git: dict[str, str]
    caches: dict[str, dict[str, str]]


@cache
def provisions() -> Provisions:
    with open(shipped_file("sandbox.toml"), "rb") as stream:
        return Provisions(**tomli.load(stream))


def has_wildcard(pattern: str) -> bool:
    return any(mark in pattern for mark in "*?[")


class PathRule(NamedTuple):
    glob: str
    action: Action
    place: str
    """The file and line that state the rule."""


@frozen(kw_only=True)
class Profile:
    """One policy's sandbox in one workspace. Every path is absolute."""

    envelope: str
    """The NAME in `[sandbox.NAME]`."""
    workspace: str
    home: str
    hosts: tuple[str, ...]
    readable: tuple[str, ...]
    writable: tuple[str, ...]
    env: tuple[str, ...]
    read_rules: tuple[PathRule, ...]
    """The first that matches decides. What is denied or asked about is hidden."""
    read_default: Action
    writes_workspace: bool
    read_only: tuple[str, ...]
    """These cannot be changed, or made if they are missing."""
    read_only_folders: tuple[str, ...]
    """Those of `read_only` that are meant as folders."""
    read_only_globs: tuple[str, ...]
    """What these match in the workspace cannot be changed, but a new match can be made."""
    unheld_writes: tuple[PathRule, ...]
    """The write rules that no engine can enforce: denies with a wildcard, and asks."""
    ignores_case: bool

    def to_json(self) -> str:
        return json.dumps(asdict(self, recurse=False))

    @classmethod
    def from_json(cls, text: str) -> Self:
        fields = json.loads(text)
        for name, value in fields.items():
            if isinstance(value, list):
                fields[name] = tuple(PathRule(*each) if isinstance(each, list) else each for each in value)
        return cls(**fields)

    def absolute(self, path: str) -> str:
        """Resolve a path that starts at `~`, at `/`, or at the top of the workspace."""
        return _absolute(path, self.workspace, self.home)

    def written(self, path: str) -> str:
        """Return an absolute path as a user would write it in the sandbox's table."""
        for root, start in ((self.workspace, ""), (self.home, "~/")):
            if is_inside(path, root):
                return start + path[len(root) + 1 :]
        return path

    def matches(self, glob: str, path: str) -> bool:
        """Whether a glob matches an absolute path, or its form from the top of the workspace."""
        fold = str.lower if self.ignores_case else str
        test, inside = glob_matcher(fold(glob)), is_inside(path, self.workspace)
        if inside and test(as_matched(fold(path[len(self.workspace) + 1 :]))):
            return True
        # A workspace that itself lies in a folder named `private` is not hidden whole by `**/private/**`.
        return test(as_matched(fold(path))) and not (inside and glob[0] != "/" and test(fold(self.workspace) + "/\0"))

    def hiding_rule(self, path: str) -> PathRule | None:
        """Return the read rule that denies or asks about an absolute path, if one does."""
        rule = next((rule for rule in self.read_rules if self.matches(rule.glob, path)), None)
        if rule is None and is_inside(path, self.workspace):
            rule = PathRule("**", self.read_default, "")
        return rule if rule and rule.action != "allow" else None

    @property
    def opened_secrets(self) -> tuple[str, ...]:
        """The entries of `readable` and `writable` that the read rules would hide. To name one is to open it."""
        return tuple(path for path in (*self.readable, *self.writable) if self.hiding_rule(path))

    def hides(self, path: str) -> bool:
        """Whether a confined command cannot read an existing file here, unless git holds its content."""
        path, offered = self.absolute(path), provisions()
        if is_within(path, self.opened_secrets):
            return False
        if is_within(path, (self.workspace, *self.readable, *self.writable)):
            return "/.git/" not in path.removeprefix(self.workspace) and self.hiding_rule(path) is not None
        rule = self.hiding_rule(path)
        if rule and any(text.startswith("/") and self.matches(text, path) for text in pattern_texts(rule.glob)):
            return True
        if not is_inside(path, self.home):
            return False
        name = path[len(self.home) + 1 :]
        return is_within(name, offered.logins) or not is_within(name, (*offered.toolchains, *offered.settings))

    @property
    def writable_roots(self) -> tuple[str, ...]:
        return (self.workspace, *self.writable) if self.writes_workspace else self.writable

    @property
    def changeable(self) -> tuple[str, ...]:
        """The folders whose content cannot be trusted. Under another policy, the workspace may have been writable."""
        return (self.workspace, *self.writable)

    def can_write(self, path: str) -> bool:
        """Whether a confined command may be able to change or make a file here."""
        path = self.absolute(path)
        return is_within(path, self.writable_roots) and not is_within(path, self.read_only)


def _absolute(path: str, workspace: str, home: str) -> str:
    in_home = path == "~" or path.startswith("~/")
    return os.path.normpath(home + path[1:] if in_home else os.path.join(workspace, path))


def _path_rules(policy: Policy, tool: Tool, axis: Axis) -> tuple[list[PathRule], Action | None]:
    """Return a tool's rules on paths, in order, and the action for any other path if a rule gives one."""
    rules = [rule for rule in policy.rules if rule.covers(*tool)]
    if any(rule.axis == axis for rule in rules):
        # A `tools` pattern is about one tool. The axis is what speaks of files.
        rules = [rule for rule in rules if rule.axis != "tools"]
    found: list[PathRule] = []
    for rule in rules:
        if not rule.when:
            return found, rule.action
        on_path = [each for each in rule.when if each.key == "path" and each.op in ("glob", "eq") and each.value]
        # A command gives no other arguments. In doubt, a further condition is taken to hold for a deny only.
        if on_path and (rule.action != "allow" or len(rule.when) == 1):
            _, op, value = on_path[0]
            glob = value if op == "glob" else re.sub(r"[*?\[{}]", "?", value)
            found.append(PathRule(glob, rule.action, rule.origin.place() if rule.origin else "built in"))
    return found, None


def _read_rules(policy: Policy) -> tuple[tuple[PathRule, ...], Action]:
    rules, default = _path_rules(policy, READ_TOOLS[0], "files.read")
    if default is None and policy.default_action != "allow":
        from contenox_render.read.shipped import secret_globs  # A run from a saved profile does without it.

        # With no `files.read` the envelope says nothing of what commands need, so only the usual secrets are hidden.
        rules += [PathRule(glob, policy.default_action, "default_action") for glob in secret_globs()]
    return tuple(rules), default or "allow"


def _split_write_rules(rules: Sequence[PathRule], workspace: str) -> Iterator[tuple[PathRule, str | None]]:
    """Yield a rule for each pattern that denies or asks, with the one path that it denies if it has no wildcard."""
    for rule in rules:
        for pattern in pattern_texts(rule.glob) if rule.action != "allow" else ():
            plain = pattern.removesuffix("/**")
            path = os.path.normpath(os.path.join(workspace, plain))
            # Git has to write in its own folder, and `/usr/**` is not meant for a workspace in /usr/src.
            is_meant = path != os.path.join(workspace, ".git") and not is_inside(workspace, path)
            is_held = rule.action == "deny" and not has_wildcard(plain)
            if is_meant:
                yield rule._replace(glob=pattern), path if is_held else None


def compile_profile(
    policy: Policy,
    sandbox: Sandbox,
    *,
    workspace: str,
    home: str,
    protected_files: Sequence[str],
    protected_folders: Sequence[str],
    protected_globs: Sequence[str],
    ignores_case: bool,
) -> Profile:
    """Compile a profile. What is `protected` sets permissions or is run by other programs, and is always read-only."""
    read_rules, read_default = _read_rules(policy)
    write_rules, write_default = _path_rules(policy, WRITE_TOOLS[0], "files.write")
    patterns = list(_split_write_rules(write_rules, workspace))
    folders = (*protected_folders, *(path for rule, path in patterns if path and rule.glob.endswith("/**")))
    denied = (path for _, path in patterns if path)
    return Profile(
        envelope=sandbox.envelope,
        workspace=workspace,
        home=home,
        hosts=tuple(each.value for each in sandbox.hosts),
        readable=tuple(_absolute(each.value, workspace, home) for each in sandbox.readable),
        writable=tuple(_absolute(each.value, workspace, home) for each in sandbox.writable),
        env=tuple(each.value for each in sandbox.env),
        read_rules=read_rules,
        read_default=read_default,
        writes_workspace=(write_default or policy.default_action) != "deny",
        read_only=tuple(sorted({*protected_files, *folders, *denied})),
        read_only_folders=tuple(sorted(set(folders))),
        read_only_globs=(*protected_globs, provisions().read_only_if_present),
        unheld_writes=tuple(rule for rule, path in patterns if path is None),
        ignores_case=ignores_case,
    )
