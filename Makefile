PYTHON ?= python3
VENV ?= .venv
RENV ?= .renv
MICROMAMBA ?= micromamba
BIN := $(VENV)/bin
# conda-forge's rpy2 works only in an activated environment.
IN_RENV := $(MICROMAMBA) run -p $(abspath $(RENV))
export OPENBLAS_NUM_THREADS := 1

.PHONY: demo docs test test-python test-r test-oldest lint

demo: $(VENV)/.demo
	$(BIN)/python examples/demo.py

# The manual, as a site. Any warning fails it. Pages of names that are gone must not linger.
docs: $(VENV)/.dev
	rm -rf docs/api build/site
	$(BIN)/sphinx-build -q -W docs build/site

test: test-python docs test-r

test-python: lint
	$(BIN)/pytest -q -n auto -m "not r"

# The R package on both transports, R CMD check, and every other test that needs R.
test-r: $(RENV)/.dev
	$(IN_RENV) python -m pytest -q -n auto -m r

# The Python tests on the oldest versions that pyproject.toml allows.
test-oldest:
	$(PYTHON) -m venv $(VENV)-oldest
	$(VENV)-oldest/bin/pip install -q -e ".[test]" \
		$$(sed -n 's/^ *"\([a-z-]*\)>=\(.*\)",$$/\1==\2/p' pyproject.toml)
	$(VENV)-oldest/bin/pytest -q -n auto -m "not r"

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[dev]"
	touch $@

$(RENV)/.created: environment.yml
	@command -v $(MICROMAMBA) >/dev/null || { \
		echo "The R tests need micromamba on the PATH, to set up R from environment.yml." \
			"Install it, or run 'make test-python' for the tests that need no R." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(RENV)) -f environment.yml
	touch $@

$(RENV)/.dev: pyproject.toml $(RENV)/.created
	$(IN_RENV) python -m pip install -q -e ".[test]" ipython
	touch $@
