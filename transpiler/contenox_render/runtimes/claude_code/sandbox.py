"""A profile as the settings of Claude Code's own sandbox.

Those settings are fixed for a whole session, so the read rules go in as globs, which it matches anew for each command.
What settings cannot say (git's exclude file, caches, this machine's credentials) goes into a shell script, which a
SessionStart hook has it run before each command.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Mapping

from attrs import evolve

from contenox_render.emit.sandbox import Profile, provisions
from contenox_render.engine.glob import glob_matches
from contenox_render.engine.glob_syntax import pattern_texts
from contenox_render.files.disk import light_digest
from contenox_render.files.locking import locked
from contenox_render.files.paths import is_inside, is_within
from contenox_render.model.sandbox import Sandbox
from contenox_render.project import Project
from contenox_render.read.home_state import state_folder
from contenox_render.read.places import STATE_FOLDER
from contenox_render.runtimes.exports import Document, HookCommand
from contenox_render.runtimes.permission_paths import installation_paths
from contenox_render.runtimes.sandbox.environment import (
    cache_exports,
    git_excludes,
    git_exports,
    global_git_config,
    link_commands,
)
from contenox_render.runtimes.sandbox.git import Git, trusted_environment
from contenox_render.runtimes.sandbox.layout import ASIDE_SUFFIX, lay_out, outermost, usable_repository
from contenox_render.runtimes.sandbox.profile import profile_of
from contenox_render.runtimes.sandbox.survey import Survey
from contenox_render.runtimes.sandbox.switch import WORKTREES, own_command

Spelling = Callable[[str], str]

SCRIPT_OPTION = "--claude-env"
SCRIPTS_FOLDER = f"{STATE_FOLDER}/.render-scripts"
"""In home, and the same for every workspace, as an export has to name it. It holds nothing secret."""

# What Claude Code loads from `.claude`.
_IN_CLAUDE_FOLDER = (
    *("settings.json", "settings.local.json", "CLAUDE.md", "launch.json", "loop.md", "scheduled_tasks.json"),
    *("agents", "agent-memory", "agent-memory-local", "commands", "hooks", "output-styles", "plugins", "routines"),
    *("rules", "skills", "workflows"),
)
# Claude Code adds this one to each command, after it has removed those that the settings name.
_OWN_CREDENTIALS = ("CLAUDE_CODE_MESSAGING_TOKEN",)
# Claude Code covers hidden files, and protected ones that are missing, with /dev/null. `git add -A` fails on those.
_EXCLUDE_MOUNTS = r"""
_list=$TMPDIR/contenox-render/exclude.$$.$RANDOM
mkdir -p "$TMPDIR/contenox-render"
trap "rm -f $(printf %%q "$_list")" EXIT
cat %(excludes)s > "$_list"
while read -r _skip _skip _skip _source _path _skip; do
  [ "$_source" = /null ] || continue
  _path=${_path//\\040/ }
  _top=${_path%%/*}
  while [ -n "$_top" ] && [ ! -e "$_top/.git" ]; do _top=${_top%%/*}; done
  _path=${_path#"$_top"}
  printf '%%s\n' "${_path//[\[*]/?}"
done 2>/dev/null < /proc/self/mountinfo >> "$_list"
"""


def _engine_glob(pattern: str) -> str:
    """Rewrite one of a policy's patterns in the engine's syntax. The result may match more, but never less."""
    text = re.sub(r"(?s)\\.|\[[!^](?:\\.|[^\]\\])*\]", "?", pattern)
    text = re.sub(r"/?\*\*+/?", "/**/", text)
    return re.sub(r"(?:/\*\*/?)+$", "", text if pattern.startswith("/") else text.removeprefix("/"))


def _read_globs(profile: Profile, roots: Iterable[str], spell: Spelling) -> Iterator[str]:
    patterns = [text for rule in profile.read_rules if rule.action != "allow" for text in pattern_texts(rule.glob)]
    for pattern in (*patterns, *([] if profile.read_default == "allow" else ["**"])):
        # The engine skips a glob that does not start with a folder's name.
        glob = _engine_glob(pattern.removeprefix("/") if pattern.startswith("/**") else pattern)
        if glob.startswith("/"):
            yield spell(glob) if is_within(glob, (profile.workspace, profile.home)) else glob
        elif glob.strip("*/") == "":
            yield f"{spell(profile.workspace)}/*"
        elif glob.startswith("**/"):
            yield from (f"{spell(root)}/{glob}" for root in roots)
        else:
            yield f"{spell(profile.workspace)}/{glob}"


def _top(profile: Profile) -> str:
    repository = usable_repository(profile)
    return repository.top if repository else profile.workspace


def _around_worktrees(profile: Profile, read_only: Iterable[str], present: Iterable[str] = ()) -> Iterator[str]:
    """Put what `.claude` holds in the place of `.claude`. Were all of it read-only, so would its worktrees be."""
    folder, worktrees = os.path.split(os.path.join(profile.workspace, WORKTREES))
    for path in read_only:
        if path != folder:
            yield path
        else:
            yield from (os.path.join(folder, name) for name in (*_IN_CLAUDE_FOLDER, *present) if name != worktrees)


def _sandbox(profile: Profile, spell: Spelling) -> Document:
    """Return the settings that depend neither on this machine nor on the files of the workspace."""
    offered, workspace, top = provisions(), profile.workspace, _top(profile)
    own = [path for path in (*profile.readable, *profile.writable) if path not in profile.opened_secrets]
    # Claude Code finds git's folder by itself, unless the workspace is only a part of the repository.
    git_dir = os.path.join(top, ".git")
    outer_git = [git_dir] if top != workspace and profile.writes_workspace else []
    writable = [*profile.writable, *outer_git]
    read_only = [
        *(path for path in profile.read_only if not is_inside(path, os.path.join(workspace, ".git"))),
        *(os.path.join(folder, name) for folder in outer_git for name in ("config", "hooks")),
        *([] if profile.writes_workspace else [workspace]),  # Claude Code makes it writable by default.
    ]
    in_reach = (
        path for path in read_only if is_within(path, (workspace, *writable)) and not is_inside(workspace, path)
    )
    in_home = (*offered.toolchains, *offered.settings, SCRIPTS_FOLDER)
    filesystem = {
        "denyRead": [
            "~/",
            *(f"~/{name}" for name in offered.logins if profile.absolute(f"~/{name}") not in profile.readable),
            *_read_globs(profile, outermost((top, *own)), spell),
        ],
        "allowRead": [
            *map(spell, (top, *profile.readable, *profile.writable)),
            *([] if profile.read_default == "allow" else [spell(git_dir)]),
            *(f"~/{name}" for name in in_home),
            *(f"{spell(workspace)}/**/{name}" for name in offered.public_certificates),
        ],
        "allowWrite": list(map(spell, writable)),
        "denyWrite": list(map(spell, _around_worktrees(profile, outermost(in_reach)))),
    }
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "filesystem": {key: list(dict.fromkeys(paths)) for key, paths in filesystem.items()},
        "network": {"allowedDomains": list(profile.hosts), "strictAllowlist": True, "allowLocalBinding": True},
    }


def _extend(sandbox: Document, key: str, paths: Iterable[str]) -> None:
    sandbox["filesystem"][key] = list(dict.fromkeys((*sandbox["filesystem"][key], *paths)))


def _with_worktrees(profile: Profile, committed: Iterable[str]) -> Iterator[str]:
    """Yield each committed file, and a glob for its copies in the worktrees that Claude Code makes."""
    worktrees = os.path.join(profile.workspace, WORKTREES)
    for path in sorted(path for path in committed if not is_inside(path, worktrees)):
        yield path
        if is_inside(path, profile.workspace):
            yield f"{worktrees}/*{path[len(profile.workspace) :]}"


def _restoring_hooks(links: Iterable[str]) -> Document:
    """Return hooks that put back each protected link that a command has replaced, such as a linked CLAUDE.md.

    An export has none: it outlives the session, and would undo a change that the user makes to the link later.
    """
    lines = []
    for link in links:
        path, target = shlex.quote(link), shlex.quote(os.readlink(link))
        restore = f"mv {path} {path}{ASIDE_SUFFIX}-$$; ln -s -- {target} {path}"
        # The user's PATH may have a folder that commands can write to.
        lines.append(f'PATH=/usr/bin:/bin; [ "$(readlink {path})" = {target} ] || {{ {restore}; }} 2>/dev/null')
    entry = {"hooks": [{"type": "command", "command": "; ".join(lines)}]}
    after_commands = {event: [entry | {"matcher": "Bash"}] for event in ("PostToolUse", "PostToolUseFailure")}
    return after_commands | {"SessionEnd": [entry]} if lines else {}


def _settings(sandbox: Document, credentials: Iterable[str], command: str) -> Document:
    denied = {"envVars": [{"name": name, "mode": "deny"} for name in credentials]}
    hook = {"type": "command", "command": f'{command} {SCRIPT_OPTION} >> "$CLAUDE_ENV_FILE"'}
    return {"sandbox": sandbox | {"credentials": denied}, "hooks": {"SessionStart": [{"hooks": [hook]}]}}


def _options(project: Project, defaults: str | None) -> list[str]:
    return HookCommand("", "", not project.use_home, project.reading == "runtime", defaults).options


def _portable(profile: Profile, table: Sandbox | None) -> Spelling:
    """Return a way to write paths that holds on every machine."""
    listed = (*table.readable, *table.writable) if table else ()
    from_workspace = [_top(profile), *(profile.absolute(each.value) for each in listed if each.value.startswith(".."))]

    def spell(path: str) -> str:
        if is_within(path, from_workspace):
            relative = os.path.relpath(path, profile.workspace)
            return relative if relative == "." else f"./{relative}"
        return "~" + path[len(profile.home) :] if is_within(path, [profile.home]) else path

    return spell


def expected_sandbox(project: Project, name: str) -> Document | None:
    """Return what `sandbox_switch.why_off` compares the settings files with, or None if the policy has no sandbox."""
    profile = profile_of(project, name)
    return None if profile is None else _sandbox(profile, _portable(profile, project.build().sandbox(name)))


def export_settings(project: Project, name: str) -> Document:
    """Return the keys that an export adds for a policy's sandbox. They are the same in every clone of a commit."""
    personal = (os.path.join(project.places.workspace, each) for each in (".claude/settings.local.json", ".git/config"))
    profile = profile_of(project.with_files(dict.fromkeys(personal)), name)
    if profile is None:
        return {}
    installed = [os.path.realpath(path) for path in installation_paths()]
    profile = evolve(profile, read_only=tuple(path for path in profile.read_only if not is_within(path, installed)))
    spell, top = _portable(profile, project.build().sandbox(name)), _top(profile)
    sandbox = _sandbox(profile, spell)
    with Git(trusted_environment(project.environment, profile.changeable)) as git:
        committed = [path for path in Survey(profile, git, [top]).committed if is_inside(path, top)]
    _extend(sandbox, "allowRead", map(spell, _with_worktrees(profile, committed)))
    defaults = project.defaults and os.path.relpath(project.defaults, profile.workspace)
    command = shlex.join(["contenox-render", "sandbox", name, *_options(project, defaults)])
    credentials = [each for each in provisions().usual_credentials if each not in profile.env]
    return _settings(sandbox, credentials, f'{command} -C "$CLAUDE_PROJECT_DIR"')


def exec_settings(project: Project, name: str) -> Document:
    """Return the keys that `exec` adds to `--settings` for a policy's sandbox. They depend on the disk as it is now."""
    profile = profile_of(project, name)
    if profile is None:
        return {}
    layout, sandbox = lay_out(profile, project.environment), _sandbox(profile, str)

    def is_found_by_a_glob(path: str) -> bool:
        relative, rule = os.path.relpath(path, profile.workspace), profile.hiding_rule(path)
        return rule is not None and is_inside(path, profile.workspace) and glob_matches(rule.glob, relative)

    not_shown = {f"~/{name}" for name in provisions().settings if profile.absolute(f"~/{name}") not in layout.shown}
    sandbox["filesystem"]["allowRead"] = [each for each in sandbox["filesystem"]["allowRead"] if each not in not_shown]
    _extend(sandbox, "denyRead", (path for path in layout.hidden if not is_found_by_a_glob(path)))
    _extend(sandbox, "allowRead", (*layout.readable, *_with_worktrees(profile, layout.survey.committed)))
    _extend(sandbox, "allowWrite", (layout.shown[path] for path in profile.writable if path in layout.shown))
    folder = os.path.join(profile.workspace, os.path.dirname(WORKTREES))
    present = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    _extend(sandbox, "denyWrite", _around_worktrees(profile, layout.read_only, present))
    if profile.hosts and is_within(folder := project.environment.get("TMPDIR", os.sep), [profile.home]):
        _extend(sandbox, "allowRead", [os.path.join(folder, "claude-http-*.sock")])  # The way to its proxy.
    command = shlex.join(own_command(name, profile.workspace, _options(project, project.defaults)))
    settings = _settings(sandbox, layout.credentials, command)
    settings["hooks"] |= _restoring_hooks(layout.protected_links)
    return settings


def _drop_credentials(names: Iterable[str]) -> Iterator[str]:
    # A shell's first environment stays readable in /proc, so it starts over without them.
    names = [name for name in names if name.isidentifier()]
    yield f'if [ -n "{"".join(f"${{{name}+x}}" for name in names)}" ]; then'
    yield f"  unset {' '.join(names)}"
    yield '  [ -z "${BASH_EXECUTION_STRING-}" ] || exec "$BASH" -c "$BASH_EXECUTION_STRING"'
    yield '  [ -z "${ZSH_EXECUTION_STRING-}" ] || exec zsh -c "$ZSH_EXECUTION_STRING"'
    yield "fi"


def save_command_script(profile: Profile, environment: Mapping[str, str]) -> str:
    """Save, in home, the script that prepares each command's shell. Return the line that runs it."""
    layout, folder = lay_out(profile, environment), os.path.join(profile.home, SCRIPTS_FOLDER)

    def saved(text: str) -> str:
        """A file is named after its content, so no session changes another's."""
        path = os.path.join(folder, light_digest(os.fsencode(text)).hex()[:24])
        with locked(folder):
            with open(os.path.join(folder, "new"), "wb") as stream:
                stream.write(os.fsencode(text))
            os.replace(stream.name, path)
        return shlex.quote(path)

    # While any workspace has such a folder, `export --remove` keeps the scripts.
    os.makedirs(state := state_folder(profile.home, profile.workspace), exist_ok=True)
    workspace_key = os.path.basename(state)
    lines = (
        *_drop_credentials(name for name in (*layout.credentials, *_OWN_CREDENTIALS) if name not in profile.env),
        *link_commands(layout.home_links),
        *cache_exports(profile, environment, f'"$TMPDIR"/contenox-render/{workspace_key}'),
        _EXCLUDE_MOUNTS % {"excludes": saved(git_excludes(layout.git_ignores, layout.top, layout.hidden))},
        *git_exports(saved(global_git_config(layout.git_settings)), '"$_list"'),
        "unset _list _path _skip _source _top\n",
    )
    script = saved("\n".join(lines))
    # A command that runs unconfined must not use caches that confined ones can write.
    return f'if [ -n "${{SANDBOX_RUNTIME-}}" ]; then . {script}; fi\n'
