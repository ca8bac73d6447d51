/* crypto.h: digests, random ids and base64. */
#pragma once

#include "base/buf.h"

#define SHA256_HEX_SIZE 65

void crypto_sha256_hex(struct span bytes, char out[static SHA256_HEX_SIZE]);

/* From the kernel. Aborts if it has none to give. */
void crypto_random(void *to, size_t len);

/* Fills `size` bytes with random hex digits and a final NUL. */
void crypto_random_id(char *to, size_t size);

void crypto_add_base64(struct buf *out, struct span bytes);
