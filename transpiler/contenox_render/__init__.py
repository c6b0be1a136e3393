"""Compile `agents.toml` and Markdown agents into contenox policies.

The names in `__all__` are the whole public API. They load on first use, as the command starts here too.
"""

__version__ = "0.3.0"
__all__ = [
    "AuditReport",
    "Decision",
    "Diagnostic",
    "DiffReport",
    "ExplainReport",
    "InvalidInput",
    "LintReport",
    "ListReport",
    "Policy",
    "Report",
    "TestReport",
    "Workspace",
    "load",
    "load_policy",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contenox_render._api import (
        AuditReport,
        Decision,
        Diagnostic,
        DiffReport,
        ExplainReport,
        InvalidInput,
        LintReport,
        ListReport,
        Policy,
        Report,
        TestReport,
        Workspace,
        load,
        load_policy,
    )
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from contenox_render import _api

        return getattr(_api, name)
