/* form.h: application/x-www-form-urlencoded bodies. */
#pragma once

#include "base/buf.h"

/* Appends the decoded value of the field `name`, which must be there exactly
 * once. A value is never longer than the form. */
MUST_USE bool form_field(struct span form, const char *name, struct buf *out, struct error *err);
