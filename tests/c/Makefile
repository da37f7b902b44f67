# Tests the installed C library as a user's program would meet it: make -C tests/c PREFIX=/absolute/prefix
# `make test` at the top installs one and runs this. Each target below is a test that can be run alone.

ROOT := ../..
PREFIX ?= $(abspath $(ROOT)/build/prefix)
OUT ?= $(ROOT)/build/tests-c
NVCC ?= $(shell command -v nvcc)

export PKG_CONFIG_PATH := $(PREFIX)/lib/pkgconfig
WARNINGS := -pedantic -Wall -Wextra -Wshadow -Werror
C99 = $(CC) -std=c99 -D_DEFAULT_SOURCE -O1 -g $(WARNINGS) -I"$(PREFIX)/include"
CXX11 = $(CXX) -std=c++11 -g $(WARNINGS) -I"$(PREFIX)/include"
# By path, so that a prefix which was copied to another machine can be tested there.
LINK = -L"$(PREFIX)/lib" -Wl,-rpath,"$(PREFIX)/lib" -lcittert -lm
SUPPORT := $(OUT)/check.o $(OUT)/reference.o
HEADERS := $(wildcard *.h $(ROOT)/include/*.h $(ROOT)/include/*.hpp)

PLAIN := surface accuracy gradient shapes bad_input concurrency memory fuzz
UNDER_VALGRIND := wrong_calls observations compression likelihoods galario wrapper
TESTS := $(PLAIN) $(UNDER_VALGRIND) symbols static cmake docs gpu

.PHONY: all $(TESTS)
all: $(TESTS)
	@echo "The C tests passed: $(TESTS)"

$(OUT):
	@mkdir -p $@

$(OUT)/%.o: %.c $(HEADERS) | $(OUT)
	@$(C99) -c $< -o $@

$(OUT)/concurrency: EXTRA := -fopenmp -pthread

.SECONDARY: $(SUPPORT)
$(OUT)/%: %.c $(SUPPORT)
	@$(C99) $^ -o $@ $(LINK) $(EXTRA)

$(OUT)/%: %.cpp $(SUPPORT)
	@$(CXX11) $^ -o $@ $(LINK)

$(OUT)/gpu: gpu.c $(SUPPORT)
	$(NVCC) -I"$(PREFIX)/include" $^ -o $@ -L"$(PREFIX)/lib" -Xlinker -rpath="$(PREFIX)/lib" -lcittert -lm

$(PLAIN): %: $(OUT)/%
	$<

ifneq ($(shell command -v valgrind),)
$(UNDER_VALGRIND): %: $(OUT)/%
	OMP_WAIT_POLICY=passive valgrind --quiet --error-exitcode=1 --leak-check=full --show-leak-kinds=definite \
	    --errors-for-leak-kinds=definite $<
else
$(UNDER_VALGRIND): %: $(OUT)/%
	@echo "SKIPPED the memory checks of $@: valgrind is not installed"
	$<
endif

symbols:
	nm -D --defined-only --format=just-symbols "$(PREFIX)/lib/libcittert.so" | LC_ALL=C sort | diff -u symbols.txt -
	readelf -d "$(PREFIX)/lib/libcittert.so" | grep -q 'SONAME.*\[libcittert\.so\.0\]'

# With -nodefaultlibs, Libs.private has to be complete.
static: $(SUPPORT)
	pkg-config --static --libs cittert | sed 's/-lcittert/-l:libcittert.a/' | \
	    xargs $(C99) accuracy.c $^ -o $(OUT)/static -nodefaultlibs
	! readelf -d $(OUT)/static | grep libcittert
	$(OUT)/static

cmake:
ifneq ($(shell command -v cmake),)
	rm -rf $(OUT)/cmake
	cmake -S cmake -B $(OUT)/cmake -DCMAKE_PREFIX_PATH="$(PREFIX)" >/dev/null
	cmake --build $(OUT)/cmake >/dev/null
	$(OUT)/cmake/shared
	$(OUT)/cmake/static
else
	@echo "SKIPPED the CMake package: cmake is not installed"
endif

# Each C or C++ block of the page is a whole program.
docs: | $(OUT)
	@rm -rf $(OUT)/docs && mkdir $(OUT)/docs
	@awk '/^```/ { file = /^```c(pp)?$$/ ? "$(OUT)/docs/line" NR "." substr($$0, 4) : ""; next } file { print > file }' \
	    $(ROOT)/docs/c.md
	@for block in $(OUT)/docs/*.c; do $(C99) $$block -o $$block.out $(LINK) && $$block.out || exit; done
	@for block in $(OUT)/docs/*.cpp; do $(CXX11) $$block -o $$block.out $(LINK) && $$block.out || exit; done

gpu: $(OUT)/accuracy $(OUT)/gradient $(OUT)/shapes $(OUT)/observations $(OUT)/compression $(OUT)/likelihoods \
    $(if $(NVCC),$(OUT)/gpu)
	$(OUT)/accuracy cuda
	$(OUT)/gradient cuda
	$(OUT)/shapes cuda
	$(OUT)/observations cuda
	$(OUT)/compression cuda
	$(OUT)/likelihoods cuda
ifneq ($(NVCC),)
	$(OUT)/gpu
else
	@echo "SKIPPED the C tests of GPU arrays: nvcc is not installed"
	@test "$(CITTERT_REQUIRE_GPU)" != 1
endif
