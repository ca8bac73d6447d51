# Trying the program from a fresh machine.

ENV_FILE = glovebox.env

.PHONY: demo run
demo:
	@scripts/install-packages build run demo
	@$(MAKE) test-image all
	@PYTHONPATH=tests $(PYTHON) -m demo

APP_LINE = ^[^\#]*GLOVEBOX_GITHUB_APP_ID\s*=\W*[0-9]
HAS_APP = $(GLOVEBOX_GITHUB_APP_ID)$(shell grep -aisE '$(APP_LINE)' $(ENV_FILE))

# For the shell to decide, since `setup` may have written the file meanwhile.
WITH_SETTINGS = $$([ ! -e $(ENV_FILE) ] || echo --env-file $(ENV_FILE))

# With no App in the settings, it first creates one, and checks the installation.
# SETUP passes options: make run SETUP='--url glovebox.example.com'
run:
	@scripts/install-packages build run
	@$(MAKE) all
	@$(if $(HAS_APP),,build/glovebox setup --output $(ENV_FILE) $(SETUP) && \
	    echo 'make goes on with steps 2 to 4.')
	@$(MAKE) image IMAGE_OPTIONS="$(WITH_SETTINGS)"
	@$(if $(HAS_APP),,build/glovebox doctor $(WITH_SETTINGS) || true)
	@exec build/glovebox serve $(WITH_SETTINGS)
