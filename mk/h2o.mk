# A private copy of h2o, on a system that has none.

ifdef PRIVATE_H2O
# DEBIAN_MIRROR names another mirror than mmdebstrap's own.
$(PRIVATE_H2O)/copyright:
	scripts/fetch-h2o $(PRIVATE_H2O) $(DEBIAN_MIRROR)

$(foreach flavour,obj asan fuzz,build/$(flavour)/webhooks/receiver.o) \
build/tidy/webhooks/receiver.ok: $(PRIVATE_H2O)/copyright

# The tests' programs never leave the checkout, so they may name it.
build/asan/% build/tsan/% build/fuzz/% build/confined/% build/bench/% build/standins/%: \
    export LD_RUN_PATH = $(CURDIR)/$(PRIVATE_H2O)/lib
endif
