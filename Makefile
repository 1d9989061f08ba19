PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
# With an NVIDIA driver present, the CUDA libraries are wanted too.
CUDA := $(if $(shell command -v nvidia-smi),[cuda])

.PHONY: run test lint install constraints

run: $(VENV)/.runtime
	$(BIN)/saidwhen serve $(ARGS)

test: $(VENV)/.dev
	$(BIN)/pytest $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(VENV)/.dev

constraints: $(VENV)/.dev
	$(BIN)/uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable ".$(CUDA)"
	touch $@

$(VENV)/.dev: $(VENV)/.runtime
	$(INSTALL) --editable ".[dev]"
	touch $@
