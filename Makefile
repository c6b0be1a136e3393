PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: render test lint golden bench clean

render: $(INSTALLED)  ## Render the example workspace into golden/code-review/.contenox/.generated
	$(BIN)/contenox-render -C golden/code-review --no-home

test: $(INSTALLED)
	$(BIN)/pytest -q

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict transpiler

golden: $(INSTALLED)  ## Rewrite the rendered files in golden/, and the snapshots
	$(BIN)/pytest -q --snapshot-update

bench:  ## Time a fresh, ordinary install
	$(PYTHON) tests/bench/run.py

clean:
	rm -rf $(VENV) .mypy_cache .pytest_cache .ruff_cache .hypothesis

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@
