# The suites on another machine's GPU. That machine needs Linux with this one's architecture and no older a glibc,
# CUDA, a C compiler, make, and Python with NumPy, SciPy, pytest and pytest-xdist. It needs no Rust and no network.

GPU_PACK ?= .gpu
# Wheels to take along, for the Python there. Their own dependencies are not added.
GPU_PYTHON ?= 3.12
GPU_WHEELS ?= astropy astropy-iers-data corner emcee finufft pyerfa tqdm

REMOTE := $(BUILD)/remote
REMOTE_TREE := $(REMOTE)/tree
REMOTE_WHEELS := $(REMOTE)/wheels-$(firstword $(shell echo $(GPU_PYTHON) $(GPU_WHEELS) | cksum))
FFTW_LIBDIR = $(shell pkg-config --variable libdir fftw3)
MANYLINUX := $(foreach glibc,2014 _2_17 _2_27 _2_28,--platform manylinux$(glibc)_$(shell uname -m))

$(REMOTE_WHEELS): | $(VENV)/.pip
	$(BIN)/python -m pip download --quiet --no-deps --only-binary=:all: --python-version $(GPU_PYTHON) $(MANYLINUX) \
	    --dest $@ $(GPU_WHEELS)

.PHONY: gpu-pack test-remote-gpu
gpu-pack: test-prefix $(VENV)/.group-build $(REMOTE_WHEELS)
	rm -rf $(REMOTE_TREE)
	mkdir -p $(addprefix $(REMOTE_TREE)/build/,rust lib wheels) "$(GPU_PACK)"
	git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -x -C $(REMOTE_TREE)
	tar -c -C "$(TEST_PREFIX)/.." --exclude '*.a' prefix | tar -x -C $(REMOTE_TREE)/build
	$(CARGO) test --release --features capi $(FEATURES) --no-run --message-format json-render-diagnostics > $(REMOTE)/tests.json
	sed -n 's/.*"executable":"\([^"]*\)".*/\1/p' $(REMOTE)/tests.json | while read -r test; do \
	    strip -o $(REMOTE_TREE)/build/rust/$$(basename "$${test%-*}") "$$test" || exit; done
	$(ACTIVATE) maturin build --quiet --release --strip --auditwheel skip $(FEATURES) --out $(REMOTE_TREE)/build/wheels
	cp $(REMOTE_WHEELS)/*.whl $(REMOTE_TREE)/build/wheels
ifeq ($(ENGINE),fftw)
	cp -L $(foreach name,fftw3 fftw3f fftw3_omp fftw3f_omp,$(wildcard $(FFTW_LIBDIR)/lib$(name).so.3)) $(REMOTE_TREE)/build/lib
endif
	tar -czf "$(GPU_PACK)/suites.tar.gz" -C $(REMOTE_TREE) .
	cp tests/remote/run "$(GPU_PACK)"

test-remote-gpu: gpu-pack
	rsync --archive "$(GPU_PACK)/" "$(or $(HOST),$(error name the machine, as in make $@ HOST=user@machine)):cittert-gpu/"
	ssh "$(HOST)" $(REMOTE_ENV) cittert-gpu/run $(SUITES)
