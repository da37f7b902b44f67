# CASA takes 2 GB and brings its own libraries, so it gets an environment of its own and stays out of `make test`.
CASA_ENV ?= build/casa-env

$(CASA_ENV)/bin/python:
	$(PYTHON) -m venv $(CASA_ENV)

$(CASA_ENV)/.group-casa: pyproject.toml | $(CASA_ENV)/bin/python
	$(CASA_ENV)/bin/python -m pip install --quiet "pip>=25.1"
	$(CASA_ENV)/bin/python -m pip install --quiet --no-compile --group casa
	touch $@

.PHONY: test-casa
test-casa: python $(VENV)/.group-test $(CASA_ENV)/.group-casa
	CITTERT_CASA_ENV="$(abspath $(CASA_ENV))" $(BIN)/python -m pytest tests/casa
