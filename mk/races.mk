# The threaded tests, under ThreadSanitizer. Only the code that their threads share is compiled
# for it, and the rest comes from the ordinary build.

THREADED := $(wildcard base/*.c sandbox/vm/*.c sandbox/disk/*.c sandbox/wire/*.c llm/*.c \
                       app/broker/*.c app/store/*/*.c app/review/gateway/*.c)
THREADED_UNITS = base/test_base base/test_rpc sandbox/vm/test_calls sandbox/vm/test_capacity \
                 sandbox/disk/test_disk app/broker/test_broker app/store/work/test_jobs
THREADED_DRIVERS = gateway llm store
THREADED_PROGRAMS = $(THREADED_UNITS:%=build/tsan/tests/unit/%) \
                    $(THREADED_DRIVERS:%=build/tsan/tests/drivers/%)
THREADED_TESTS = $(THREADED_UNITS:%='tests/test_programs.py::test_unit[%]') \
    'tests/e2e/test_store.py::test_store[sqlite]' \
    tests/e2e/test_llm.py::test_the_others_start_when_the_first_reply_begins \
    $(addprefix tests/e2e/test_gateway_registries.py::, \
        test_the_end_of_setup_cuts_off_a_download_and_caches_none_of_it \
        test_unfinished_downloads_together_take_at_most_half_the_cache)

build/tsan/%.o: %.c
	$(call compile,-O1 -fsanitize=thread)

build/tsan/libglovebox.a: $(THREADED:%.c=build/tsan/%.o) build/tsan/tests/unit/races.o

# The first archive is linked whole, so that none of its files is taken from the second.
$(THREADED_PROGRAMS): %: %.o build/tsan/libglovebox.a build/obj/libglovebox.a
	@echo "LD $@"
	@$(CC) -pthread -fsanitize=thread -o $@ $< -Wl,--whole-archive build/tsan/libglovebox.a \
	    -Wl,--no-whole-archive build/obj/libglovebox.a $(LDLIBS) -lcmocka

test-programs: $(THREADED_PROGRAMS)

# Its runtime cannot start where addresses are as random as recent kernels make them.
.PHONY: test-races
test-races: $(THREADED_PROGRAMS)
	@TEST_SANITIZER=tsan setarch --addr-no-randomize $(PYTEST) -n auto --maxprocesses=8 $(THREADED_TESTS)
