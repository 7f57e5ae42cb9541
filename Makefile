PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --disable-pip-version-check --only-binary=:all:

.PHONY: demo docs install test lint

demo: install
	@$(BIN)/testbeam run sus-16-046_sim-TChiWg --agent reference --out runs/demo-$$(date +%Y%m%d-%H%M%S)

install: $(VENV)/.core

# One process more than cores, since many tests wait for a sandbox.
test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --maxprocesses 4 --dist loadfile

docs: $(VENV)/.dev
	$(BIN)/python scripts/manual/build.py

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("testbeam needs Python 3.11 or later: make PYTHON=python3.11")'
	@$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.core: pyproject.toml | $(BIN)/python
	@echo "Installing testbeam into $(VENV). This takes a minute or two, once."
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	@echo "Installing testbeam, its extras and its test tools into $(VENV)."
	@$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.core
