# The planner: static, so that it runs in any image. app/review/plan/planner.c embeds it.

PLANNER_SOURCES := $(filter-out guest/plan/main.c,$(shell find guest/plan -name '*.c'))
PLANNER_BASE := $(patsubst %,base/%.c,base buf deadline document fs glob io json path process span \
                                      strlist text)
PLANNER_TOML = build/obj/guest/plan/files/toml.o

# The one file of C++. Every flavour links this object, since it is slow to compile.
$(PLANNER_TOML): guest/plan/files/toml.cc guest/plan/files/toml.h
	@mkdir -p $(@D)
	@echo "CXX $@"
	@$(CXX) -std=c++17 -I. -Wall -Wextra $(WERROR) -O1 -fno-exceptions $(HARDEN) -c -o $@ $<

build/guest/plan: $(patsubst %.c,build/obj/%.o,guest/plan/main.c $(PLANNER_SOURCES) $(PLANNER_BASE)) \
                  $(PLANNER_TOML)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CXX) -pthread -static-pie -s $(LINK_HARDEN) -Wl,--gc-sections -o $@ $^ -ljansson -lyaml

$(foreach flavour,obj asan fuzz,build/$(flavour)/app/review/plan/planner.o): build/guest/plan

# Tests and fuzzers link it as a library, and so need no VM.
build/asan/libplanner.a: $(PLANNER_SOURCES:%.c=build/asan/%.o) $(PLANNER_TOML)
build/fuzz/libplanner.a: $(PLANNER_SOURCES:%.c=build/fuzz/%.o) $(PLANNER_TOML)

PLANNER_TESTS := $(patsubst %.c,build/asan/%,$(wildcard tests/unit/guest/plan/test_*.c))
$(PLANNER_TESTS): build/asan/libplanner.a
$(PLANNER_TESTS): private LDLIBS += build/asan/libglovebox.a -lstdc++ -ljansson -lyaml
build/fuzz/tests/fuzz/fuzz_planner: build/fuzz/libplanner.a
build/fuzz/tests/fuzz/fuzz_planner: private LDLIBS += build/fuzz/libglovebox.a -lstdc++ -ljansson -lyaml
