# Every target sets up what it needs in $(VENV), at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
CONFIGS := $(sort $(wildcard configs/*.yaml))
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint reproduce check bench

run: $(VENV)/.base
	$(BIN)/mfa run configs/table1.yaml

test: $(VENV)/.dev
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

reproduce: $(VENV)/.base
	$(BIN)/mfa run --force $(CONFIGS)

check: $(VENV)/.base
	$(BIN)/mfa run $(CONFIGS) --check results

bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) ".[dev,cluster]"
	@touch $@

$(VENV)/.bench: $(VENV)/.base
	$(INSTALL) ".[bench]"
	@touch $@
