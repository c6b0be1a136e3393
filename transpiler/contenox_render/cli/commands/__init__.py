"""One module a command, named after it: it parses, calls an operation, presents the report and exits.

Each has JOB (its heading in `--help`), SUMMARY, DESCRIPTION, EXAMPLES, `add_arguments(parser)` and `run(invocation)`.
It may set MORE_FORMATS, READS_WORKSPACE = False, or TOLERANT = True to go on past a broken envelope.
"""

import os
from importlib import import_module
from types import ModuleType

JOBS = ("write", "check", "run", "review", "bring in and out")


def command_names() -> list[str]:
    files = sorted(os.listdir(os.path.dirname(__file__)))
    return [name.removesuffix(".py").rstrip("_").replace("_", "-") for name in files if not name.startswith(("_", "."))]


def command_module(name: str) -> ModuleType:
    """Import a command's module. `import` is a keyword, so that command's module is `import_`."""
    return import_module(f"{__name__}.{'import_' if name == 'import' else name.replace('-', '_')}")
