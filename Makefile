PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: core demo test lint

demo: $(VENV)/.installed
	$(BIN)/shallows demo

# It compiles only if a source has changed.
core: $(VENV)/.installed-test
	$(BIN)/python tools/build_core.py

test: core
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror core/*/*.?pp

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@
