# Installing, and the Debian package.

PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
DOCDIR = $(PREFIX)/share/doc/glovebox
MANDIR = $(PREFIX)/share/man/man1
UNITDIR = $(PREFIX)/lib/systemd/system
VERSION = $(shell sed -n 's/.*define GLOVEBOX_VERSION "\(.*\)"/\1/p' app/cli/command.h)

# Installs packaging/$(1) in the folder $(2), with its placeholders filled in.
define install_template
	sed 's|@BINDIR@|$(BINDIR)|; s|@DOCDIR@|$(DOCDIR)|; s|@VERSION@|$(VERSION)|' packaging/$(1) \
	    | install -D -m 0644 /dev/stdin "$(DESTDIR)$(2)/$(1)"
endef

.PHONY: install deb
install: build/glovebox
	install -D -m 0755 -t "$(DESTDIR)$(BINDIR)" build/glovebox
	install -D -m 0644 -t "$(DESTDIR)$(DOCDIR)" LICENSE README.md CHANGELOG.md
	for page in docs/*/*.md; do install -D -m 0644 $$page "$(DESTDIR)$(DOCDIR)/$$page"; done
	install -D -m 0644 -t "$(DESTDIR)$(PREFIX)/share/glovebox" packaging/glovebox.env
ifdef PRIVATE_H2O
	install -D -m 0644 -t "$(DESTDIR)$(PREFIX)/lib/glovebox" $(PRIVATE_H2O)/lib/libh2o-evloop.so.0.13
	install -m 0644 $(PRIVATE_H2O)/copyright "$(DESTDIR)$(DOCDIR)/copyright.libh2o-evloop"
endif
	$(call install_template,glovebox.apparmor,$(PREFIX)/share/glovebox)
	$(call install_template,glovebox.1,$(MANDIR))
	$(call install_template,glovebox.service,$(UNITDIR))

# A private h2o is fetched again, since the build's copy may lack a security update.
deb:
	@scripts/install-packages build package
	@rm -rf build/deb build/glovebox_*.deb
	@$(MAKE) --silent install DESTDIR=build/deb PREFIX=/usr UNITDIR=/lib/systemd/system
	@[ ! -e build/deb/usr/lib/glovebox ] || { scripts/fetch-h2o build/h2o-latest $(DEBIAN_MIRROR) && \
	    install -m 0644 build/h2o-latest/lib/libh2o-evloop.so.0.13 build/deb/usr/lib/glovebox; }
	@packaging/build-deb build/deb $(VERSION) build
