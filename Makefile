PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
NEEDING_MORE := tests/browser tests/test_dask.py
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test test-all browsers lint docs example bench

run: $(INSTALLED)
	@$(BIN)/corehours run

test: $(INSTALLED)
	$(PYTEST) -m 'not long' $(addprefix --ignore ,$(NEEDING_MORE))

# All that `test` leaves out: browsers, Dask, and the long matrices.
test-all: browsers test $(INSTALLED)-all
	$(PYTEST) $(NEEDING_MORE)
	$(PYTEST) -m long $(addprefix --ignore ,$(NEEDING_MORE))

browsers:
	@for browser in chromium firefox-esr; do \
		command -v $$browser >/dev/null || { \
			echo "make test-all needs $$browser on the PATH. On Debian: apt-get install chromium firefox-esr" >&2; exit 1; }; \
	done

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m scripts.reference

example: $(INSTALLED)
	$(BIN)/python -m scripts.example_site data

bench: $(INSTALLED)
	$(BIN)/python -m benchmarks.run $(ARGS)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) '.[dev]'
	@touch $@

$(INSTALLED)-all: $(INSTALLED)
	$(PIP_INSTALL) '.[test-all]'
	@touch $@
