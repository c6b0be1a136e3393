"""Import Claude Code's `settings.json` as an envelope, and note where the two programs differ."""

import re
from collections.abc import Iterator

from contenox_render.emit.build import Build
from contenox_render.engine.glob_syntax import clean
from contenox_render.importing.claude_code import ledger as built_ins
from contenox_render.importing.claude_code.files import import_files
from contenox_render.importing.claude_code.ledger import Ledger, has_credential
from contenox_render.importing.claude_code.path_rules import Whereabouts
from contenox_render.importing.claude_code.shell import import_shell
from contenox_render.importing.claude_code.tools import import_other_tools, import_servers, import_web
from contenox_render.importing.draft import DraftEnvelope, Importer, Request, Translation
from contenox_render.model.axes import READ_TOOLS
from contenox_render.model.text import dotted, listing
from contenox_render.runtimes.claude_code.settings_file import Mode, Settings, has_settings_keys, read_settings
from contenox_render.runtimes.contenox.tool_access import root_access
from contenox_render.runtimes.contenox.tool_checks import ALLOWED_DIR

GENERAL_DIFFERENCES = (
    "Unlike Claude Code, contenox matches paths case-sensitively, does not follow links when it matches, knows a "
    "program only by its name and not behind a wrapper such as env, and has no checks of its own on a command's "
    "arguments (such as cp -r, or a file outside the workspace)."
)
_MODES: dict[Mode, str] = {
    "acceptEdits": "In acceptEdits mode, writing is allowed; mkdir, rm, cp and the like still need an allow.",
    "dontAsk": "In dontAsk mode, whatever would ask is denied.",
    "plan": "In plan mode, every write asks.",
    "auto": "The mode auto is imported as the default mode: an envelope has no model that decides.",
    "bypassPermissions": "bypassPermissions is imported as the default mode; Claude Code ignores it in a project too.",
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
    if places := [rule.origin.place() for rule in settings.rules if has_credential(rule)]:
        yield f"What looks like a credential is at {listing(places, most=5)}. Remove it from the file, and revoke it."
    shell = draft.axes["shell"]
    entries = shell.lists.get("prefix_allowlist", ())
    if shell.action == "allow" or any(entry.split()[0] in built_ins.CHECKED_WRITERS for entry in entries):
        yield "Claude Code asks before a command such as rm or cp changes .git or its settings. contenox does not."
    if entries:
        unasked = listing(built_ins.UNASKED_COMMANDS)
        yield f"Of the commands that Claude Code runs with no rule, at most {unasked} are allowlisted."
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
