PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test drills notebooks lint docs bench

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cells,dev]"
	touch $@

demo: setup
	$(BIN)/hnsc-dist demo demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --ignore tests/system

drills: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile tests/system

notebooks: setup
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter execute notebooks/*.ipynb
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/python -m tests.tutorial

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: setup
	$(BIN)/mkdocs build --strict

bench: setup
	$(BIN)/python -m benchmarks
