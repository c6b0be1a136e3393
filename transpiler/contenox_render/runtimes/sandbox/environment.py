"""The environment of a confined command: no credentials, caches of its own, and settings that let git work."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch

from contenox_render.emit.sandbox import Profile, provisions
from contenox_render.files.paths import is_inside, is_within
from contenox_render.model.credentials import holds_credential, is_credential, names_a_secret
from contenox_render.runtimes.sandbox.git import Setting

_CREDENTIAL_WORDS = (
    r"(?i)(?:^|_)(?:token|secret|passw(?:or)?d|pass|pwd|credentials?|(?:api)?key|pat|auth|cookie|dsn)(?:_|$)"
)
_DEFAULT_GO_PROXY = "https://proxy.golang.org,direct"


def _is_credential_variable(name: str, value: str) -> bool:
    if name in provisions().plain_variables:
        return False
    if (names_a_secret(name) or re.search(_CREDENTIAL_WORDS, name)) and not name.startswith("GIT_CONFIG_KEY_"):
        return True
    # A path often has a random part, such as the digest in a virtual environment's name.
    is_path = value.startswith("/") and os.path.exists(value.partition(os.pathsep)[0])
    return not is_path and holds_credential(value)


def credential_variables(profile: Profile, environment: Mapping[str, str]) -> list[str]:
    """Return the variables that look like credentials, by name or by value, less those that the sandbox passes on."""
    names = {name for name, value in environment.items() if _is_credential_variable(name, value)} - set(profile.env)
    if any(name.startswith("GIT_CONFIG_") for name in names):
        names.add("GIT_CONFIG_COUNT")  # Git refuses to start if one of the counted variables is missing.
    return sorted(names)


def cache_exports(profile: Profile, environment: Mapping[str, str], folder: str) -> Iterator[str]:
    """Yield shell lines that point each tool at its cache in `folder`, which is a word of the shell, ready quoted."""
    for name, cache in provisions().caches.items():
        usual = environment.get(name) or os.path.join(profile.home, cache["usual"])
        has_use = "needs_host" not in cache or any(fnmatch(host, cache["needs_host"]) for host in profile.hosts)
        if is_within(usual, profile.writable_roots) or not has_use:
            continue
        yield f"export {name}={folder}/{name.lower()}"
        if name == "GOMODCACHE":
            # What the user has downloaded already serves as the first proxy.
            proxies = f"file://{usual}/cache/download,"
            yield f'export GOPROXY={shlex.quote(proxies)}"${{GOPROXY:-{_DEFAULT_GO_PROXY}}}"'
        elif name == "UV_CACHE_DIR":
            yield "export UV_LINK_MODE=copy"  # A hard link cannot cross from one mount to another.


def is_secret_setting(setting: Setting) -> bool:
    return not setting.key.endswith(".signingkey") and (
        is_credential(setting.key, setting.value or "") or holds_credential(setting.key)
    )


def _git_string(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def global_git_config(settings: Iterable[Setting]) -> str:
    """Return the user's global git settings as one file, without credentials.

    Their own file may be a link into a hidden folder, include others from there, or hold a token.
    """
    text = ""
    for setting in settings:
        section, _, rest = setting.key.partition(".")
        subsection, _, name = rest.rpartition(".")
        is_wanted = section not in ("include", "includeif", "credential") and not is_secret_setting(setting)
        if setting.scope == "global" and is_wanted:
            text += f"[{section} {_git_string(subsection)}]\n" if subsection else f"[{section}]\n"
            text += f"{name}\n" if setting.value is None else f"{name} = {_git_string(setting.value)}\n"
    return text


def git_excludes(users_own: str, top: str, paths: Iterable[str]) -> str:
    """Return an exclude file that adds these paths to the user's own. `git add -A` fails on what it cannot read."""
    inside = (path[len(top) :] for path in sorted(paths) if is_inside(path, top))
    return (
        users_own + "\n" + "".join(re.sub(r"[*?\[\\ ]", r"\\\g<0>", path).replace("\n", "?") + "\n" for path in inside)
    )


def git_exports(config: str, excludes: str) -> Iterator[str]:
    """Yield shell lines that give git these two files. Both are words of the shell, ready quoted."""
    yield f"export GIT_CONFIG_GLOBAL={config}"
    # Unlike the global file, these variables also beat the repository's own settings. The engine may have set some.
    for key, value in (*provisions().git.items(), ("core.excludesFile", excludes)):
        number = "${GIT_CONFIG_COUNT:=0}"
        yield f'export "GIT_CONFIG_KEY_{number}={key}" "GIT_CONFIG_VALUE_{number}="{value}'
        yield "export GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))"


def link_commands(links: Sequence[tuple[str, str]]) -> Iterator[str]:
    """Yield shell lines that put the user's links back into home, which is an empty folder inside the sandbox."""
    for path, target in links:
        link, folder = shlex.quote(path), shlex.quote(os.path.dirname(path))
        yield f"[ -e {link} ] || {{ mkdir -p {folder} && ln -s {shlex.quote(target)} {link}; }} 2>/dev/null"
