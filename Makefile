PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint docs conformance bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(wildcard core/pyproject.toml plugins/*/pyproject.toml)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev,dask,ui]"
	touch $@

.venv/peers: .venv/installed
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[bench]"
	touch $@

demo: install
	$(BIN)/ratecraft run examples/pinene/run.yaml

test: install
	$(BIN)/pytest -n auto

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python docs/write_reference.py
	$(BIN)/mkdocs build --quiet

conformance: install
	$(BIN)/pytest -n auto -m conformance

bench: .venv/peers
	$(BIN)/python tests/benchmarks $(ONLY)
