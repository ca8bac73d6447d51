# The tests that look out from a confined process. They have no sanitizers, which need more rights.

INTRUDERS = build/confined/intruder build/confined/review_intruder

$(INTRUDERS): build/confined/%: build/obj/tests/confined/%.o build/obj/libglovebox.a
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -pthread -pie $(LINK_HARDEN) -o $@ $^ $(LDLIBS)

test-programs: $(INTRUDERS)
