# Runs the manual and the examples of the last release, under that release's own tests of them, against this tree.

RELEASE := 47b4daa
RELEASED := $(BUILD)/released
RELEASED_TESTS := $(RELEASED)/tree/bindings/python/tests

.PHONY: test-released-manual
test-released-manual: python $(VENV)/.group-test
	rm -rf $(RELEASED) && mkdir -p $(RELEASED)/tree
	ln -s "$(abspath ../shared)" $(RELEASED)/shared
	git archive $(RELEASE) README.md docs examples bindings/python/tests | tar -x -C $(RELEASED)/tree
	$(BIN)/python tests/compatibility/upgrade.py $(RELEASED)/tree
	$(ACTIVATE) python -m pytest $(RELEASED_TESTS)/test_docs.py::test_page $(RELEASED_TESTS)/examples \
	    --ignore $(RELEASED_TESTS)/examples/test_benchmark.py
