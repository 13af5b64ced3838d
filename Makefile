PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Bytecode is kept, since the tests start many processes.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/python -m pytest -q -n 2 --dist loadgroup

.PHONY: demo test lint bench bench-device sweep docs

demo: $(VENV)/.installed
	$(BIN)/python examples/paper_example.py
	$(BIN)/bayesjax simulate exponential-ratio --n 2,5,10,20,30,50 --null 0.1 --draws 1000000

test: $(VENV)/.installed-test
	$(PYTEST) -m optimised
	$(PYTEST) -m "not optimised" --quick-kernels

lint: $(VENV)/.installed-test $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench-device: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks.device

bench: $(VENV)/.installed-bench
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(BENCH)

sweep: $(VENV)/.installed-test
	$(BIN)/python -m tests.sweep

docs: $(VENV)/.installed-docs
	$(BIN)/mkdocs build --strict

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
