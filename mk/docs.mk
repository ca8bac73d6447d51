# The reference page of settings. All that follows its marker comes from app/settings/table.c.

SETTINGS_PAGE = docs/operators/settings.md

.PHONY: docs
docs: build/asan/tests/drivers/settings_page
	@sed -i '/^<!-- `make docs` writes/q' $(SETTINGS_PAGE)
	@$< >>$(SETTINGS_PAGE)
