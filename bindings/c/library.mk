# Builds and installs the C library. The top Makefile includes this; none of it needs Python.

PREFIX ?= /usr/local
# Installed files name these folders, so they must be absolute.
absolute = $(if $(filter /%,$(firstword $1)),$1,$(if $(filter ~/%,$(firstword $1)),$(1:~/%=$(HOME)/%),$(CURDIR)/$1))
prefix = $(call absolute,$(PREFIX))
LIBDIR ?= $(prefix)/lib
INCLUDEDIR ?= $(prefix)/include
libdir = $(call absolute,$(LIBDIR))
includedir = $(call absolute,$(INCLUDEDIR))

VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
# No release breaks the ABI, so this does not follow the version.
ABI := 0

comma := ,
ifeq ($(SYSTEM),Darwin)
SHARED := libcittert.dylib
SONAME := libcittert.$(ABI).dylib
SHARED_FILE := libcittert.$(VERSION).dylib
SHARED_FLAGS := -Wl,-install_name,@rpath/$(SONAME),-current_version,$(VERSION),-headerpad_max_install_names
# Apple's clang has no OpenMP runtime of its own. This is the order in which build.rs looks for one.
export LIBOMP := $(or $(CITTERT_LIBOMP_PREFIX),$(wildcard $(shell brew --prefix libomp 2>/dev/null)),$(CONDA_PREFIX))
LIBOMP_RPATH := $(addprefix -Wl$(comma)-rpath$(comma),$(LIBOMP:%=%/lib))
else
SHARED := libcittert.so
SONAME := $(SHARED).$(ABI)
SHARED_FILE := $(SHARED).$(VERSION)
# OpenMP's idle threads would crash if dlclose unloaded their code.
SHARED_FLAGS := -Wl,-soname,$(SONAME),-z,nodelete
endif

C_BUILD := $(BUILD)/c-$(ENGINE)
# cargo reads CARGO_BUILD_TARGET too, and then builds for that platform in a folder of its name.
CARGO_OUTPUT := $(abspath $(CARGO_TARGET_DIR)/$(CARGO_BUILD_TARGET))/release
NATIVE_LIBS := $(CARGO_OUTPUT)/cittert-$(ENGINE).libs
LINK_COMMAND := $(CARGO_OUTPUT)/cittert-$(ENGINE).link
# rustc lists the libraries that the static one needs without their folders, and libomp's is often not a usual one.
FIND_LIBOMP = tr '"' '\n' < "$(LINK_COMMAND)" | grep ^/ | while read -r folder; do \
    if [ -e "$$folder/libomp$(suffix $(SHARED))" ]; then printf '%s ' "-L$$folder"; break; fi; done

# A real file with real prerequisites, so that `sudo make install` after `make` does not need cargo.
$(C_BUILD)/$(SHARED): $(RUST_SOURCES) $(addprefix bindings/c/,Cargo.toml lib.rs library.mk)
	$(CARGO) rustc --release --package cittert-c $(FEATURES) -- \
	    -C link-arg=$(SHARED_FLAGS) --print native-static-libs="$(NATIVE_LIBS)" --print link-args="$(LINK_COMMAND)"
	mkdir -p $(@D)
	{ $(FIND_LIBOMP); cat "$(NATIVE_LIBS)"; } > $(@D)/native.libs
	cp "$(CARGO_OUTPUT)/libcittert_c.a" $(@D)/libcittert.a
	cp "$(CARGO_OUTPUT)/libcittert_c$(suffix $(SHARED))" $@

.PHONY: library install header
library: $(C_BUILD)/$(SHARED)

fill_in = sed -e 's|@PREFIX@|$(prefix)|' -e 's|@LIBDIR@|$(libdir)|' -e 's|@INCLUDEDIR@|$(includedir)|' \
    -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(SONAME)|' -e 's|@SHARED_FILE@|$(SHARED_FILE)|' \
    -e "s|@PRIVATE_LIBS@|$(strip $(addprefix -L,$(FFTW_FOLDERS)) $(LIBOMP_RPATH)) $$(cat $(C_BUILD)/native.libs)|" bindings/c/$1.in \
    > "$(DESTDIR)$(libdir)/$2/$1" && chmod 644 "$(DESTDIR)$(libdir)/$2/$1"

install: library
	install -d "$(DESTDIR)$(includedir)" "$(DESTDIR)$(libdir)/pkgconfig" "$(DESTDIR)$(libdir)/cmake/cittert"
	install -m 644 include/cittert.h include/cittert.hpp "$(DESTDIR)$(includedir)"
	install -d "$(DESTDIR)$(includedir)/cittert-galario"
	install -m 644 include/galario/*.h "$(DESTDIR)$(includedir)/cittert-galario"
	install -m 644 $(C_BUILD)/libcittert.a "$(DESTDIR)$(libdir)"
	install -m 755 $(C_BUILD)/$(SHARED) "$(DESTDIR)$(libdir)/$(SHARED_FILE)"
	ln -sf $(SHARED_FILE) "$(DESTDIR)$(libdir)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(libdir)/$(SHARED)"
	@$(call fill_in,cittert.pc,pkgconfig)
	@$(call fill_in,cittert-galario.pc,pkgconfig)
	@$(call fill_in,cittertConfig.cmake,cmake/cittert)
	@$(call fill_in,cittertConfigVersion.cmake,cmake/cittert)

# Other versions lay the header out differently.
CBINDGEN ?= build/tools/bin/cbindgen
build/tools/bin/cbindgen:
	CARGO_PROFILE_DEV_DEBUG=false $(CARGO) install cbindgen --version 0.29.4 --locked --debug --quiet --root build/tools

GENERATE_HEADER = $(CBINDGEN) --quiet --config cbindgen.toml src/ffi/mod.rs

header: $(CBINDGEN)
	CITTERT_REGENERATE=1 $(CARGO) test --release --lib --features capi $(FEATURES) the_generated_codes
	$(GENERATE_HEADER) --output include/cittert.h
