# The core on other platforms and compilers. Each has build folders of its own, and stays out of `make test`.

.PHONY: test-core test-clang test-aarch64 check-macos

# What needs neither Python nor a GPU.
test-core:
	$(CARGO) test --release --features capi $(FEATURES) --no-fail-fast
	$(MAKE) test-c

apart = BUILD=build/$1 CARGO_TARGET_DIR="$(CARGO_TARGET_DIR)/$1" CITTERT_REQUIRE_OPENMP=1
# Stops with the name of the Debian package that has the program.
need = @command -v $1 >/dev/null || { echo "$@ needs $1, from Debian's $2" >&2; false; }

CLANG ?= clang

test-clang:
	$(call need,$(CLANG),clang and libomp-dev)
	$(MAKE) test-core $(call apart,clang) CC=$(CLANG) CXX=$(subst clang,clang++,$(CLANG))
	readelf -d build/clang/prefix/lib/libcittert.so | grep 'NEEDED.*libomp'

# A compiler with the standard libraries of the other platforms.
CROSS_RUST := $(CURDIR)/build/cross-rust

$(CROSS_RUST)/bin/cargo:
	$(call conda_create,$(CROSS_RUST)) rust=1.94 rust-std-aarch64-unknown-linux-gnu rust-std-aarch64-apple-darwin

ARM := aarch64-linux-gnu
# The Cortex-A72 has NEON and nothing later, so the tests also show that nothing later is assumed.
QEMU := qemu-aarch64 -cpu cortex-a72 -L /usr/$(ARM)
ON_ARM = PATH="$(CROSS_RUST)/bin:$$PATH" CARGO_BUILD_TARGET=aarch64-unknown-linux-gnu CITTERT_REQUIRE_OPENMP=1 \
    CC=$(ARM)-gcc CXX=$(ARM)-g++ CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$(ARM)-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(QEMU)" EMULATOR="$(QEMU)" OMP_WAIT_POLICY=passive

test-aarch64: $(CROSS_RUST)/bin/cargo
	$(call need,$(ARM)-g++,g++-$(ARM))
	$(call need,qemu-aarch64,qemu-user)
	$(ON_ARM) $(MAKE) test-core $(call apart,aarch64) CARGO=cargo FFTW=0
	$(ON_ARM) CARGO_TARGET_DIR="$(CARGO_TARGET_DIR)/aarch64" cargo test --release --features capi --lib \
	    the_vectors_of_arm_are_neons | grep ' 1 passed'

# Zig is here for its copy of macOS's C headers, which the thread shim includes.
MACOS_TOOLS := $(CURDIR)/build/macos-tools
MACOS_LIBOMP := $(CURDIR)/build/macos-libomp

$(MACOS_TOOLS)/bin/zig:
	$(call conda_create,$(MACOS_TOOLS)) zig=0.15

$(MACOS_LIBOMP)/lib/libomp.dylib:
	CONDA_SUBDIR=osx-arm64 $(call conda_create,$(MACOS_LIBOMP)) --no-deps llvm-openmp

check-macos: $(CROSS_RUST)/bin/cargo $(MACOS_TOOLS)/bin/zig $(MACOS_LIBOMP)/lib/libomp.dylib
	$(call need,$(CLANG),clang)
	PATH="$(CROSS_RUST)/bin:$$PATH" CITTERT_REQUIRE_OPENMP=1 CITTERT_LIBOMP_PREFIX="$(MACOS_LIBOMP)" \
	    CC_aarch64_apple_darwin=$(CLANG) SDKROOT="$(MACOS_TOOLS)" PYO3_NO_PYTHON=1 \
	    CFLAGS_aarch64_apple_darwin="-isystem $$(echo "$(MACOS_TOOLS)"/lib/zig/libc/include/any-*os-any)" \
	    cargo check --workspace --all-targets --target aarch64-apple-darwin --target-dir "$(CARGO_TARGET_DIR)/macos"
