"""Compare the sandboxes of two policies: whether there is one, its lists, and the files that it protects."""

import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from contenox_render.diff.change import Change, ListEdit, edited, looser_if
from contenox_render.diff.rules import compare_rules
from contenox_render.emit.sandbox import Profile, compile_profile
from contenox_render.engine.evaluator import Evaluator
from contenox_render.files.paths import is_within
from contenox_render.model.axes import READ_TOOLS, WRITE_TOOLS
from contenox_render.model.origin import Origin
from contenox_render.model.policy import Action, Call, Condition, Policy, Rule, is_wider
from contenox_render.model.sandbox import Sandbox
from contenox_render.solver.solver import Solver

# Two profiles are compared as if in the same place, so that a review is the same on every machine.
_WORKSPACE, _HOME = "/home/user/project", "/home/user"


def _host_covers(outer: str, inner: str) -> bool:
    """`*.a.test` covers the subdomains of `a.test`, and a name with no port covers every port."""
    (outer_name, _, outer_port), (inner_name, _, inner_port) = outer.partition(":"), inner.partition(":")
    is_named = outer_name == inner_name or (outer_name.startswith("*.") and inner_name.endswith(outer_name[1:]))
    return is_named and outer_port in ("", inner_port)


class _List(NamedTuple):
    spelling: Callable[[str], str]
    covers: Callable[[str, str], bool]
    meaning: str


# A folder inside a listed one still counts: it may be a link to elsewhere, or a login that is otherwise hidden.
_LISTS = {
    "hosts": _List(str.lower, _host_covers, "reach this host"),
    "readable": _List(posixpath.normpath, str.__eq__, "read this path"),
    "writable": _List(posixpath.normpath, str.__eq__, "change this path"),
    "env": _List(str, str.__eq__, "read this variable"),
}


def _entries(sandbox: Sandbox, key: str) -> dict[str, Origin]:
    return {_LISTS[key].spelling(each.value): each.origin for each in getattr(sandbox, key)}


def sandbox_facts(sandbox: Sandbox) -> object:
    """Return what a digest holds of a sandbox: its lists, without their order or spelling."""
    return {key: sorted(_entries(sandbox, key)) for key in _LISTS}


def _list_changes(key: str, old: Sandbox, new: Sandbox) -> Iterator[Change]:
    was, now, (_, covers, meaning) = _entries(old, key), _entries(new, key), _LISTS[key]
    for added, own, other in ((True, now, was), (False, was, now)):
        for text, origin in own.items():
            if text not in other and not any(covers(each, text) for each in other):
                origins = (old.origin, origin) if added else (origin, new.origin.child(key))
                change = ListEdit(text, added, f"sandbox.{key}").change(looser_if(added), *origins)
                yield change._replace(reason=f"commands can {'now' if added else 'no longer'} {meaning}")


def _profile(policy: Policy, sandbox: Sandbox) -> Profile:
    return compile_profile(
        policy,
        sandbox,
        workspace=_WORKSPACE,
        home=_HOME,
        protected_files=(),
        protected_folders=(),
        protected_globs=(),
        ignores_case=False,
    )


def _hiding(profile: Profile) -> Policy:
    """Return a policy that denies exactly the reads that a profile hides."""
    hidden: dict[Action, Action] = {"allow": "allow", "approve": "deny", "deny": "deny"}
    rules = [
        Rule(*READ_TOOLS[0], hidden[action], (Condition("path", "glob", glob),))
        for glob, action, _ in profile.read_rules
    ]
    return Policy(rules=(*rules, Rule(*READ_TOOLS[0], hidden[profile.read_default])))


def _unprotected(old: Profile, new: Profile, solver: Solver) -> Iterator[tuple[Call | None, Change]]:
    """Yield what commands can now read or change, each with the call of a file tool that does the same."""
    for change in compare_rules(_hiding(old), _hiding(new), solver, only_wider=True):
        if change.call and change.direction == "wider":
            edit = ListEdit(str(change.call.args.get("path", ".")), False, "sandbox: hidden files")
            yield change.call, edit.change("wider")._replace(reason="commands can now read files like this one")
        elif change.direction == "unknown" and change.may_be_wider:
            yield None, edited("unknown", "sandbox: hidden files", True, True, change.reason)
    for path in old.read_only:
        if not is_within(path, new.read_only) and (new.writes_workspace or not is_within(path, [_WORKSPACE])):
            edit = ListEdit(path.removeprefix(f"{_WORKSPACE}/"), False, "sandbox: read-only paths")
            reason = "commands can now change it, as a sandbox enforces only denies that have no wildcard"
            yield Call(*WRITE_TOOLS[0], {"path": edit.entry}), edit.change("wider")._replace(reason=reason)
    if new.writes_workspace and not old.writes_workspace:
        change = Change("wider", "read-only", "writable", setting="sandbox: the workspace")
        yield Call(*WRITE_TOOLS[0], {"path": "notes.txt"}), change


def compare_protection(old: tuple[Policy, Sandbox], new: tuple[Policy, Sandbox], solver: Solver) -> Iterator[Change]:
    """Yield what new file rules expose to confined commands, although they give the file tools nothing more."""
    was, now = Evaluator(old[0]), Evaluator(new[0])
    for call, change in _unprotected(_profile(*old), _profile(*new), solver):
        if call is None:
            yield change._replace(new_origin=new[1].origin)
        elif not is_wider((after := now.decide(call)).action, (before := was.decide(call)).action):
            yield change._replace(old_origin=was.origin(before), new_origin=now.origin(after))


def compare_sandboxes(old: Sandbox | None, new: Sandbox | None) -> Iterator[Change]:
    """Yield a change for a sandbox that came or went, or for each entry that lets commands reach more or less."""
    if old and new:
        for key in _LISTS:
            yield from _list_changes(key, old, new)
    elif old:
        change = edited("wider", "sandbox", True, False, "commands now run with all of the user's files and network")
        yield change._replace(old_origin=old.origin)
    elif new:
        yield edited("narrower", "sandbox", False, True, "commands now run confined")._replace(new_origin=new.origin)
