"""Lay a profile out on this machine, as it is now: the real paths that an engine hides, shows and lets be changed."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence

from attrs import frozen

from contenox_render.emit.sandbox import Profile, provisions
from contenox_render.files.disk import read_file
from contenox_render.files.paths import ancestors, is_inside, is_within
from contenox_render.model.credentials import holds_credential
from contenox_render.model.diagnostic import Invalid, error
from contenox_render.model.text import quote
from contenox_render.read.places import NO_HOME
from contenox_render.runtimes.sandbox.environment import credential_variables, is_secret_setting
from contenox_render.runtimes.sandbox.git import (
    Git,
    Repository,
    Setting,
    control_paths,
    find_repository,
    trusted_environment,
)
from contenox_render.runtimes.sandbox.survey import Survey

ASIDE_SUFFIX = ".made-in-sandbox"
"""Marks a file that had taken the place of a protected link."""

_MAX_SETTINGS_BYTES = 2**20
_MAX_LINKS = 40


@frozen(kw_only=True)
class Layout:
    """Every path is real and absolute."""

    profile: Profile
    survey: Survey
    repository: Repository | None
    hidden: list[str]
    """Besides home."""
    readable: list[str]
    writable: list[str]
    read_only: list[str]
    """Within `writable`. Some do not exist."""
    shown: dict[str, str]
    """The toolchains, settings and listed folders that commands can read: each as it is named, with its real path."""
    protected_links: list[str]
    """Links that should be read-only. An engine can only protect what a link leads to."""
    changed_secrets: list[str]
    """Those of `hidden` that git tracks."""
    credentials: list[str]
    """The names of the variables to remove."""
    git_settings: list[Setting]
    git_ignores: str
    """The content of the user's own exclude file."""

    @property
    def top(self) -> str:
        """The top of the work tree, which may be above the workspace."""
        return self.repository.top if self.repository else self.profile.workspace

    @property
    def home_links(self) -> list[tuple[str, str]]:
        """Those of `shown` that lie behind a link in home."""
        return [
            (path, real) for path, real in self.shown.items() if path != real and is_inside(path, self.profile.home)
        ]


def outermost(paths: Iterable[str]) -> list[str]:
    """Return the paths, sorted, without those that lie in another."""
    kept: list[str] = []
    for path in sorted(set(paths), key=lambda path: path.split(os.sep)):
        if not (kept and is_inside(path, kept[-1])):
            kept.append(path)
    return kept


def settled_path(path: str, writable: Sequence[str]) -> str | None:
    """Return a path without its links. None if a confined command could have made one of them."""
    for _ in range(_MAX_LINKS):
        link = next((each for each in reversed(ancestors(path)) if os.path.islink(each)), None)
        if link is None:
            return path
        if any(is_inside(link, folder) for folder in writable):
            return None
        path = os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)) + path[len(link) :])
    return None


def _text(path: str) -> str:
    try:
        return os.fsdecode(read_file(path, _MAX_SETTINGS_BYTES))
    except OSError:
        return ""


def check_home(profile: Profile) -> None:
    """Raise `Invalid` unless there is a home folder that can be hidden."""
    if profile.home in (NO_HOME, os.sep):
        raise Invalid(
            error("sandbox", None, "the sandbox needs a home folder, to hide it and to keep caches", "set HOME")
        )
    if is_within(profile.home, [profile.workspace]):
        message = f"the workspace {quote(profile.workspace)} holds your home folder, so the sandbox cannot hide that"
        raise Invalid(
            error("sandbox", None, message, "start in a project's folder, or run `contenox-render init` there")
        )


def _git_file(profile: Profile, settings: Sequence[Setting], key: str, *, is_global: bool) -> str | None:
    values = [each.value for each in settings if each.key == key and (each.scope in ("global", "system")) == is_global]
    return profile.absolute(values[-1]) if values and values[-1] else None


def _users_ignore_file(profile: Profile, settings: Sequence[Setting], environment: Mapping[str, str]) -> str:
    own = _git_file(profile, settings, "core.excludesfile", is_global=False)
    # The repository's config may be a confined command's work, and must not make us copy a hidden file.
    if own and os.path.realpath(own) == own and not profile.hides(own):
        return own
    folder = environment.get("XDG_CONFIG_HOME") or os.path.join(profile.home, ".config")
    return _git_file(profile, settings, "core.excludesfile", is_global=True) or os.path.join(folder, "git", "ignore")


def _offered_in_home(profile: Profile, settings: Sequence[Setting]) -> Iterator[str]:
    offered = provisions()
    yield from (os.path.join(profile.home, name) for name in offered.toolchains)
    git_files = {each.file for each in settings}
    with_secrets = {each.file for each in settings if is_secret_setting(each)}
    for path in (os.path.join(profile.home, name) for name in offered.settings):
        if not (path in with_secrets if path in git_files else holds_credential(_text(path))):
            yield path
    for key in ("core.attributesfile", "core.hookspath", "commit.template"):
        yield from filter(None, [_git_file(profile, settings, key, is_global=True)])


def usable_repository(profile: Profile) -> Repository | None:
    """Return the workspace's repository. One that holds home, as for dotfiles, does not count."""
    repository = find_repository(profile.workspace)
    return None if repository is None or is_within(profile.home, [repository.top]) else repository


def _without_odd_names(path: str) -> str:
    """JSON cannot name a file whose name is not UTF-8, so the folder that holds it takes its place."""
    return next(each for each in ancestors(path) if not any("\ud800" <= char <= "\udfff" for char in each))


def _protected(profile: Profile, repository: Repository | None, settings: Sequence[Setting]) -> Iterator[str]:
    dot_git = os.path.join(profile.workspace, ".git")
    # With no such folder, `.git/config` could only be protected by making one, which would mislead git and Go.
    yield from (path for path in profile.read_only if os.path.isdir(dot_git) or not is_inside(path, dot_git))
    for setting in (each for each in settings if os.path.isabs(each.file)):
        yield setting.file
        if setting.value and setting.key.startswith("include") and setting.key.endswith(".path"):
            folder = "" if setting.value.startswith("~/") else os.path.dirname(setting.file)
            yield profile.absolute(os.path.join(folder, setting.value))
    if repository:
        yield from (path for path in control_paths(repository.common_dir) if os.path.exists(path) or "/hooks" in path)


def lay_out(profile: Profile, environment: Mapping[str, str], link_targets: Iterable[str] = ()) -> Layout:
    """Look at the disk and at git. `link_targets` are as for `Survey`. Raises `Invalid` if home cannot be hidden."""
    check_home(profile)
    repository = usable_repository(profile)
    top = repository.top if repository else profile.workspace
    changeable = [os.path.realpath(root) for root in profile.changeable]

    def settled(paths: Iterable[str]) -> dict[str, str]:
        return {path: real for path in paths if (real := settled_path(path, changeable))}

    opened, own_writable = settled((*profile.readable, *profile.writable)), settled(profile.writable_roots)
    with Git(trusted_environment(environment, profile.changeable)) as git:
        settings = git.settings(repository)
        survey = Survey(profile, git, [top, *opened.values()], link_targets)
        changed_secrets = sorted(filter(git.has_file, survey.hidden))
    shown = settled(filter(os.path.exists, _offered_in_home(profile, settings))) | opened
    git_folders = [repository.common_dir] if repository else []
    writable = outermost((*own_writable.values(), *(git_folders if profile.writes_workspace else ())))
    ignore_file = settled_path(_users_ignore_file(profile, settings, environment), changeable)
    protected = {*_protected(profile, repository, settings), *survey.read_only}
    logins = (os.path.join(profile.home, name) for name in provisions().logins)
    hidden = {*survey.hidden, *(path for path in logins if os.path.exists(path) and path not in opened)}
    real_protected = (_without_odd_names(os.path.realpath(path)) for path in protected)
    return Layout(
        profile=profile,
        survey=survey,
        repository=repository,
        hidden=outermost(map(_without_odd_names, hidden)),
        readable=outermost(path for path in (top, *git_folders, *shown.values()) if is_within(path, [profile.home])),
        writable=writable,
        read_only=outermost(
            path for path in real_protected if is_within(path, writable) and not is_inside(profile.workspace, path)
        ),
        shown=shown,
        protected_links=sorted(
            {
                each
                for path in protected
                for each in ancestors(path)
                if is_within(each, writable) and os.path.islink(each)
            }
        ),
        changed_secrets=changed_secrets,
        credentials=credential_variables(profile, environment),
        git_settings=settings,
        git_ignores=_text(ignore_file) if ignore_file else "",
    )
