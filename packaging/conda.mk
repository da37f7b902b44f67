# A conda package, in the channel dist/conda.

CONDA_TOOLS := $(CURDIR)/build/conda-tools

$(CONDA_TOOLS)/bin/rattler-build:
	$(call conda_create,$(CONDA_TOOLS)) "rattler-build>=0.60"

# The recipe reads the version from Cargo.toml, which rattler-build counts as experimental.
.PHONY: conda
conda: $(CONDA_TOOLS)/bin/rattler-build
	rm -rf dist/conda && mkdir -p dist/conda
	env -u LIBRARY_PATH $< build --experimental --recipe packaging/conda --channel conda-forge --output-dir dist/conda
