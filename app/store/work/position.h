/* position.h: the Unix time before which no delivery in GitHub's list is missing here. */
#pragma once

#include "app/store/work/schema.h"

MUST_USE bool position_get(struct db *db, int64_t *out_ms, struct error *err);

/* It never moves back. */
MUST_USE bool position_advance(struct db *db, int64_t to_ms, struct error *err);
