"""`contenox-render lsp`"""

from argparse import ArgumentParser
from importlib.util import find_spec

from contenox_render.cli.invocation import Invocation
from contenox_render.model.diagnostic import usage_error

JOB = "write"
SUMMARY = "serve an editor: diagnostics, fixes, hover, completion and definition"
DESCRIPTION = """
A language server on stdin and stdout, for agents.toml, policy-tests.toml and declarations.
An editor starts it; docs/editors.md has the lines for Neovim and Helix. It needs the lsp extra.
"""
EXAMPLES = """
  contenox-render lsp
  contenox-render lsp --stdio --no-home
"""

_HOW_TO_INSTALL = """install contenox-render again with its lsp extra, from a checkout or from its git URL:
pip install '/path/to/checkout[lsp]'
pip install 'contenox-render[lsp] @ git+URL'"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="changes nothing; some editors always pass it")


def run(run: Invocation) -> int:
    if find_spec("pygls") is None:
        raise usage_error("the language server needs pygls, which is not installed", _HOW_TO_INSTALL)
    from contenox_render.editor.lsp.server import serve

    run.console.stop_progress()
    # The protocol asks for 1 when a client leaves without a shutdown.
    return 0 if serve(run.project) else 1
