# Tests, fuzzers and benchmarks.

UNIT_TESTS := $(patsubst %.c,build/asan/%,$(shell find tests/unit -name "test_*.c"))
DRIVERS := $(patsubst %.c,build/asan/%,$(wildcard tests/drivers/*.c))
FUZZERS := $(patsubst %.c,build/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))

$(UNIT_TESTS) $(DRIVERS): %: %.o build/asan/libglovebox.a
	@echo "LD $@"
	@$(CC) -pthread $(SANITIZE) -o $@ $^ $(LDLIBS) -lcmocka

build/fuzz/%.o: private CC = clang
build/fuzz/%.o: private WARN =
build/fuzz/%.o: %.c
	$(call compile,-O1 $(SANITIZE) -fsanitize=fuzzer-no-link)

build/fuzz/libglovebox.a: $(LIBRARY:%.c=build/fuzz/%.o)

$(FUZZERS): %: %.o build/fuzz/libglovebox.a
	@echo "LD $@"
	@clang -pthread $(SANITIZE) -fsanitize=fuzzer $(FAKES:%=-Wl,--wrap=%) -o $@ $^ $(LDLIBS)

$(FUZZERS): private FAKES = $(shell sed -n 's/^FAKE(\(.*\));/\1/p' $(@:build/fuzz/%=%.c))

.PHONY: test test-slow test-programs fuzz bench
test-programs: build/glovebox build/asan/glovebox $(UNIT_TESTS) $(DRIVERS) $(FUZZERS)

# TESTS passes arguments to pytest: make test TESTS='-k config'
PYTEST = $(PYTHON) -m pytest -q

test:
	@scripts/install-packages build run demo test
	@$(MAKE) test-image test-programs
	@$(if $(TESTS),,$(MAKE) test-races)
	@$(PYTEST) -n auto --maxprocesses=8 -m 'not slow' $(TESTS)

test-slow:
	@scripts/install-packages build run demo test extra
	@$(MAKE) test-image test-programs
	@$(PYTEST) -m slow $(TESTS)

FUZZ_SECONDS = 600

fuzz:
	@scripts/install-packages build test
	@$(MAKE) $(patsubst tests/fuzz/fuzz_%.c,fuzz-%,$(wildcard tests/fuzz/fuzz_*.c))

fuzz-%: build/fuzz/tests/fuzz/fuzz_%
	@mkdir -p build/fuzz/found/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=20 -verbosity=0 -print_final_stats=1 \
	    -artifact_prefix=build/fuzz/$*- build/fuzz/found/$* tests/fuzz/seeds/$*

bench:
	@scripts/install-packages build run demo test extra
	@$(MAKE) test-image test-programs
	@set -e; for bench in tests/bench/bench_*.py; do PYTHONPATH=tests $(PYTHON) $$bench; done
