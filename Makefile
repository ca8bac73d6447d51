# `make` builds build/glovebox. docs/developers/development.md describes the other targets.
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
MAKEFLAGS += --no-builtin-rules --no-print-directory
ifeq ($(MAKELEVEL),0)
MAKEFLAGS += --jobs=$(shell nproc)
endif

# Debian's own, which has the python3-* packages.
PYTHON = /usr/bin/python3

LIBRARIES = libcurl jansson openssl libjwt sqlite3 libpq yaml-0.1 libcmark-gfm expat libseccomp
LIBRARY_CFLAGS := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES) 2>/dev/null))
LDLIBS := $(shell pkg-config --libs $(LIBRARIES) 2>/dev/null) -lm

# Debian 13 has no h2o, so there mk/h2o.mk fetches Debian 12's.
H2O_LIBS := $(shell pkg-config --libs libh2o-evloop 2>/dev/null)
ifeq ($(H2O_LIBS),)
PRIVATE_H2O = build/h2o
H2O_LIBS = -L$(PRIVATE_H2O)/lib -Wl,--as-needed -lh2o-evloop
LIBRARY_CFLAGS += -isystem $(PRIVATE_H2O)/include
endif
LDLIBS += $(H2O_LIBS)

# Another compiler's new warnings must not keep anyone from building.
WERROR := $(if $(filter 12,$(shell $(CC) -dumpversion)),-Werror)
WARN = -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wformat=2 -Wvla \
       -Wstrict-prototypes -Wmissing-prototypes -Wimplicit-fallthrough \
       -Wcast-qual -Wwrite-strings -Wnull-dereference $(WERROR)
HARDEN = -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -fstack-protector-strong \
         -fstack-clash-protection -fcf-protection=full -ftrivial-auto-var-init=zero \
         -fno-strict-aliasing -fno-strict-overflow -fno-delete-null-pointer-checks -fPIE
SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LANGUAGE = -std=c17 -D_GNU_SOURCE -I. $(LIBRARY_CFLAGS)
COMPILE = $(CC) $(LANGUAGE) $(WARN) -g -pthread -ffile-prefix-map=$(CURDIR)=. -MMD -MP
LINK_HARDEN = -Wl,-z,relro,-z,now,-z,noexecstack,--as-needed

# Where the program looks for private libraries: once it is installed, and in build/.
RUN_PATH = -Wl,-rpath,'$$ORIGIN/../lib/glovebox$(if $(PRIVATE_H2O),:$$ORIGIN/h2o/lib)'

# Each file with a COMMAND() is linked whole; everything else comes from a library.
SOURCES := $(sort $(shell find base sandbox llm webhooks app -name "*.c"))
PROGRAM := app/cli/main.c $(filter app/cli/cmd_%.c,$(SOURCES))
LIBRARY := $(filter-out $(PROGRAM),$(SOURCES))

.PHONY: all clean
all: build/glovebox

clean:
	rm -rf build

# The compiler does not list the files that EMBED() names, so add them.
define compile
	@mkdir -p $(@D)
	@echo "CC $@"
	@$(COMPILE) $(1) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<
	@sed -n 's|^EMBED(.*, "\(.*\)")$$|$@: \1\n\1:|p' $< >>$(@:.o=.d)
endef

build/obj/%.o: %.c
	$(call compile,-O2 $(HARDEN))

build/asan/%.o: %.c
	$(call compile,-O1 $(SANITIZE))

build/obj/libglovebox.a: $(LIBRARY:%.c=build/obj/%.o)
build/asan/libglovebox.a: $(LIBRARY:%.c=build/asan/%.o)
build/%.a:
	@rm -f $@
	@$(AR) rcsT $@ $^

build/glovebox: $(PROGRAM:%.c=build/obj/%.o) build/obj/libglovebox.a
	@echo "LD $@"
	@$(CC) -pthread -pie $(LINK_HARDEN) $(RUN_PATH) $(LDFLAGS) -o $@ $^ $(LDLIBS)

build/asan/glovebox: $(PROGRAM:%.c=build/asan/%.o) build/asan/libglovebox.a
	@echo "LD $@"
	@$(CC) -pthread $(SANITIZE) -o $@ $^ $(LDLIBS)

include $(wildcard mk/*.mk)
-include $(shell find build/obj build/*san build/fuzz build/guest build/tidy -name '*.d' 2>/dev/null)
