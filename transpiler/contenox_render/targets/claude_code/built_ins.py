"""What Claude Code 2.1 does with no rule at all, and the names that it knows."""

SHELL_TOOLS = ("Bash", "PowerShell", "Monitor")
READING_TOOLS = ("Read", "Grep", "Glob", "LS", "NotebookRead")
WRITING_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit")
DELEGATING_TOOLS = ("Agent", "Task", "Skill")
"""Their counterparts in contenox never meet a policy."""
TOOLS = (*SHELL_TOOLS, *READING_TOOLS, *WRITING_TOOLS, *DELEGATING_TOOLS, "WebFetch", "WebSearch")
IMAGINED_WRITING_TOOLS = ("Delete", "Remove", "Create", "Update", "Move", "Rename")
"""People write path rules on these, though there is no such tool."""

GUARDED_FOLDERS = (
    ".git", ".config/git", ".claude", ".vscode", ".idea", ".husky", ".cargo", ".devcontainer", ".yarn", ".mvn",
)  # fmt: skip
GUARDED_FILES = (
    (".mcp.json", ".claude.json", ".gitconfig", ".gitmodules", ".devcontainer.json", ".ripgreprc"),
    (".bashrc", ".bash_profile", ".bash_login", ".bash_aliases", ".bash_logout", ".profile", ".envrc"),
    (".zshrc", ".zprofile", ".zshenv", ".zlogin", ".zlogout", ".bazelrc", ".bazelversion", ".bazeliskrc"),
    (".npmrc", ".yarnrc", ".yarnrc.yml", ".pnp.cjs", ".pnp.loader.mjs", ".pnpmfile.cjs", ".bunfig.toml"),
    (".pre-commit-config.yaml", "lefthook.yml", "lefthook.yaml", ".lefthook.yml", ".lefthook.yaml"),
    ("bunfig.toml", "pyrightconfig.json", "gradle-wrapper.properties", "maven-wrapper.properties"),
)
"""A write to these asks, at any depth, whatever allows it."""

UNASKED_COMMANDS = ("git status", "ls", "pwd", "echo", "which")
"""It runs many more unasked, but checks their options or their files first, which an allowlist cannot."""

LOOKED_PAST = frozenset(("timeout", "time", "nice", "nohup", "stdbuf", "command", "xargs"))
"""An allow is tried on what these run, so one that names them does not allow just anything."""
SEEN_THROUGH = ("sudo", "env", "exec", "watch", "timeout", "time", "nice", "nohup", "stdbuf", "command")
"""A deny or an ask holds behind these. contenox looks behind none of them."""
ASKS_DESPITE_A_PREFIX = frozenset(("exec", "eval", "watch", "find"))

# Their operands are checked against the path denies, as are those of the programs that print a file.
CHECKED_WRITERS = frozenset(("mkdir", "touch", "rm", "rmdir", "mv", "cp", "sed", "tee"))
CHECKED_LISTERS = frozenset(("ls", "cd", "stat", "sha256sum", "sha1sum", "md5sum"))
