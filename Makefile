# Each target installs what it needs into .venv. For another Python: make PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
export ORT_DISABLE_TELEMETRY := 1
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench faults installs windows
demo: .venv/installed
	$(BIN)/droidbench demo

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	git grep -lE '^(#!.*sh$$|# shellcheck shell)' -- ':!*.py' | xargs shellcheck

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

faults: .venv/installed-dev
	$(BIN)/python -m tests.faults 200

installs: .venv/installed
	$(BIN)/python -m tests.installs

windows: .venv/installed-dev
	$(BIN)/pytest -v tests/windows/under_wine.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("droidbench needs Python 3.11 or later: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed
