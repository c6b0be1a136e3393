import ast
import subprocess
import sys
from pathlib import Path

import pytest

from contenox_render.cli.dispatch import COMMANDS
from contenox_render.read.places import PACKAGE_FOLDER

LAYERS = [
    "cli",
    "lsp",
    "report",
    "operations",
    "inventory",
    "analysis",
    "project",
    "targets",
    "shell",
    "resolve",
    "read",
    "syntax",
    "model",
]


def imported_layers(path):
    modules = (node.module for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.ImportFrom))
    return {name.split(".")[1] for name in modules if name and name.startswith("contenox_render.")}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down_only(layer):
    used = set().union(
        *map(imported_layers, [*Path(PACKAGE_FOLDER, layer).rglob("*.py"), *Path(PACKAGE_FOLDER).glob(f"{layer}.py")])
    )
    assert used <= set(LAYERS[LAYERS.index(layer) :])
    assert used


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_examples(ws, command):
    result = ws.run(command, "--help")
    assert result.code == 0
    assert "  contenox-render" in result.out.partition("examples:")[2]


def test_a_render_without_declarations_imports_only_what_it_needs(ws):
    probe = "import sys; from contenox_render.cli.main import main; main([]); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.split()
    unwanted = (
        "yaml",
        "tree_sitter",
        *(f"contenox_render.{layer}" for layer in ("analysis", "inventory", "targets.contenox.engine")),
    )
    assert "attrs" in modules
    assert [name for name in modules if name.startswith(unwanted)] == []
