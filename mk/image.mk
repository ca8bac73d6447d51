# Guest images. The program itself knows when one is up to date.

LDLIBS += -larchive

.PHONY: image test-image
image:
	@scripts/install-packages build run
	@$(MAKE) all
	@GLOVEBOX_IMAGE_DIR=build/images build/glovebox image build $(IMAGE_OPTIONS)

# TEST_IMAGE_DIR points the tests at images that are kept somewhere else.
ifdef TEST_IMAGE_DIR
test-image: ;
else
test-image: build/glovebox
	@GLOVEBOX_IMAGE_DIR=build/test-images build/glovebox image build --preset small
endif
