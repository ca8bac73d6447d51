# The stand-in for Firecracker, the tests under nested KVM, and the sandbox's benchmark.
# Neither program has sanitizers: one runs in the jail, and the other is timed.

objects_in = $(patsubst %.c,build/obj/%.o,$(wildcard $(1)/*.c))

build/standins/firecracker: $(call objects_in,tests/standins/firecracker) build/obj/libglovebox.a
build/bench/sandbox: $(call objects_in,tests/bench/sandbox) build/obj/libglovebox.a
build/bench/sandbox: WRAP = -Wl,--wrap=jail_start,--wrap=jail_connect,--wrap=vm_snapshot
build/standins/firecracker build/bench/sandbox:
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -pthread -pie $(LINK_HARDEN) $(WRAP) -o $@ $^ $(LDLIBS)

build/asan/tests/unit/sandbox/vmm/test_firecracker: | build/standins/firecracker
test-programs: build/bench/sandbox

# TESTS passes arguments to pytest: make test-kvm TESTS='-k firecracker'
.PHONY: test-kvm
test-kvm:
	@scripts/install-packages build run test extra
	@$(MAKE) test-image build/glovebox $(patsubst %.c,build/asan/%,$(wildcard tests/drivers/sandbox_*.c))
	@$(PYTHON) tests/kvm/host.py $(PYTHON) -m pytest -v tests/kvm/backends.py $(TESTS)
