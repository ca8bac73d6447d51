# The guest's proxy. It is static, so that it runs in any image.

PROXY_SOURCES := $(wildcard guest/proxy/*.c) sandbox/wire/egress.c \
                 $(patsubst %,base/%.c,base buf deadline frame fs io span strlist text thread)

# OpenSSL names these, which a static program cannot have. The proxy reaches none of them.
PROXY_ABSENT = dlopen getaddrinfo gethostbyname

build/guest/proxy: $(PROXY_SOURCES:%.c=build/obj/%.o)
	@mkdir -p $(@D)
	@echo "LD $@"
	@$(CC) -pthread -static-pie -s $(LINK_HARDEN) -Wl,--gc-sections,--undefined=abort \
	    $(PROXY_ABSENT:%=-Wl,--wrap=%) $(PROXY_ABSENT:%=-Wl,--defsym=__wrap_%=abort) \
	    -o $@ $^ $(shell pkg-config --static --libs openssl) -lz

build/fuzz/tests/fuzz/fuzz_proxy: $(patsubst %,build/fuzz/guest/proxy/%.o,dns request stream tls)
build/fuzz/tests/fuzz/fuzz_proxy: LDLIBS += build/fuzz/libglovebox.a -lz
