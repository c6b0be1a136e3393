import ast
import subprocess
import sys
from pathlib import Path

import pytest

from contenox_render.cli.dispatch import COMMANDS
from contenox_render.read.places import PACKAGE_FOLDER

LAYERS = [
    "cli",
    "editor",
    "_api",
    "starter",
    "enforce",
    "render",
    "harden",
    "lint",
    "importing",
    "replay",
    "queries",
    "testing",
    "diff",
    "inventory",
    "reach",
    "solver",
    "edit",
    "runtimes",
    "report",
    "project",
    "emit",
    "engine",
    "shell",
    "resolve",
    "read",
    "syntax",
    "files",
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


def test_every_package_has_its_place():
    found = {path.name.removesuffix(".py") for path in Path(PACKAGE_FOLDER).iterdir()}
    assert {name for name in found if not name.startswith("__")} - {"py.typed", "shipped"} == set(LAYERS)


def test_the_engine_stands_alone():
    used = set().union(*map(imported_layers, Path(PACKAGE_FOLDER, "engine").glob("*.py")))
    assert used == {"engine", "shell", "model"}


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
        *(f"contenox_render.{layer}" for layer in ("solver", "inventory", "engine")),
    )
    assert "attrs" in modules
    assert [name for name in modules if name.startswith(unwanted)] == []
