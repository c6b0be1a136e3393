"""The importer of Claude Code's `settings.json`."""

import re
from collections.abc import Iterator

from contenox_render.emit.build import Build
from contenox_render.engine.glob_syntax import clean
from contenox_render.importing.claude_code import ledger as built_ins
from contenox_render.importing.claude_code.files import import_files
from contenox_render.importing.claude_code.ledger import Ledger
from contenox_render.importing.claude_code.path_rules import Whereabouts
from contenox_render.importing.claude_code.shell import import_shell
from contenox_render.importing.claude_code.tools import import_other_tools, import_servers, import_web
from contenox_render.importing.draft import DraftEnvelope, Importer, Request, Translation
from contenox_render.model.axes import READ_TOOLS
from contenox_render.model.credentials import holds_credential
from contenox_render.model.text import dotted, listing
from contenox_render.runtimes.claude_code.settings_file import Mode, Settings, has_settings_keys, read_settings
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_DIR

GENERAL_DIFFERENCES = (
    "Unlike Claude Code, contenox minds the letter case of a path, does not match a link's target, knows a program "
    "by its name alone and not behind a wrapper such as env, and does not ask about an operand outside the workspace."
)
_MODES: dict[Mode, str] = {
    "acceptEdits": "In acceptEdits mode, writing is allowed; mkdir, rm, cp and the like still need an allow.",
    "dontAsk": "In dontAsk mode, whatever would ask is denied.",
    "plan": "In plan mode, every write asks.",
    "auto": "The mode auto is taken as default: no model decides here.",
    "bypassPermissions": "The mode bypassPermissions is taken as default, as Claude Code takes it from a project.",
}
_OUTSIDE = ("additionalDirectories", "blockReadsOutsideWorkingDirectories", "blockWritesOutsideWorkingDirectories")


def _roots_elsewhere(build: Build) -> list[str]:
    access = root_access(build)
    return [name for name in dict(READ_TOOLS) if clean(access.value(name, ALLOWED_DIR)) != "."]


def _notes(settings: Settings, draft: DraftEnvelope, build: Build) -> Iterator[str]:
    if toolsets := _roots_elsewhere(build):
        yield f"Claude Code asks outside the workspace. Here, {ALLOWED_DIR} lets {listing(toolsets)} start elsewhere."
    if settings.mode in _MODES:
        yield _MODES[settings.mode]
    if unknown := [dotted(node.origin.path) for node in settings.unknown_permission_keys()]:
        yield f"Claude Code ignores {listing(unknown, most=5)}, and so does this import."
    if misplaced := [key for key in ("allow", "ask", "deny", "defaultMode") if settings.get(key)]:
        yield f"Claude Code ignores {listing(misplaced)} outside permissions, and so does this import."
    if guards := [key for key in ("hooks", "sandbox") if (node := settings.get(key)) and node.value]:
        yield f"Not imported: {listing(guards)}. Whatever that stops in Claude Code is not stopped here."
    if outside := [key for key in _OUTSIDE if (node := settings.get("permissions", key)) and node.value]:
        yield f"Not imported: {listing(outside)}. contenox's file tools stay inside _allowed_dir, whatever the policy."
    if places := [rule.origin.place() for rule in settings.rules if holds_credential(rule.text)]:
        yield f"What looks like a credential is at {listing(places, most=5)}. Take it out, and replace the key."
    shell = draft.axes["shell"]
    entries = shell.lists.get("prefix_allowlist", ())
    if shell.action == "allow" or any(entry.split()[0] in built_ins.CHECKED_WRITERS for entry in entries):
        yield "Claude Code asks before a command such as rm or cp changes .git or its settings. Here, none is checked."
    if entries:
        unasked = listing(built_ins.UNASKED_COMMANDS)
        yield f"Of the commands that Claude Code runs with no rule, only {unasked} are kept, where no deny meets them."
    yield GENERAL_DIFFERENCES


def _translate(request: Request) -> Translation:
    settings = read_settings(request.source, request.read)
    ledger = Ledger(settings)
    draft = DraftEnvelope(description="Imported from Claude Code's settings.", default_action=ledger.asking)
    paths = import_files(ledger, draft, Whereabouts(request.build.inputs.places.workspace, request.home))
    import_shell(ledger, draft, paths)
    import_servers(ledger, draft)
    import_web(ledger, draft)
    import_other_tools(ledger, draft)
    unsearchable = () if draft.axes["files.read"].action == "deny" else paths.unreadable
    return Translation(draft, None, ledger.fates(), list(_notes(settings, draft, request.build)), unsearchable)


CLAUDE_CODE_SETTINGS = Importer(
    reads="Claude Code's settings",
    knows_content=has_settings_keys,
    knows_file_name=lambda name: re.fullmatch(r"(?:managed-)?settings(?:\.local)?\.json", name) is not None,
    envelope_name=lambda name: "claude",
    translate=_translate,
)
