# A wheel and an sdist, in dist. The wheel has the embedded FFT engine, whatever FFTW says, so it is not GPL.

WHEEL_TOOLS := $(CURDIR)/build/wheel-tools
WHEEL_PACKAGES := python=3.11 "maturin>=1.9,<2"
# maturin patches the extension in place, so no other build may share the folder.
WHEEL_TARGET_DIR := $(abspath $(CARGO_TARGET_DIR))/wheel

ifeq ($(SYSTEM),Darwin)
# Homebrew's libomp needs the very release of macOS that it was poured on, and conda-forge's does not.
WHEEL_PACKAGES += llvm-openmp
WHEEL_VARIABLES := CITTERT_LIBOMP_PREFIX="$(WHEEL_TOOLS)" MACOSX_DEPLOYMENT_TARGET=11.0 \
    RUSTFLAGS="-C link-arg=-Wl,-headerpad_max_install_names"
else
MACHINE := $(shell uname -m)
CONDA_PLATFORM := linux-$(MACHINE:x86_64=64)
# The sysroot sets the oldest glibc that the wheel serves. The compiler's libgomp travels in the wheel.
WHEEL_PACKAGES += patchelf=0.17 auditwheel gcc_impl_$(CONDA_PLATFORM)=14 sysroot_$(CONDA_PLATFORM)=2.17 libgomp=14
WHEEL_CC := $(WHEEL_TOOLS)/bin/$(MACHINE)-conda-linux-gnu-gcc
WHEEL_VARIABLES := CC="$(WHEEL_CC)" CARGO_TARGET_$(shell echo $(MACHINE) | tr a-z A-Z)_UNKNOWN_LINUX_GNU_LINKER="$(WHEEL_CC)"
WHEEL_FLAGS := --compatibility manylinux_2_17
endif

$(WHEEL_TOOLS)/bin/maturin:
	$(call conda_create,$(WHEEL_TOOLS)) $(WHEEL_PACKAGES)

.PHONY: wheel
wheel: $(WHEEL_TOOLS)/bin/maturin
	rm -f dist/cittert-*.whl
	$(CARGO) clean --quiet --release --package cittert-python --target-dir "$(WHEEL_TARGET_DIR)"
	env -u LIBRARY_PATH PATH="$(WHEEL_TOOLS)/bin:$$PATH" CITTERT_REQUIRE_OPENMP=1 $(WHEEL_VARIABLES) \
	    maturin build --release --locked --auditwheel repair $(WHEEL_FLAGS) --out dist --target-dir "$(WHEEL_TARGET_DIR)"

.PHONY: sdist
sdist: $(WHEEL_TOOLS)/bin/maturin
	rm -f dist/cittert-*.tar.gz
	$< sdist --out dist
