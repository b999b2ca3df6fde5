PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# An editable install holds a copy of config/, so a change there installs again.
SOURCES := pyproject.toml constraints.txt $(wildcard config/*)

.PHONY: demo test lint bench

demo: .venv/.demo
	$(BIN)/dgawatch demo $(FILES)

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	@status=0; for script in tests/benchmarks/*.py; do \
		echo "== $$script"; OPENBLAS_NUM_THREADS=1 $(BIN)/python $$script || status=1; \
	done; exit $$status

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.demo: $(SOURCES) | $(BIN)/python
	$(PIP) --editable '.[demo]'
	touch $@

.venv/.dev: $(SOURCES) | $(BIN)/python
	$(PIP) --editable '.[demo,modbus,dev]'
	touch $@

# The peer forecaster brings pandas and its own pins, so it gets no say in constraints.txt.
.venv/.bench: .venv/.dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[bench]'
	touch $@
