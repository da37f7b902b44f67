# Tests the installed C library as a user's program would meet it: make -C tests/c PREFIX=/absolute/prefix
# `make test` at the top installs one and runs this. Each target below is a test that can be run alone.
# With a cross-compiler in CC and CXX, EMULATOR is the command that runs its programs.
# SANITIZER is a command to run the GPU's tests under.

ROOT := ../..
PREFIX ?= $(abspath $(ROOT)/build/prefix)
OUT ?= $(ROOT)/build/tests-c
NVCC ?= $(if $(EMULATOR),,$(shell command -v nvcc))
SYSTEM := $(shell uname)

export PKG_CONFIG_PATH := $(PREFIX)/lib/pkgconfig
WARNINGS := -pedantic -Wall -Wextra -Wshadow -Werror
# valgrind before 3.20 cannot read the DWARF 5 of clang.
DEBUG := -gdwarf-4
C99 = $(CC) -std=c99 -D_DEFAULT_SOURCE -O1 $(DEBUG) $(WARNINGS) -I"$(PREFIX)/include"
CXX11 = $(CXX) -std=c++11 $(DEBUG) $(WARNINGS) -I"$(PREFIX)/include"
# By path, so that a prefix which was copied to another machine can be tested there.
LINK = -L"$(PREFIX)/lib" -Wl,-rpath,"$(PREFIX)/lib" -lcittert -lm
SUPPORT := $(OUT)/check.o $(OUT)/reference.o
HEADERS := $(wildcard *.h $(ROOT)/include/*.h $(ROOT)/include/*.hpp)

PLAIN := surface accuracy shapes bad_input concurrency
UNDER_VALGRIND := wrong_calls observations compression likelihoods galario wrapper
TESTS := $(PLAIN) $(UNDER_VALGRIND) fuzz memory symbols static cmake docs gpu

.PHONY: all $(TESTS)
all: $(TESTS)
	@echo "The C tests passed, but for any marked SKIPPED: $(TESTS)"

$(OUT):
	@mkdir -p $@

$(OUT)/%.o: %.c $(HEADERS) | $(OUT)
	@$(C99) -c $< -o $@

ifeq ($(SYSTEM),Darwin)
# Apple's clang has no runtime of its own. The top Makefile passes down LIBOMP, the prefix of the library's.
OPENMP := -Xpreprocessor -fopenmp -isystem "$(LIBOMP)/include" -L"$(LIBOMP)/lib" -Wl,-rpath,"$(LIBOMP)/lib" -lomp
else
OPENMP := -fopenmp
endif
$(OUT)/concurrency: EXTRA := $(OPENMP) -pthread

.SECONDARY: $(SUPPORT)
$(OUT)/%: %.c $(SUPPORT)
	@$(C99) $^ -o $@ $(LINK) $(EXTRA)

$(OUT)/%: %.cpp $(SUPPORT)
	@$(CXX11) $^ -o $@ $(LINK)

$(OUT)/gpu: gpu.c $(SUPPORT)
	$(NVCC) -I"$(PREFIX)/include" $^ -o $@ -L"$(PREFIX)/lib" -Xlinker -rpath="$(PREFIX)/lib" -lcittert -lm

$(PLAIN): %: $(OUT)/%
	$(EMULATOR) $<

fuzz: $(OUT)/fuzz
ifneq ($(EMULATOR),)
	@echo "SKIPPED the rounds of $@ after the 1000th: under an emulator they take too long"
endif
	$(EMULATOR) $< $(if $(EMULATOR),1000 0 900)

memory: $(OUT)/memory
ifneq ($(EMULATOR)$(filter Darwin,$(SYSTEM)),)
	@echo "SKIPPED $@: neither qemu-user nor macOS enforces a cap on a program's address space"
else
	$<
endif

NO_VALGRIND := $(if $(EMULATOR),cannot run under an emulator,$(if $(shell command -v valgrind),,is not installed))

ifeq ($(NO_VALGRIND),)
$(UNDER_VALGRIND): %: $(OUT)/%
	OMP_WAIT_POLICY=passive valgrind --quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite \
	    --errors-for-leak-kinds=definite $<
else
$(UNDER_VALGRIND): %: $(OUT)/%
	@echo "SKIPPED the memory checks of $@: valgrind $(NO_VALGRIND)"
	$(EMULATOR) $<
endif

ifeq ($(SYSTEM),Darwin)
symbols:
	nm -gUj "$(PREFIX)/lib/libcittert.dylib" | sed 's/^_//' | LC_ALL=C sort | diff -u symbols.txt -
	otool -D "$(PREFIX)/lib/libcittert.dylib" | grep -qx '@rpath/libcittert\.0\.dylib'

static: $(SUPPORT)
	pkg-config --static --libs cittert | sed 's|-lcittert|"$(PREFIX)/lib/libcittert.a"|' | \
	    xargs $(C99) accuracy.c $^ -o $(OUT)/static
	! otool -L $(OUT)/static | grep libcittert
	$(OUT)/static
else
symbols:
	nm -D --defined-only --format=just-symbols "$(PREFIX)/lib/libcittert.so" | LC_ALL=C sort | diff -u symbols.txt -
	readelf -d "$(PREFIX)/lib/libcittert.so" | grep -q 'SONAME.*\[libcittert\.so\.0\]'

# With -nodefaultlibs, Libs.private has to be complete.
static: $(SUPPORT)
	pkg-config --static --libs cittert | sed 's/-lcittert/-l:libcittert.a/' | \
	    xargs $(C99) accuracy.c $^ -o $(OUT)/static -nodefaultlibs
	! readelf -d $(OUT)/static | grep libcittert
	$(EMULATOR) $(OUT)/static
endif

cmake:
ifneq ($(shell command -v cmake),)
	rm -rf $(OUT)/cmake
	cmake -S cmake -B $(OUT)/cmake -DCMAKE_PREFIX_PATH="$(PREFIX)" >/dev/null
	cmake --build $(OUT)/cmake >/dev/null
	$(EMULATOR) $(OUT)/cmake/shared
	$(EMULATOR) $(OUT)/cmake/static
else
	@echo "SKIPPED the CMake package: cmake is not installed"
endif

# Each C or C++ block of the page is a whole program.
docs: | $(OUT)
	@rm -rf $(OUT)/docs && mkdir $(OUT)/docs
	@awk '/^```/ { file = /^```c(pp)?$$/ ? "$(OUT)/docs/line" NR "." substr($$0, 4) : ""; next } file { print > file }' \
	    $(ROOT)/docs/c.md
	@for block in $(OUT)/docs/*.c; do $(C99) $$block -o $$block.out $(LINK) && $(EMULATOR) $$block.out || exit; done
	@for block in $(OUT)/docs/*.cpp; do $(CXX11) $$block -o $$block.out $(LINK) && $(EMULATOR) $$block.out || exit; done

gpu: $(OUT)/accuracy $(OUT)/shapes $(OUT)/observations $(OUT)/compression $(OUT)/likelihoods \
    $(if $(NVCC),$(OUT)/gpu)
	$(SANITIZER) $(EMULATOR) $(OUT)/accuracy cuda
	$(SANITIZER) $(EMULATOR) $(OUT)/shapes cuda
	$(SANITIZER) $(EMULATOR) $(OUT)/observations cuda
	$(SANITIZER) $(EMULATOR) $(OUT)/compression cuda
	$(SANITIZER) $(EMULATOR) $(OUT)/likelihoods cuda
ifneq ($(NVCC),)
	$(SANITIZER) $(OUT)/gpu
else
	@echo "SKIPPED the C tests of GPU arrays: nvcc is not installed"
	@test "$(CITTERT_REQUIRE_GPU)" != 1
endif
