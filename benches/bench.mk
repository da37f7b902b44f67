# galario is packaged only by conda-forge, for Python 3.10 and NumPy 1. The extension is abi3, so it runs there too.
BENCH_ENV := $(CURDIR)/build/bench-env

$(BENCH_ENV)/bin/python:
	"$(CONDA)" create --yes --quiet --prefix "$(BENCH_ENV)" --override-channels --channel conda-forge \
		galario=1.2.2 python=3.10 "numpy<2" "pip>=25.1"

$(BENCH_ENV)/.group-bench: pyproject.toml | $(BENCH_ENV)/bin/python
	$(BENCH_ENV)/bin/python -m pip install --quiet --group bench "numpy<2"
	touch $@

# frank needs older libraries than the others.
FRANK_ENV := $(CURDIR)/build/frank-env

$(FRANK_ENV)/.group-frank: pyproject.toml | $(VENV)/.pip
	$(PYTHON) -m venv "$(FRANK_ENV)"
	$(BIN)/python -m pip --python "$(FRANK_ENV)" install --quiet --group frank
	touch $@

BENCH_PYTHON := $(BIN)/python

.PHONY: bench
ifneq ($(filter --gpu,$(ARGS)),)
bench: $(VENV)/.group-bench-gpu
else ifeq ($(CONDA),)
bench: $(VENV)/.group-bench
BENCH_NOTE := @echo "Running without galario, which needs micromamba or conda to install it"
else
bench: $(BENCH_ENV)/.group-bench
BENCH_PYTHON := PYTHONPATH=bindings/python $(BENCH_ENV)/bin/python
endif

ifeq ($(filter --gpu,$(ARGS)),)
bench: $(FRANK_ENV)/.group-frank
bench: export CITTERT_FRANK_PYTHON := $(FRANK_ENV)/bin/python
endif

bench: python
	$(BENCH_NOTE)
	$(BENCH_PYTHON) benches/run.py $(ARGS)
