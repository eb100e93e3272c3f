# Every target sets up what it needs in $(VENV), at the versions in constraints.txt.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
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
	@$(PYTHON) $(NEW_ENOUGH) || { \
		echo "mfa needs Python 3.11 or later, which $(PYTHON) is not. Name one: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
		exit 1; }
	@# venv keeps the interpreter of an existing environment, so one that an older Python made is emptied.
	@test ! -f $(VENV)/pyvenv.cfg || $(BIN)/python $(NEW_ENOUGH) || $(PYTHON) -m venv --clear $(VENV)
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) ".[dev,cluster]"
	@touch $@

$(VENV)/.bench: $(VENV)/.base
	$(INSTALL) ".[bench]"
	@touch $@
