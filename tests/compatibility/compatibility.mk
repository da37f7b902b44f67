# Programs and files of cittert 0.1.0, against this library. cargo finds main.rs, and pytest test_python.py.
# The folder c holds that release's headers and two of its tests, and public_names.txt its names. Never change them.

RELEASED_C := tests/compatibility/c
RELEASED_OUT := $(BUILD)/compatibility
RELEASED_LINK = -L"$(TEST_PREFIX)/lib" -Wl,-rpath,"$(TEST_PREFIX)/lib" -lcittert -lm

.PHONY: test-released-c test-released
test-released-c: test-prefix
	mkdir -p $(RELEASED_OUT)
	$(CC) -O1 -I$(RELEASED_C) $(wildcard $(RELEASED_C)/*.c) -o $(RELEASED_OUT)/accuracy $(RELEASED_LINK)
	$(CC) -I$(RELEASED_C) -c $(RELEASED_C)/check.c -o $(RELEASED_OUT)/check.o
	$(CXX) -std=c++11 -I$(RELEASED_C) $(RELEASED_C)/wrapper.cpp $(RELEASED_OUT)/check.o -o $(RELEASED_OUT)/wrapper \
	    $(RELEASED_LINK)
	$(EMULATOR) $(RELEASED_OUT)/accuracy
	$(EMULATOR) $(RELEASED_OUT)/wrapper

test-released: test-released-c python $(VENV)/.group-test
	$(CARGO) test --release --features capi $(FEATURES) --test compatibility
	$(BIN)/python -m pytest tests/compatibility
