PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORE := $(wildcard core/*/*.?pp)
KERNEL_TESTS := tests/core tests/text/test_tokeniser.py tests/text/test_vocabulary.py tests/models/test_contract.py

.PHONY: core demo test sanitise lint wheels

demo: $(VENV)/.installed
	$(BIN)/shallows demo

# It compiles only if a source has changed.
core: $(VENV)/.installed-test
	$(BIN)/python tools/build_core.py

test: core
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

sanitise: $(VENV)/.installed-test
	$(BIN)/python tools/sanitise.py --numprocesses 2 --dist loadfile $(KERNEL_TESTS)

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/clang-format --dry-run --Werror $(CORE)
	$(BIN)/python tools/tidy_core.py

wheels: $(VENV)/.installed-test
	$(BIN)/python tools/build_wheels.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

# Installing compiles the core, unless build/ has it already.
$(VENV)/.installed: pyproject.toml $(CORE) | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-test: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[test]'
	touch $@
