PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo test test-all lint clean

demo: $(VENV)/.installed
	$(BIN)/molbag run configs/count-atoms.yaml
	$(BIN)/molbag run configs/oxamide-search.yaml

test: $(VENV)/.test-installed
	$(PYTEST) -m 'not slow' $(ARGS)

test-all: $(VENV)/.test-installed
	$(PYTEST) $(ARGS)

lint: $(VENV)/.lint-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

clean:
	rm -rf $(VENV) build dist *.egg-info

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/.%-installed: $(VENV)/.installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
