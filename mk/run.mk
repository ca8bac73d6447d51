# Trying the program from a fresh machine.

ENV_FILE = glovebox.env

.PHONY: demo run
demo:
	@scripts/install-packages build run demo
	@$(MAKE) test-image all
	@PYTHONPATH=tests $(PYTHON) -m demo

# With no settings at all, it first creates the GitHub App.
run:
	@scripts/install-packages build run
	@$(MAKE) image
	@if [ ! -e $(ENV_FILE) ] && [ -z "$$GLOVEBOX_GITHUB_APP_ID" ]; then \
	    build/glovebox setup --output $(ENV_FILE); \
	fi
	@exec build/glovebox serve $$([ ! -e $(ENV_FILE) ] || echo --env-file $(ENV_FILE))
