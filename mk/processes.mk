# Each process has its own archive, which must link with only the libraries listed here.
# So review code that calls the App's signer or opens the database does not link.
# The program is one file, so that it can start any of them by executing itself.

web_USES = app/settings app/protocol app/confine webhooks base
web_LINKS = libcurl jansson openssl libseccomp
web_LDLIBS = $(H2O_LIBS)

broker_USES = app/settings app/protocol app/store/db app/store/inbox base
broker_LINKS = libcurl jansson openssl sqlite3 libpq

signer_USES = app/settings app/protocol app/confine app/github/app base
signer_LINKS = libcurl jansson openssl libjwt libseccomp

worker_USES = app/settings app/protocol app/store app/github app/render webhooks sandbox base
worker_LINKS = libcurl jansson openssl sqlite3 libpq libjwt libcmark-gfm libseccomp libarchive

review_USES = app/settings app/protocol app/confine app/github/api llm sandbox base
review_LINKS = libcurl jansson openssl yaml-0.1 libseccomp libarchive

PROCESSES = web broker signer worker review

objects_under = $(patsubst %.c,build/obj/%.o,$(filter $(addsuffix /%,$(1)),$(LIBRARY)))

define process_rules
build/obj/lib$(1).a: $(call objects_under,app/$(1))
build/obj/lib$(1)-uses.a: $(call objects_under,$($(1)_USES))
endef
$(foreach process,$(PROCESSES),$(eval $(call process_rules,$(process))))

# The result has no entry point and never runs. It only shows that nothing else is needed.
build/obj/%.linked: build/obj/lib%.a build/obj/lib%-uses.a
	@echo "LD $@"
	@$(CC) -pthread -pie -nostartfiles -Wl,--entry=0 -o $@ \
	    -Wl,--whole-archive $< -Wl,--no-whole-archive $(filter-out $<,$^) \
	    $(shell pkg-config --libs $($*_LINKS)) $($*_LDLIBS) -lm

build/glovebox: | $(PROCESSES:%=build/obj/%.linked)
