PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= $(or $(shell command -v python$(PYTHON_VERSION)),python3)
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(PYTHON) install.py --venv $(VENV)

.PHONY: run test lint install constraints

run: $(VENV)/.runtime
	$(BIN)/saidwhen serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.dev

constraints: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal \
		--python-version $(PYTHON_VERSION) --no-header --no-annotate --quiet \
		--output-file constraints.txt

$(VENV)/.runtime: pyproject.toml constraints.txt .python-version
	$(INSTALL)
	touch $@

$(VENV)/.dev: pyproject.toml constraints.txt .python-version
	$(INSTALL) dev
	touch $@ $(VENV)/.runtime
