# Needs only Python 3.11+, Node and make. Each target installs what it needs.
PYTHON ?= python3
BIN := .venv/bin
LOCK := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate

export CDK_DISABLE_CLI_TELEMETRY := true

.PHONY: setup test test-slow test-all lint format demo simulate bench lock

setup: .venv/.installed node_modules/.package-lock.json

test: setup
	$(BIN)/pytest -m "not slow" --numprocesses auto --maxprocesses 8 --dist worksteal $(ARGS)

# One at a time, because most of them share one deployment, and some wait for real timeouts.
test-slow: setup
	$(BIN)/pytest -m slow $(ARGS)

test-all: test test-slow

lint: .venv/.installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: .venv/.installed
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

demo: setup
	@$(BIN)/python examples/demo/demo.py

simulate: .venv/.installed
	$(BIN)/python -m tests.simulation.run points
	$(BIN)/python -m tests.simulation.run random 0 2000
	$(BIN)/python -m tests.simulation.careless 0 2000
	$(BIN)/python -m tests.simulation.wide_delivery
	$(BIN)/python -m tests.jobs.simulation points
	$(BIN)/python -m tests.jobs.simulation random 0 500

# ARGS names cases, or --help. See docs/performance.md.
bench: .venv/.installed
	$(BIN)/python -m benchmarks $(ARGS)

# Run after changing a dependency in pyproject.toml. ARGS=--upgrade moves to the newest versions.
lock: | $(BIN)/uv
	$(LOCK) $(ARGS) pyproject.toml --all-extras --group dev -o requirements.txt
	$(LOCK) $(ARGS) pyproject.toml --constraints requirements.txt -o infra/layer-requirements.txt \
		$(addprefix --no-emit-package ,click jinja2 markupsafe rich markdown-it-py mdurl pygments)
	$(LOCK) $(ARGS) --group ministack -o layers/shared/python/snowdock/localstack/aws/ministack-requirements.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: make PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint requirements.txt uv

.venv/.installed: requirements.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python .venv --requirements requirements.txt --editable .
	@touch $@

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund --loglevel=error
