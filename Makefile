PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test lint docs example bench

run: $(INSTALLED)
	@$(BIN)/corehours run

test: $(INSTALLED)
	$(BIN)/pytest -q -n 3 --dist loadfile --no-loadscope-reorder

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
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	@touch $@
