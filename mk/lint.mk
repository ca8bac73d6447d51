# Linters. The compiler, with warnings as errors, is the type checker.

PYTHON_LINTERS = ruff==0.17.8 mypy==2.5.0
PYTHON_SOURCE = guest scripts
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

lint-style: build/venv/bin/mypy
	@$(PYTHON) scripts/check-layout.py
	@clang-format --dry-run --Werror $(C_FILES)
	@shellcheck $(SHELL_FILES)
	@build/venv/bin/ruff check --quiet --no-cache $(PYTHON_SOURCE) tests
	@build/venv/bin/ruff format --quiet --no-cache --diff $(PYTHON_SOURCE) tests
	@build/venv/bin/mypy --strict --no-error-summary --cache-dir=build/mypy $(PYTHON_SOURCE)

format: build/venv/bin/mypy
	@clang-format -i $(C_FILES)
	@build/venv/bin/ruff format --quiet --no-cache $(PYTHON_SOURCE) tests

build/tidy/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@$(CC) $(LANGUAGE) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

# Debian 12 has no ruff.
build/venv/bin/mypy:
	$(PYTHON) -m venv build/venv
	build/venv/bin/pip install --quiet --disable-pip-version-check $(PYTHON_LINTERS)
