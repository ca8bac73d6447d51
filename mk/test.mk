# Tests, linters and fuzzers.

UNIT_TESTS := $(patsubst %.c,build/asan/%,$(wildcard tests/unit/test_*.c))
DRIVERS := $(patsubst %.c,build/asan/%,$(wildcard tests/drivers/*.c))
FUZZERS := $(patsubst %.c,build/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))

$(UNIT_TESTS) $(DRIVERS): %: %.o build/asan/libglovebox.a
	@echo "LD $@"
	@$(CC) -pthread $(SANITIZE) -o $@ $^ $(LDLIBS) -lcmocka

build/fuzz/%.o: CC = clang
build/fuzz/%.o: WARN =
build/fuzz/%.o: %.c
	$(call compile,-O1 $(SANITIZE) -fsanitize=fuzzer-no-link)

build/fuzz/libglovebox.a: $(LIBRARY:%.c=build/fuzz/%.o)

$(FUZZERS): %: %.o build/fuzz/libglovebox.a
	@echo "LD $@"
	@clang -pthread $(SANITIZE) -fsanitize=fuzzer -o $@ $^ $(LDLIBS)

.PHONY: test-programs
test-programs: build/glovebox build/asan/glovebox $(UNIT_TESTS) $(DRIVERS)
