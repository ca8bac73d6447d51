# Reviews of published projects. It takes hours under emulation, and resumes
# where it stopped. `make corpus PROJECT=fnv` runs one afresh.

.PHONY: corpus
corpus:
	@scripts/install-packages build run demo
	@$(MAKE) all
ifndef TEST_IMAGE_DIR
	@GLOVEBOX_IMAGE_DIR=build/test-images build/glovebox image build full --preset full
endif
	@PYTHONPATH=tests $(PYTHON) -m corpus.run $(PROJECT)
