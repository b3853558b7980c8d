# Inside a conda environment made from environment.yml, use it with: make VENV=$CONDA_PREFIX book
PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
INSTALLED := $(VENV)/.mlc-core-installed
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null
OUTSIDE := PATH="$(PATH)"
export PATH := $(BIN):$(PATH)
# Without these, glibc hands back each batch's memory, only to fault it in again for the next.
# Training does this for its own process, but only the environment reaches a notebook's kernel.
export MALLOC_TOP_PAD_ ?= 268435456
export MALLOC_MMAP_THRESHOLD_ ?= 33554432
export MALLOC_TRIM_THRESHOLD_ ?= 1073741824
# Many containers set this, and then every process spends ten seconds compiling torch and pandas.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: environment install book html results lint check test bench ablations passing
.NOTPARALLEL:

install: $(INSTALLED)

# An environment that won't do may be somebody's own, so it is never deleted.
environment:
	@"$(BIN)/python" $(NEW_ENOUGH) && exit; \
	if [ -d "$(BIN)" ] && [ "$(VENV)" != .venv ]; then \
		echo "$(VENV) has no Python 3.11 or later: give another VENV" >&2; exit 1; \
	elif ! $(OUTSIDE) $(PYTHON) $(NEW_ENOUGH); then \
		echo "$(PYTHON) is not Python 3.11 or later: name one, as in make PYTHON=python3.12" >&2; exit 1; \
	elif [ -d "$(BIN)" ]; then \
		old=$$(mktemp -d .venv-old-XXXXXX) && mv .venv "$$old" && echo '*' >"$$old/.gitignore" || exit; \
		echo ".venv had no Python 3.11 or later, and was moved into $$old" >&2; \
	fi; \
	$(OUTSIDE) $(PYTHON) -m venv "$(VENV)"

# Without --no-compile, pip spends much of its time on modules that are never imported.
$(INSTALLED): pyproject.toml | environment
	"$(BIN)/python" -m pip install --quiet --no-compile --editable ".[book,test]"
	touch "$@"

book: install
	"$(BIN)/python" scripts/execute.py
	$(MAKE) html

html: install
	"$(BIN)/jupyter-book" build . --all --warningiserror --keep-going --quiet
	@echo "The book is at _build/html/index.html"

# After a change to the weights or to a probe: accept the new results as the book's.
results: install
	"$(BIN)/python" benchmarks/figure_2.py
	MLC_UPDATE_RESULTS=1 "$(BIN)/python" scripts/execute.py

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"
	"$(BIN)/mypy"

check: lint
	"$(BIN)/pytest" -m "not slow" tests

# A process for each core. Whole files go to a process, since a notebook's cells share a kernel.
# Some tests start two threads, which must not spin while they wait for a busy core.
test: lint
	OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE \
		"$(BIN)/pytest" --nbval -n auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

bench: install
	"$(BIN)/python" benchmarks/evaluation.py $(ARGS)
	"$(BIN)/python" benchmarks/speed.py $(ARGS)
	"$(BIN)/python" benchmarks/episode_speed.py $(ARGS)

ablations: install
	"$(BIN)/python" benchmarks/ablations.py

# What the chapters on passing show from stored results. Each script resumes where it stopped.
passing: install
	"$(BIN)/python" benchmarks/practice.py
	"$(BIN)/python" benchmarks/built_ins.py
	"$(BIN)/python" benchmarks/scan.py
