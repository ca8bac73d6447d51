# The test that looks out from a confined process. It has no sanitizers, which need more rights.

build/confined/intruder: build/obj/tests/confined/intruder.o build/obj/libglovebox.a
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -pthread -pie $(LINK_HARDEN) -o $@ $^ $(LDLIBS)

test-programs: build/confined/intruder
