PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: run test test-slow test-wheel check format constraints

run: $(INSTALLED)  ## Start the server. Options: make run ARGS="--port 8001"
	@exec $(BIN)/reasoningbank serve $(ARGS)

test: $(INSTALLED)  ## Run the tests. Some of them: make test ARGS=tests/memories/retrieve
	$(PYTEST) -m 'not slow and not wheel' $(ARGS)

test-slow: $(INSTALLED)  ## Run the drills, the demo, backups and old releases' databases
	$(PYTEST) -m slow $(ARGS)

test-wheel: $(INSTALLED)  ## Install the wheels with the newest and the oldest versions allowed, and run the loop
	$(PYTEST) -m wheel $(ARGS)

check: $(INSTALLED)  ## Lint, formatting, types and import directions
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy examples
	$(BIN)/lint-imports

format: $(INSTALLED)
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

constraints: $(INSTALLED)  ## Pin what pyproject.toml needs. To move the pins: make constraints ARGS=--upgrade
	$(BIN)/uv pip compile --system-certs --quiet --universal --python-version 3.11 --extra dev \
		--no-header --no-annotate --output-file constraints.txt $(ARGS) pyproject.toml client/pyproject.toml

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 14) and \
		"ReasoningBank needs Python 3.11 to 3.14: name one with PYTHON=, as in make run PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

$(INSTALLED): pyproject.toml client/pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Python packages into .venv ..."
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt \
		--editable '.[dev]' --editable ./client
	@touch $@
