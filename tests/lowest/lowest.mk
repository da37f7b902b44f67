# Tests the package with Python and every dependency at the lowest release that pyproject.toml allows.

LOWEST_ENV ?= build/lowest-env
# Every extra but CUDA's libraries, which only a GPU can test.
LOWEST_EXTRAS ?= $(filter-out cuda%,$(shell sed -n '/^.project.optional-dependencies/,/^$$/s/ = .*//p' pyproject.toml))
LOWEST_PYTHON = $(shell sed -n 's/^requires-python = ">=\(.*\)"/\1/p' pyproject.toml)
LOWEST_TESTS ?= $(addprefix bindings/python/tests/,test_conversion.py test_jax.py test_torch.py \
    $(addprefix fitting/test_,fit.py sample.py results.py) imaging/test_image.py free_profile/test_profile_reports.py \
    $(addprefix files/test_,fits_images.py written_images.py uvfits.py described_tables.py measurement_sets.py \
        npz_and_writing.py plot.py command_info.py))
UV = "$(LOWEST_ENV)/bin/uv"

.PHONY: lowest-env test-lowest

$(LOWEST_ENV)/bin/python:
	$(call conda_create,$(LOWEST_ENV)) python=$(LOWEST_PYTHON) uv pytest

# --upgrade resolves afresh, which also lowers what an earlier bound installed.
lowest-env: $(LOWEST_ENV)/bin/python
	$(UV) pip install --quiet --python "$<" --upgrade --resolution lowest-direct -r pyproject.toml \
	    $(addprefix --extra=,$(LOWEST_EXTRAS))

# The extension is abi3, so the one that `make python` builds runs there too.
test-lowest: python lowest-env
	PYTHONPATH=bindings/python "$(LOWEST_ENV)/bin/python" -m pytest $(LOWEST_TESTS)
