# make                  the C library            make test      every test, after its own set-up
# make install PREFIX=  install it               make lint      formatters, clippy and mypy
# make demo [DATA=file] fit a disc and plot it   make header    regenerate include/cittert.h
# make python           the package, in .venv    make wheel     a wheel for other machines
#
# make sdist and make conda build those packages, and make shipping installs each kind and fits with it.
# make test-aarch64, test-clang and check-macos try other platforms.
# make test-released-manual runs the last release's manual and examples against this tree.
# make test-remote-gpu HOST=user@machine runs the suites on another machine's GPU; make gpu-pack only packs them.
# make test-casa checks the readers against files from CASA, which it installs.
# make test-statistics checks errors and significances against hundreds of simulations.
# make test-kinms compares the rotating disc with KinMS's.
# make test-large fits a Measurement Set of 1e8 samples, which it writes.
# make test-lowest tests with every dependency at its lower bound.
# make docs builds the manual as a site.
# make bench [ARGS=--help] times the library beside its peers; ARGS=--gpu does so on a GPU.
# FFTW=0 or FFTW=1 overrides the choice of FFT engine, which is FFTW when pkg-config finds it.

CARGO ?= cargo
PYTHON ?= python3
VENV ?= .venv
CARGO_TARGET_DIR ?= target
# Where the C library and its tests are built. Each other compiler or platform has a folder of its own.
BUILD := build
CONDA ?= $(shell command -v micromamba || command -v mamba || command -v conda)
SYSTEM := $(shell uname)
FFTW ?= $(shell pkg-config --exists fftw3 fftw3f 2>/dev/null && echo 1 || echo 0)

ifeq ($(FFTW),1)
ENGINE := fftw
FEATURES := --features fftw
FFTW_FOLDERS := $(patsubst -L%,%,$(shell pkg-config --libs-only-L fftw3 fftw3f 2>/dev/null))
ifneq ($(FFTW_FOLDERS),)
export LIBRARY_PATH := $(subst $() ,:,$(strip $(FFTW_FOLDERS) $(LIBRARY_PATH)))
endif
else
ENGINE := embedded
endif

RUST_SOURCES := Cargo.toml Cargo.lock build.rs $(shell find src kernels -type f)
BIN := $(VENV)/bin
ACTIVATE = VIRTUAL_ENV="$(abspath $(VENV))" PATH="$(abspath $(BIN)):$$PATH"
conda_create = $(if $(CONDA),"$(CONDA)",$(error this target needs micromamba, mamba or conda)) \
    create --yes --quiet --override-channels --channel conda-forge --prefix "$(abspath $1)"

.PHONY: all python demo test test-rust test-header test-prefix test-c test-python test-large test-statistics test-torch lint clean
.DELETE_ON_ERROR:
# cargo is parallel already, and two pips must not share an environment.
.NOTPARALLEL:

all: library

include bindings/c/library.mk

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.pip: | $(BIN)/python
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	touch $@

# Installs one of the dependency groups of pyproject.toml.
$(VENV)/.group-%: pyproject.toml $(VENV)/.pip
	$(BIN)/python -m pip install --quiet --no-compile --group $*
	touch $@

python: $(VENV)/.group-build
	$(ACTIVATE) PIP_QUIET=1 maturin develop --release $(FEATURES)

demo: python $(VENV)/.group-$(if $(DATA),files,demo)
ifdef DATA
	$(BIN)/cittert fit "$(DATA)" --output build/demo $(ARGS)
else
	$(BIN)/python examples/demo.py --output build/demo $(ARGS)
endif

include benches/bench.mk
include docs/site.mk
include packaging/conda.mk
include packaging/wheel.mk
include tests/casa/casa.mk
include tests/compatibility/compatibility.mk
include tests/kinms/kinms.mk
include tests/lowest/lowest.mk
include tests/platforms/platforms.mk
include tests/remote/remote.mk
include tests/shipping/shipping.mk

test: test-rust test-header test-c test-python test-torch

# With NVRTC, which needs no GPU, a test compiles every CUDA kernel.
FIND_NVRTC = for folder in "$(abspath $(VENV))"/lib/python*/site-packages/nvidia/cu13/lib; do \
    if [ -d "$$folder" ]; then export CITTERT_NVRTC_DIR="$$folder"; fi; done

# The Rust tests that need a GPU, NVRTC or FFTW's threads are reported as ignored where that is missing.
UNIT_TESTS = $(if $(shell /sbin/ldconfig -p 2>/dev/null | grep -m1 -o $(if $(FEATURES),libfftw3_omp,libc.so)),--include-ignored)
GPU_TESTS = $(if $(filter 1,$(CITTERT_REQUIRE_GPU))$(shell nvidia-smi --list-gpus 2>/dev/null | grep -m1 ^GPU),--include-ignored)

# Everything is built in the release profile, so that the library, the package and the tests share their work.
# The embedded engine is slow to compile, so beside FFTW it gets the integration tests alone.
test-rust: $(VENV)/.group-nvrtc
	$(FIND_NVRTC); $(CARGO) test --release --features capi $(FEATURES) --lib -- $(UNIT_TESTS)
	$(CARGO) test --release --features capi $(FEATURES) --doc
	$(CARGO) test --release --features capi $(FEATURES) --test '*' -- $(GPU_TESTS)
	CITTERT_SIMD=baseline $(CARGO) test --release --features capi $(FEATURES) --test suite -- --quiet --skip gpu
ifeq ($(ENGINE),fftw)
	$(CARGO) test --release --test '*' -- $(GPU_TESTS)
else
	@echo "SKIPPED the tests of the FFTW engine: FFTW is off or was not found"
endif

test-header: $(CBINDGEN)
	@$(GENERATE_HEADER) | diff -u include/cittert.h - || { echo "include/cittert.h is stale: run make header"; false; }

TEST_PREFIX := $(CURDIR)/$(BUILD)/prefix

test-prefix:
	$(MAKE) install DESTDIR= PREFIX="$(TEST_PREFIX)" LIBDIR="$(TEST_PREFIX)/lib" INCLUDEDIR="$(TEST_PREFIX)/include"

test-c: test-prefix
	$(MAKE) -C tests/c PREFIX="$(TEST_PREFIX)" OUT="$(CURDIR)/$(BUILD)/tests-c"

# A libgomp from before OpenMP 5, such as PyTorch 2.6 brings. Without it the test that needs it is skipped.
ifneq ($(and $(CONDA),$(filter Linux,$(SYSTEM))),)
OLD_LIBGOMP := build/old-libgomp/lib/libgomp.so

$(OLD_LIBGOMP):
	$(call conda_create,build/old-libgomp) --no-deps "libgomp<9"
endif

test-python: python test-c $(VENV)/.group-test $(OLD_LIBGOMP)
	$(ACTIVATE) CITTERT_OLD_LIBGOMP="$(abspath $(OLD_LIBGOMP))" python -m pytest

test-large: python $(VENV)/.group-test
	$(BIN)/python -m pytest -s tests/large

test-statistics: python $(VENV)/.group-test
	$(BIN)/python -m pytest -s tests/statistics

# PyPI's PyTorch brings gigabytes of CUDA libraries, and conda-forge's for the CPU does not.
TORCH_ENV := build/torch-env

$(TORCH_ENV)/bin/python:
	$(call conda_create,$(TORCH_ENV)) python=3.11 "pytorch=*=cpu_generic*" numpy scipy pytest

ifeq ($(CONDA),)
test-torch:
	@echo "SKIPPED the tests of cittert.torch, which need micromamba or conda to install PyTorch"
else
test-torch: python $(TORCH_ENV)/bin/python
	PYTHONPATH=bindings/python $(TORCH_ENV)/bin/python -m pytest -k "torch or gradients.md" \
		$(addprefix bindings/python/tests/test_,torch.py device_arrays.py docs.py package.py)
endif

lint: $(VENV)/.group-lint
	$(CARGO) fmt --all --check
	$(ACTIVATE) $(CARGO) clippy --workspace --all-targets -- -D warnings
	$(ACTIVATE) $(CARGO) clippy --workspace --all-targets --all-features -- -D warnings
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

clean:
	rm -rf .gpu build dist target bindings/python/cittert/*.so
