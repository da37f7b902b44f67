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

ifeq ($(shell uname),Darwin)
SHARED := libcittert.dylib
SONAME := libcittert.$(ABI).dylib
SHARED_FILE := libcittert.$(VERSION).dylib
SHARED_FLAGS := -Wl,-install_name,@rpath/$(SONAME)
else
SHARED := libcittert.so
SONAME := $(SHARED).$(ABI)
SHARED_FILE := $(SHARED).$(VERSION)
# OpenMP's idle threads would crash if dlclose unloaded their code.
SHARED_FLAGS := -Wl,-soname,$(SONAME),-z,nodelete
endif

C_BUILD := build/c-$(ENGINE)
NATIVE_LIBS := $(abspath $(CARGO_TARGET_DIR))/release/cittert-$(ENGINE).libs

# A real file with real prerequisites, so that `sudo make install` after `make` does not need cargo.
$(C_BUILD)/$(SHARED): $(RUST_SOURCES) bindings/c/library.mk
	$(CARGO) rustc --release --lib --features capi $(FEATURES) --crate-type cdylib,staticlib -- \
	    -C link-arg=$(SHARED_FLAGS) --print native-static-libs="$(NATIVE_LIBS)"
	mkdir -p $(@D)
	cp "$(NATIVE_LIBS)" $(@D)/native.libs
	cp $(CARGO_TARGET_DIR)/release/libcittert.a $(CARGO_TARGET_DIR)/release/$(SHARED) $(@D)

.PHONY: library install header
library: $(C_BUILD)/$(SHARED)

fill_in = sed -e 's|@PREFIX@|$(prefix)|' -e 's|@LIBDIR@|$(libdir)|' -e 's|@INCLUDEDIR@|$(includedir)|' \
    -e 's|@VERSION@|$(VERSION)|' -e 's|@SONAME@|$(SONAME)|' -e 's|@SHARED_FILE@|$(SHARED_FILE)|' \
    -e "s|@PRIVATE_LIBS@|$(addprefix -L,$(FFTW_FOLDERS)) $$(cat $(C_BUILD)/native.libs)|" bindings/c/$1.in \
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
