"""`unsafe-sandbox` and `no-effect`: an entry of `[sandbox.NAME]` that opens far too much, or nothing at all."""

import os
from collections.abc import Iterator, Sequence

from contenox_render.emit.sandbox import Profile, provisions
from contenox_render.files.paths import is_within
from contenox_render.lint.finding import Finding, finding, removing
from contenox_render.lint.subject import Subject
from contenox_render.model.sandbox import Sandbox
from contenox_render.model.text import quote

# An absolute path below one of these may be in a colleague's home, though it is not in this user's.
_HOME_FOLDERS = ("/home", "/Users", "/root")
_GIT_SETTINGS = (".gitconfig", ".config/git/config")


def _why_unsafe(profile: Profile, key: str, path: str) -> str | None:
    if is_within(profile.home, [path]):
        if key == "writable":
            return "change any file in your home folder, such as the ones that your shell runs"
        return "read your whole home folder, with every login that no rule denies"
    programs = (name for name in provisions().toolchains if os.path.basename(name) == "bin")
    for name in (*programs, *_GIT_SETTINGS) if key == "writable" else ():
        if is_within(os.path.join(profile.home, name), [path]):
            return f"change ~/{name}, and so run code outside the sandbox"
    return None


def _why_needless(profile: Profile, key: str, written: str) -> str | None:
    path = profile.absolute(written)
    is_in_workspace = is_within(path, [profile.workspace]) and not written.startswith(("~", "/"))
    if key == "writable" and is_within(path, profile.read_only):
        return "it stays read-only, because it sets permissions, is run by other programs, or is denied"
    if profile.hiding_rule(path):
        return None
    if key == "writable":
        return "the workspace is writable already" if is_in_workspace and profile.writes_workspace else None
    if is_in_workspace or (written.startswith("/") and not is_within(path, (profile.home, *_HOME_FOLDERS))):
        return "only your home folder and the paths that files.read stops are hidden"
    return None


def _findings(subject: Subject, sandbox: Sandbox, profiles: Sequence[Profile]) -> Iterator[Finding]:
    for key, entries in (("readable", sandbox.readable), ("writable", sandbox.writable)):
        for written, origin in (each for each in entries if subject.concerns(each.origin)):
            remedy = removing(origin, written)
            reasons = [_why_needless(profile, key, written) for profile in profiles]
            if danger := _why_unsafe(profiles[0], key, profiles[0].absolute(written)):
                help = 'name only the folder that commands need, such as "~/.cache/pip"'
                yield finding("unsafe-sandbox", origin, f"{quote(written)} lets commands {danger}", help, remedy=remedy)
            elif all(reasons):
                message = f"{quote(written)} has no effect in {key}: {reasons[0]}"
                yield finding("no-effect", origin, message, "remove it", opens=False, remedy=remedy)


def check(subject: Subject) -> Iterator[Finding]:
    build = subject.build
    if build is None or subject.faults:
        return
    for sandbox in (each for each in build.config.sandbox.values() if each.readable or each.writable):
        from contenox_render.runtimes.sandbox.profile import profile_of  # Most workspaces need not load it.

        users = (name for name in build.envelopes if build.sandbox(name) is sandbox)
        if profiles := [profile for name in users if (profile := profile_of(subject.project, name))]:
            yield from _findings(subject, sandbox, profiles)
