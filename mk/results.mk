# The guest's reader of test results. It is static, so that it runs in any image.

RESULTS_PARSERS := $(wildcard guest/results/*/*.c) guest/results/echo.c
RESULTS_SOURCES := $(sort $(wildcard guest/results/*.c) $(RESULTS_PARSERS)) \
                   $(patsubst %,base/%.c,base buf deadline fs io span strlist text)

# It tries many prefixes on every line, often under emulation. Inlined, they cost little.
build/guest/results-objects/%.o: %.c
	$(call compile,-O2 -flto $(HARDEN))

build/guest/results: $(RESULTS_SOURCES:%.c=build/guest/results-objects/%.o)
	@echo "LD $@"
	@$(CC) -O2 -flto=auto -static -s -o $@ $^ -lexpat

$(foreach flavour,obj asan fuzz,build/$(flavour)/sandbox/vm/programs.o): build/guest/results

RESULTS_TESTS := $(patsubst %.c,build/asan/%,$(wildcard tests/unit/guest/results/test_*.c))
$(RESULTS_TESTS): $(RESULTS_PARSERS:%.c=build/asan/%.o)
$(RESULTS_TESTS): LDLIBS += build/asan/libglovebox.a -lexpat

build/fuzz/tests/fuzz/fuzz_test_reports: $(RESULTS_PARSERS:%.c=build/fuzz/%.o)
build/fuzz/tests/fuzz/fuzz_test_reports: LDLIBS += build/fuzz/libglovebox.a -lexpat
