"""The `sandbox` operation: a policy's profile as settings for `srt`, and what that profile cannot hold."""

from collections.abc import Iterable, Iterator

from attrs import frozen

from contenox_render.emit.sandbox import Profile
from contenox_render.enforce.sandbox.engine import srt_settings
from contenox_render.engine.glob_syntax import pattern_texts
from contenox_render.model.diagnostic import Diagnostic, Invalid, error, note, warning
from contenox_render.model.text import listing, quote
from contenox_render.project import Project
from contenox_render.report import Document
from contenox_render.runtimes.sandbox.environment import is_secret_setting
from contenox_render.runtimes.sandbox.layout import Layout, lay_out
from contenox_render.runtimes.sandbox.profile import profile_of

_MOST_NAMED = 4


@frozen
class SandboxReport:
    settings: Document
    limits: list[Diagnostic]
    """What the profile cannot hold."""

    def to_json(self) -> Document:
        return self.settings


def required_profile(project: Project, policy: str) -> Profile:
    """Return the profile of a policy, named as a user names it. Raises `Invalid` if it has no sandbox."""
    build = project.build()
    name = build.find(policy, hand_written=True)
    if (profile := profile_of(project, name)) is None:
        envelope = next(iter(build.lineage(name)), name)
        help = f"add the line [sandbox.{envelope}] to .contenox/agents.toml; an empty table is enough"
        raise Invalid(error("sandbox", None, f"{quote(name)} has no sandbox", help))
    return profile


def _limits(layout: Layout) -> Iterator[Diagnostic]:
    profile = layout.profile

    def named(paths: Iterable[str]) -> str:
        return listing((quote(profile.written(path)) for path in sorted(paths)), most=_MOST_NAMED)

    if layout.survey.committed:
        message = f"commands can read {named(layout.survey.committed)}, because git holds the same content"
        yield note("sandbox", None, message, "to hide such a file, remove it from the repository and its history")
    if layout.changed_secrets:
        message = f"`git add -A` fails in the sandbox, as it cannot read the changes to {named(layout.changed_secrets)}"
        yield warning("sandbox", None, message, "commit them, or run `git update-index --skip-worktree FILE`")
    if profile.opened_secrets:
        message = f"commands can read {named(profile.opened_secrets)}, which the envelope's read rules protect"
        yield warning("sandbox", None, message, f"if that is not meant, take it out of [sandbox.{profile.envelope}]")
    # What is hidden cannot be changed either, and a rule for the user's own files matters more than a shipped one.
    hidden = {text for rule in profile.read_rules for text in pattern_texts(rule.glob)}
    unheld = sorted(
        profile.unheld_writes, key=lambda rule: (rule.glob in hidden, not rule.place.startswith((".", "~")))
    )
    if profile.writes_workspace and unheld:
        globs = listing(dict.fromkeys(quote(rule.glob) for rule in unheld), most=_MOST_NAMED)
        message = f"a sandbox cannot ask, or deny a write by wildcard, so commands can write files that match {globs}"
        yield note("sandbox", None, message, "a path in files.write's deny_paths is read-only if it has no wildcard")
    if layout.protected_links:
        message = f"a command can replace the link {named(layout.protected_links)}, though not change what it leads to"
        yield note("sandbox", None, message, "it is put back after each command, except in Claude Code under an export")
    if layout.top != profile.workspace:
        yield note("sandbox", None, f"commands can read the whole repository, {named([layout.top])}")
    if any(each.scope == "local" and is_secret_setting(each) for each in layout.git_settings):
        message = "the repository's git config holds a credential, and commands can read that file"
        yield warning("sandbox", None, message, "remove it; with actions/checkout, set persist-credentials: false")
    if any(each.key == "commit.gpgsign" and each.value != "false" for each in layout.git_settings):
        yield note("sandbox", None, "commits that are made in the sandbox are not signed, as the key is hidden")


def sandbox_report(project: Project, policy: str) -> SandboxReport:
    """Compile a policy's sandbox for the files that exist now. It needs no engine."""
    layout = lay_out(required_profile(project, policy), project.environment)
    return SandboxReport(srt_settings(layout), list(_limits(layout)))
