/* template_boot.h: the one cold boot, from which a template is saved. */
#pragma once

#include "sandbox/image/image.h"
#include "sandbox/vm/internal.h"

/* A digest of everything that a template depends on. */
void template_key(const struct sandbox *sandbox, const struct image *image,
                  char key[static SHA256_HEX_SIZE]);

/* The caller holds a slot. */
MUST_USE bool template_boot(struct sandbox *sandbox, const struct image *image, const char *key,
                            struct snapshot **out, struct error *err);
