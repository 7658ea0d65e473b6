PYTHON ?= python3
VENV ?= .venv
ARGS ?=
BIN = "$(VENV)/bin"
# The xdist workers use every core, so additional BLAS threads would only busy-wait.
PYTEST = OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

.PHONY: run test test-slow lint bench install-runtime install lock conda-pins reference

run: install-runtime
	@$(BIN)/snakemake --quiet host --logger luroth --cores all $(ARGS)

test: install
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: install
	$(PYTEST) -m slow $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules workflow/study
	$(BIN)/snakemake --lint

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

# Regenerates the built-in methods' scores that `luroth benchmark` ships. Commit the code first.
reference: install
	$(BIN)/luroth benchmark --recompute --out build/reference
	$(BIN)/python -m luroth.experiments.benchmark.write_reference build/reference/results

# $(call install-lock,FILE) installs a lock file's pins, unless it and pyproject.toml are unchanged.
# It compares contents, not times, so that switching branches does not reinstall. Python 3.11's own
# pip takes twice as long as a recent one. pip would compile the libraries on one core, their tests
# included. As with pip, one that does not compile is no error.
install-lock = cat $(1) pyproject.toml | cmp -s - "$(VENV)/$(1)" || { \
  $(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else \
    "Luroth needs Python 3.11 or newer. Name one: make PYTHON=python3.12")' && \
  echo "Installing $(1) into $(VENV) ..." && \
  { test -x $(BIN)/pip || $(PYTHON) -m venv "$(VENV)"; } && \
  $(BIN)/python -m pip install --quiet "pip>=26" && \
  $(BIN)/python -m pip install --quiet --no-deps --no-compile --requirement $(1) $(2) && \
  ($(BIN)/python -m compileall -qq -j 0 -x 'site-packages/.*/tests/' "$(VENV)/lib" workflow; :) && \
  cat $(1) pyproject.toml > "$(VENV)/$(1)"; }

install-runtime:
	@$(call install-lock,requirements.lock,--editable .)

# Adds the test and lint tools.
install: install-runtime
	@$(call install-lock,requirements-dev.lock)

# Needs uv. The locks hold versions only, so they work with any package index.
COMPILE = uv pip compile pyproject.toml --universal --python-version 3.11 --no-header --no-annotate --quiet
lock:
	$(COMPILE) --extra dev --output-file requirements-dev.lock
	$(COMPILE) --constraint requirements-dev.lock --output-file requirements.lock
	$(MAKE) conda-pins

# Snakemake copies the environment's file elsewhere, so the file cannot refer to the lock.
conda-pins:
	sed '/- pip:/q' workflow/envs/luroth.yaml > workflow/envs/luroth.new
	sed 's/^/      - /' requirements.lock >> workflow/envs/luroth.new
	mv workflow/envs/luroth.new workflow/envs/luroth.yaml
