PYTHON ?= python3
BIN := .venv/bin

.PHONY: similarities starter rescore-starter run test lint bench bench-board browser

run: .venv/.worker
	$(BIN)/prefboard serve $(ARGS)

# The tests start many processes, and without bytecode each would compile torch and gradio again.
test: .venv/.dev browser
	OMP_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

starter: .venv/.dev
	$(BIN)/python -m eval_backend.starter.rebuild

rescore-starter: .venv/.worker
	$(BIN)/python -m eval_backend.starter.rescore

similarities: .venv/.worker
	$(BIN)/python -m eval_backend.starter.similarities

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: bench-board
	$(BIN)/python -m tests.perf.methods
	$(BIN)/python -m tests.perf.training
	$(BIN)/python -m tests.perf.bench $(ARGS)

bench-board: .venv/.dev
	$(BIN)/python -m tests.perf.growth
	$(BIN)/python -m tests.perf.pages
	$(BIN)/python -m tests.perf.first_start
	$(BIN)/python -m tests.perf.own_suites

browser: .venv/.dev
	@sh tests/support/install_browser.sh $(BIN)/playwright

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Prefboard needs Python 3.11 or newer. Name one with: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.worker: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --no-compile --editable '.[worker]'
	touch $@

.venv/.dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --no-compile --editable '.[worker,train,memory,dev]'
	touch $@ .venv/.worker
