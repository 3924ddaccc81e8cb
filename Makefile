PYTHON ?= python3
BIN := .venv/bin
ENVIRONMENT := .venv/.installed

.PHONY: demo test lint integration eval bench

demo: $(ENVIRONMENT)
	@PATH="$(CURDIR)/$(BIN):$$PATH" sh examples/demo.sh

test: $(ENVIRONMENT)
	$(BIN)/pytest -q -n auto

lint: $(ENVIRONMENT)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/smtriage check --strict .

# The tests that need real programs. Each script installs one into .tools/; the tests start and stop them.
integration: export PATH := $(CURDIR)/.tools/bin:$(CURDIR)/$(BIN):$(PATH)
integration: $(ENVIRONMENT)
	for script in tools/install-*.sh; do bash "$$script" || exit; done
	$(BIN)/pytest -q -m integration

$(ENVIRONMENT): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
