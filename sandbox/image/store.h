/* store.h: the writing side of the image folder.
 * Each name is a link into .versions/, so that one rename replaces an image,
 * and the old version stays for as long as anyone has it open. */
#pragma once

#include "base/base.h"

struct image_store;

/* Waits for any other build, and clears away what dead ones left. */
MUST_USE bool image_store_open(const char *image_dir, struct image_store **out, struct error *err);

/* Removes the scratch folder, and every version that is neither named nor open. */
void image_store_free(struct image_store *store);
DEFINE_CLEANUP(image_store)

/* Two empty folders, by absolute paths that are free of links. */
const char *image_store_scratch(const struct image_store *store);
const char *image_store_draft(const struct image_store *store);

/* Fails if something that no build made has this name. */
MUST_USE bool image_store_check_free(const struct image_store *store, const char *name,
                                     struct error *err);

/* Makes the draft's files read-only and durable, then points the name at them. */
MUST_USE bool image_store_publish(struct image_store *store, const char *name, struct error *err);
