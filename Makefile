PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2 --dist loadfile

JS := client-js/node_modules/.package-lock.json
AGENTS := tests/client/hook/agents
NPM := npm_config_update_notifier=false npm --no-audit --no-fund
JS_TYPES := REASONINGBANK_HOME=.cache/schema $(BIN)/python -m django export_openapi_schema \
	--settings reasoningbank.settings --api reasoningbank.api.api | node client-js/scripts/types.ts

.PHONY: run test test-slow test-wheel test-js test-agents js-types check format constraints

run: $(INSTALLED)  ## Start the server. Options: make run ARGS="--port 8001"
	@exec $(BIN)/reasoningbank serve $(ARGS)

test: $(INSTALLED)  ## Run the tests. Some of them: make test ARGS=tests/memories/retrieve
	$(PYTEST) -m 'not (slow or wheel or js or agents)' $(ARGS)

test-slow: $(INSTALLED)  ## Run the drills, the demo, backups and old releases' databases
	$(PYTEST) -m slow $(ARGS)

test-wheel: $(INSTALLED)  ## Install the wheels with the newest and the oldest versions allowed, and run the loop
	$(PYTEST) -m wheel $(ARGS)

test-js: $(INSTALLED) $(JS)  ## Lint, type-check, test and pack the TypeScript client. It needs Node 22.18
	$(JS_TYPES) | diff client-js/src/openapi.ts - || { echo "Run: make js-types"; exit 1; }
	cd client-js && $(NPM) run check && $(NPM) test
	$(PYTEST) -m js $(ARGS)

js-types: $(INSTALLED) $(JS)  ## Write the TypeScript client's types anew from the OpenAPI document
	$(JS_TYPES) > client-js/src/openapi.ts

# The first test fetches what the server needs, while there is still a network.
test-agents: $(INSTALLED) $(AGENTS)/node_modules/.package-lock.json  ## Run Claude Code, Codex and Gemini CLI. Linux only
	$(BIN)/pytest tests/client/hook/test_loop.py
	unshare --net $$([ $$(id -u) = 0 ] || echo --map-current-user --keep-caps) \
		sh -c 'ip link set lo up && $(BIN)/pytest -m agents $(ARGS) tests/client/hook'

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

%/node_modules/.package-lock.json: %/package-lock.json
	cd $* && $(NPM) ci
