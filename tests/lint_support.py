"""Linting a sandbox, and holding a rule to its case."""

from contenox_render.edit.edits import edited
from contenox_render.edit.saving import file_changes, save
from contenox_render.lint.lint import lint

SAFE, OFFERED = "safe", "offered"
# Keeps a search out of the folder that the cases deny.
NO_SEARCH = '[tools_policies.native-fs-browse]\n_denied_path_substrings = "payroll"\n'


def found(ws, code=None, prove=False, **options):
    return [each for each in lint(ws.project(), prove=prove, **options).findings if code in (None, each.code)]


def places(findings):
    return [(each.code, each.position() and each.position().line) for each in findings]


def apply(ws, fix):
    project = ws.project()
    save(file_changes(project.fs, edited(project.fs, fix.edits)), project)


def shell(*entries, grant="deny", key="prefix_allowlist"):
    return f'shell = {{ grant = "{grant}", {key} = {list(entries)} }}'


def paths(glob, axis="write", key="deny_paths"):
    return f"files.{axis} = {{ grant = \"allow\", {key} = ['{glob}'] }}"


def check_envelope(ws, code, faulty, fine, fix=None, top=""):
    """One finding, on the last line, however many inherit it; its fix ends it; the near miss has none."""
    line = f"{top}[envelopes.e]\n{faulty}".count("\n") + 1
    ws.config(f"{top}[envelopes.e]\n{faulty}  # lint: allow {code}")
    assert found(ws) == []
    ws.config(f"{top}[envelopes.e]\n{faulty}\n[envelopes.child]\nextends = 'e'")
    findings = found(ws, prove=True)
    assert places(findings) == [(code, line)]
    assert [SAFE if each.safe else OFFERED for each in findings[0].fixes] == ([fix] if fix else [])
    if fix:
        apply(ws, findings[0].fixes[0])
        assert found(ws, None if fix == SAFE else code) == []
    ws.config(f"{top}[envelopes.e]\n{fine}")
    assert found(ws) == []
