# Linters. The compiler, with warnings as errors, is the type checker.

RUFF_VERSION = 0.17.8
LINT_FOLDERS = app base guest llm sandbox tests webhooks
C_FILES = $(shell find $(LINT_FOLDERS) -name '*.[ch]')
SHELL_FILES = $(shell grep -rlE '^\#!(/usr/bin/env ba|/bin/)sh$$' .ci scripts guest sandbox packaging \
                      --exclude='*.[ch]' --exclude='*.txt' 2>/dev/null; find tests -name '*.sh')
TIDY_STAMPS := $(patsubst %.c,build/tidy/%.ok,$(filter %.c,$(C_FILES)))

.PHONY: lint lint-all lint-style format
lint:
	@scripts/install-packages build demo test lint
	@$(MAKE) lint-all

lint-all: lint-style $(TIDY_STAMPS)

lint-style: build/venv/bin/ruff
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck $(SHELL_FILES)
	@build/venv/bin/ruff check --quiet --no-cache guest tests
	@build/venv/bin/ruff format --quiet --no-cache --diff guest tests

format: build/venv/bin/ruff
	@clang-format -i $(C_FILES)
	@build/venv/bin/ruff format --quiet --no-cache guest tests

build/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

# Debian 12 has no ruff.
build/venv/bin/ruff:
	$(PYTHON) -m venv build/venv
	build/venv/bin/pip install --quiet --disable-pip-version-check ruff==$(RUFF_VERSION)
