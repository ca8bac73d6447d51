# The guest's agent: static, so that it runs in any image. sandbox/vm/programs.c embeds it.

GUEST_BASE := $(addprefix base/,base.c buf.c deadline.c frame.c fs.c io.c span.c strlist.c)
AGENT_SOURCES := $(wildcard guest/agent/*.c) sandbox/wire/mux.c sandbox/wire/wire.c $(GUEST_BASE)

build/guest/agent-objects/%.o: %.c
	$(call compile,-O2 $(HARDEN))

build/guest/agent: $(AGENT_SOURCES:%.c=build/guest/agent-objects/%.o)
	@echo "LD $@"
	@$(CC) -static -s -o $@ $^

$(foreach flavour,obj asan fuzz,build/$(flavour)/sandbox/vm/programs.o): build/guest/agent build/guest/proxy

# Static programs that the sandbox's tests run in a guest or in a jail.
build/guest/tests/%: build/guest/agent-objects/tests/guest/%.o
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -static -s -o $@ $^

build/guest/tests/delegated: $(patsubst %.c,build/guest/agent-objects/%.o,sandbox/jail/cgroup.c $(GUEST_BASE))
build/asan/tests/drivers/sandbox_hostile.o: build/guest/agent build/guest/tests/saboteur \
                                            build/guest/tests/delegated
build/asan/tests/drivers/sandbox_jail.o: build/guest/tests/intruder
