PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo serve test lint openapi

demo: $(VENV)/.runs
	$(BIN)/leakaudit demo

serve: $(VENV)/.runs
	$(BIN)/leakaudit serve

test: $(VENV)/.tests
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.lints
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

openapi: $(VENV)/.runs
	$(BIN)/python -m leakaudit.api.spec > openapi/openapi.json

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runs: EXTRAS :=
$(VENV)/.tests: EXTRAS := [test]
$(VENV)/.lints: EXTRAS := [test,lint]
$(VENV)/.runs $(VENV)/.tests $(VENV)/.lints: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.$(EXTRAS)'
	touch $@
