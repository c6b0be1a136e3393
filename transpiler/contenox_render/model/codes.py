"""The registry of diagnostic codes, with the meaning of each. A test keeps `Code` and `CODES` in step."""

from typing import Literal, NamedTuple

Code = Literal[
    "all-tools",
    "allowlist-beats-ask",
    "bad-call",
    "bad-name",
    "bad-posture",
    "bad-server",
    "bad-tools",
    "bad-tree",
    "bad-value",
    "bad-yaml",
    "bypass",
    "byte-order-mark",
    "deny-bypass",
    "dropped-protection",
    "duplicate-id",
    "duplicate-key",
    "encoding",
    "envelope-owns-name",
    "exposed-secret",
    "extends",
    "false-vouch",
    "git",
    "history",
    "ignored-field",
    "invisible-character",
    "limit",
    "link-loop",
    "missing-field",
    "missing-key",
    "mixed-postures",
    "name-clash",
    "name-collision",
    "never-matches",
    "no-effect",
    "no-frontmatter",
    "no-tests",
    "no-tools",
    "not-carried",
    "not-enforced",
    "open-route",
    "other-workspace",
    "output",
    "outside-home",
    "relative-path",
    "rule",
    "sandbox",
    "runtime-differs",
    "secret-in-rule",
    "session",
    "shadowed-file",
    "shadowed-rule",
    "syntax",
    "test-failed",
    "tool-dropped",
    "tree-section",
    "unanchored-path",
    "unknown-format",
    "unknown-key",
    "unknown-mode",
    "unknown-name",
    "unknown-tool",
    "unread-config",
    "unreadable",
    "unreadable-inventory",
    "unsafe-allowlist",
    "unsafe-sandbox",
    "unverified-signer",
    "usage",
    "wait",
    "wider-than-declared",
    "write-bypass",
    "wrong-type",
]


class Meaning(NamedTuple):
    summary: str
    advice: str = "The message says what to change."


FINDINGS: dict[Code, Meaning] = {
    "shadowed-rule": Meaning(
        "A rule that never decides, because an earlier rule with another action takes its calls.",
        "Narrow the earlier rule, or remove the one that never decides.",
    ),
    "allowlist-beats-ask": Meaning(
        "An `ask_always` entry that is the program of an allowlist entry, which is tried first.",
        "Take the entry off one of the two lists.",
    ),
    "dropped-protection": Meaning(
        "A grant that replaces an inherited or shipped one, and loses what that one stopped.",
        "Restate the entries of the lists that the grant replaces.",
    ),
    "never-matches": Meaning(
        "A glob or a list entry that cannot match what it seems to.",
        "Rewrite it in contenox's syntax, as the message shows.",
    ),
    "unanchored-path": Meaning(
        "A deny or approve glob that misses the same file by its absolute path.", "Start the glob with **/."
    ),
    "unsafe-allowlist": Meaning(
        "An allowlist entry that runs anything: a shell, an interpreter, a wrapper, or a bare program such as `git`.",
        "Remove the entry, or name what it may run.",
    ),
    "unsafe-sandbox": Meaning(
        "A sandbox entry that opens all of home, or lets commands change programs that run outside it.",
        "Name only the folder that commands need.",
    ),
    "deny-bypass": Meaning(
        "A path that is denied to reading, yet that another route reads unasked.", "Close the other route too."
    ),
    "write-bypass": Meaning(
        "An allowlisted program that writes while `files.write` does not allow it, or a path denied only to reading.",
        "Take the program off the allowlist, or deny the path to writing too.",
    ),
    "unknown-tool": Meaning(
        "A rule or setting for a toolset, tool or argument that the runtime does not have.", "Use the runtime's name."
    ),
    "not-enforced": Meaning(
        "A grant or an entry that the runtime does not act on.", "Say it in a rule or setting that is enforced."
    ),
    "secret-in-rule": Meaning(
        "What looks like a credential, in a rule or a setting.", "Remove it, and replace the credential."
    ),
    "wider-than-declared": Meaning(
        "A declaration that can write unasked though it seems not to, or that both lists and disallows a tool.",
        "Hide the writing tools, or give it the posture `read_only`.",
    ),
    "unread-config": Meaning(
        "A file of permissions that seems to apply, and is never read.", "Move its rules to where they are read."
    ),
    "false-vouch": Meaning(
        "A vouch that denies an effect which the command is known to have.",
        "Remove the vouch; then take the command off the allowlist, or confine it in a sandbox.",
    ),
    "no-effect": Meaning("A setting that nothing reads.", "Move it to where it is read, or remove it."),
    "invisible-character": Meaning(
        "A control, zero-width or bidirectional character in a rule, which makes it differ from how it looks.",
        "Type the entry again.",
    ),
    "exposed-secret": Meaning(
        "A secret that another tool declares, and that some policy lets a file tool read unasked.",
        "`contenox-render protect` prints the rules that deny it.",
    ),
    "runtime-differs": Meaning(
        "A setting that contenox, when it renders the files itself, applies less strictly than we do.",
        "Restate the rules, or start the runtime through `contenox-render exec`.",
    ),
    "shadowed-file": Meaning(
        "A hand-written policy that hides a generated one.", "Remove or rename the hand-written file."
    ),
    "all-tools": Meaning("A declaration that gets every tool by accident.", "List its tools under the key tools."),
    "tool-dropped": Meaning(
        "A tool name that resolves to nothing.", "Write toolset.tool, or add the name under [tools]."
    ),
}
"""What `lint` reports."""

CODES: dict[Code, Meaning] = FINDINGS | {
    "bad-call": Meaning("A line that is not a call."),
    "bad-name": Meaning("A name that cannot be used."),
    "bad-posture": Meaning("A posture, the envelope that an agent starts from, that does not exist."),
    "bad-server": Meaning("A server or service that is declared wrongly."),
    "bad-tools": Meaning("A list of tools of the wrong shape."),
    "bad-tree": Meaning("A tree of agents that cannot be built."),
    "bad-value": Meaning("A value that is not accepted."),
    "bad-yaml": Meaning("Frontmatter that is not valid YAML."),
    "bypass": Meaning("A declaration that asks to bypass permissions."),
    "byte-order-mark": Meaning("A byte order mark, which the runtime refuses."),
    "duplicate-id": Meaning("Two declarations with one id."),
    "duplicate-key": Meaning("A key that is set twice."),
    "encoding": Meaning("A file that is not plain UTF-8."),
    "envelope-owns-name": Meaning("An agent whose policy file belongs to an envelope of its name."),
    "extends": Meaning("A parent that is missing, circular or too distant."),
    "git": Meaning("A revision that git cannot supply."),
    "history": Meaning("A history that cannot be read."),
    "ignored-field": Meaning("A field of the wrong type, which is ignored."),
    "limit": Meaning("Input past a stated limit."),
    "link-loop": Meaning("A link to a folder above it."),
    "missing-field": Meaning("A declaration without a name or a description."),
    "missing-key": Meaning("A key that is needed and not set."),
    "mixed-postures": Meaning("A tree whose leaves differ in posture."),
    "name-clash": Meaning("Two names that differ only in letter case."),
    "name-collision": Meaning("Two agentcookie projects with one name."),
    "no-frontmatter": Meaning("A declaration without frontmatter."),
    "no-tests": Meaning("There are no policy tests to run."),
    "no-tools": Meaning("A list of tools in which none resolves."),
    "not-carried": Meaning("A setting that the program it is meant for cannot use."),
    "open-route": Meaning("An invariant that holds of the file tools, while another route is open."),
    "other-workspace": Meaning("An agents.toml that is not the workspace's."),
    "output": Meaning("A file or folder that cannot be written."),
    "outside-home": Meaning("A secret's path that leaves the home folder."),
    "relative-path": Meaning("A secret's path that depends on the working folder."),
    "rule": Meaning("A standing rule that is incomplete."),
    "sandbox": Meaning("A sandbox that cannot start, or cannot hold what the envelope says."),
    "session": Meaning("What a session can do whatever its policy says."),
    "syntax": Meaning("A file that does not parse."),
    "test-failed": Meaning("A policy test or an invariant that does not hold."),
    "tree-section": Meaning("A tree's settings in a section that is not named after its folder."),
    "unknown-format": Meaning("A declaration whose format cannot be told."),
    "unknown-key": Meaning("A key that nothing knows."),
    "unknown-mode": Meaning("A word that is not a permission mode."),
    "unknown-name": Meaning("A name that no envelope or agent has."),
    "unreadable": Meaning("A file or folder that cannot be read."),
    "unreadable-inventory": Meaning("Another tool's file that may declare secrets, and cannot be read."),
    "unverified-signer": Meaning("A manifest whose signature is not checked."),
    "usage": Meaning("A command line that cannot be followed."),
    "wait": Meaning("A timeout on a grant that never asks."),
    "wrong-type": Meaning("A value of the wrong type."),
}
