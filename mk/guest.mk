# The guest's agent: static, so that it runs in any image. sandbox/programs.c embeds it.

AGENT_SOURCES := $(wildcard sandbox/guest/*.c) sandbox/mux.c sandbox/wire.c \
                 $(addprefix base/,base.c buf.c deadline.c frame.c fs.c io.c span.c strlist.c)

build/guest/agent-objects/%.o: %.c
	$(call compile,-O2 $(HARDEN))

build/guest/agent: $(AGENT_SOURCES:%.c=build/guest/agent-objects/%.o)
	@echo "LD $@"
	@$(CC) -static -s -o $@ $^

$(foreach flavour,obj asan fuzz,build/$(flavour)/sandbox/programs.o): build/guest/agent build/guest/proxy
