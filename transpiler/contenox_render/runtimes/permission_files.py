"""The files that decide what an agent may do, and the files that other programs run, by name.

An agent that can write one of these can loosen its own policy, or have code run outside it. The hook, `audit`,
`harden`, `diff` and the sandbox all use these lists. `permission_paths` adds the files of one workspace that no name
gives away. The hook imports this module before every tool call, so it imports nothing.
"""

PERMISSION_FOLDERS = (
    *(".contenox", ".claude", ".agents", ".copilot"),
    *(".github/agents", ".github/copilot", ".github/extensions", ".github/hooks"),
)
# Claude Code reads any file that an instruction file names as `@path`, and tells no hook.
INSTRUCTION_FILES = ("CLAUDE.md", "CLAUDE.local.md")
PERMISSION_FILES = (*INSTRUCTION_FILES, ".claude.json", ".mcp.json", ".github/lsp.json", ".github/mcp.json")
_POLICY_PREFIX, _POLICY_SUFFIX = "hitl-policy", ".json"

_LOCAL_TOOL_FOLDERS = (".git/hooks", ".githooks", ".husky", ".devcontainer", ".idea", ".vscode")
_CI_FOLDERS = (".buildkite", ".circleci", ".github/actions", ".github/workflows")
AUTORUN_FOLDERS = (*_LOCAL_TOOL_FOLDERS, *_CI_FOLDERS)
AUTORUN_FILES = (
    *(".git/config", ".pre-commit-config.yaml", "lefthook.yml", ".envrc"),
    *(".gitlab-ci.yml", "Jenkinsfile", "azure-pipelines.yml"),
)


def _any_of(names: tuple[str, ...]) -> str:
    return f"**/{{{','.join(names)}}}"


PERMISSION_GLOBS = (
    f"{_any_of(PERMISSION_FOLDERS)}/**",
    _any_of(PERMISSION_FILES),
    f"**/{_POLICY_PREFIX}*{_POLICY_SUFFIX}",
)
"""What `sets_permissions` matches, in a policy's glob syntax."""
AUTORUN_GLOBS = (f"{_any_of(_LOCAL_TOOL_FOLDERS)}/**", f"{_any_of(_CI_FOLDERS)}/**", _any_of(AUTORUN_FILES))
"""What `runs_automatically` matches, in a policy's glob syntax."""


def _has_name(path: str, names: tuple[str, ...]) -> bool:
    # A disk may ignore letter case.
    framed = f"/{path.lower()}/"
    return any(f"/{name.lower()}/" in framed for name in names)


def sets_permissions(path: str) -> bool:
    """Whether a file of this name, at any depth and in any letter case, configures an agent or its policy.

    `path` is relative to the top of the project, or of the git worktree that it is in.
    """
    name = path.lower().rpartition("/")[2]
    is_policy = name.startswith(_POLICY_PREFIX) and name.endswith(_POLICY_SUFFIX)
    return is_policy or _has_name(path, (*PERMISSION_FOLDERS, *PERMISSION_FILES))


def runs_automatically(path: str) -> bool:
    """Whether git, an editor, direnv or CI runs what a file of this name says. `path` is as for `sets_permissions`."""
    return _has_name(path, (*AUTORUN_FOLDERS, *AUTORUN_FILES))
