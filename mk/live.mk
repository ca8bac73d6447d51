# The test against the real GitHub and a real model. docs/operators/live.md says what it needs.

LIVE = PYTHONPATH=tests ENV_FILE='$(ENV_FILE)' $(PYTHON) -m

.PHONY: test-live
test-live:
	@scripts/install-packages demo
	@if $(LIVE) live.settings; then \
	    scripts/install-packages build run && $(MAKE) test-image all && $(LIVE) live; \
	fi
