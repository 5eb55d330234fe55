PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal
NEEDING_MORE := tests/browser tests/test_dask.py tests/test_unix_accounts.py tests/test_prometheus.py
PROGRAMS := chromium firefox-esr prometheus prometheus-node-exporter
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable

.PHONY: run test test-all programs lint docs example bench

run: $(INSTALLED)
	@$(BIN)/corehours run

test: $(INSTALLED)
	$(PYTEST) -m 'not long' $(addprefix --ignore ,$(NEEDING_MORE))

# All that `test` leaves out: browsers, Dask, Prometheus, separate Unix accounts, and the long matrices.
test-all: programs test $(INSTALLED)-all
	$(PYTEST) $(NEEDING_MORE)
	$(PYTEST) -m long $(addprefix --ignore ,$(NEEDING_MORE))

programs:
	@for program in $(PROGRAMS); do \
		command -v $$program >/dev/null || { \
			echo "make test-all needs $$program on the PATH. On Debian: apt-get install $(PROGRAMS)" >&2; exit 1; }; \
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
