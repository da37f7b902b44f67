.PHONY: test-kinms
test-kinms: python $(VENV)/.group-test $(VENV)/.group-kinms
	$(BIN)/python -m pytest -s tests/kinms
