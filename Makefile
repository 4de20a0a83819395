# Needs only Python 3.11-3.13 and make: uv is installed into .tools, and the project into .venv.
PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
# uv compiles the libraries, but not the project, which it only links to.
COMPILE := $(BIN)/python -m compileall -q edge_app firmware_bridge fleet_app

.PHONY: demo install dev test lint soak bench

demo: install
	@$(BIN)/safegap demo

# What a car needs. --inexact leaves the extras alone if `make dev` has added them.
install: $(UV)
	$(UV) sync --frozen --inexact --no-dev --python $(PYTHON)
	@$(COMPILE)

dev: $(UV)
	$(UV) sync --frozen --all-extras --python $(PYTHON)
	@$(COMPILE)

# Many tests wait for emulated devices in real time, so three at once suit even two cores.
test: dev
	$(BIN)/pytest -n 3 --dist loadfile $(PYTEST_ARGS)

lint: dev
	$(UV) lock --check
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Tests that PYTEST_ARGS names run one at a time, so that the figures they print mean something.
soak: dev
	$(BIN)/pytest -m soak $(or $(PYTEST_ARGS),-n 3 --dist loadfile --no-loadscope-reorder)

bench: install
	@$(BIN)/safegap bench

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet "uv>=0.14,<0.15"
