# make docs builds the manual into build/site. The reference is read from the package's source, so it needs no Rust.

.PHONY: docs

docs: $(VENV)/.group-docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "Open build/site/index.html"
