/* position.h: the time, by GitHub's clock, before which no delivery in its list is missing here. */
#pragma once

#include "app/store/work/schema.h"

MUST_USE bool position_get(struct db *db, int64_t *out_ms, struct error *err);

/* It moves back only from beyond `now_ms`, where a wrong clock has left it. */
MUST_USE bool position_advance(struct db *db, int64_t to_ms, int64_t now_ms, struct error *err);
