/* strlist.h: a list of owned strings. `items` ends with NULL once anything has
 * been added, so it can serve as an argument vector. */
#pragma once

#include "base/span.h"

struct strlist {
    char **items;
    size_t len;
};

/* AUTO_STRLIST names = {0}; */
#define AUTO_STRLIST __attribute__((cleanup(strlist_release))) struct strlist

void strlist_release(struct strlist *list);
void strlist_add(struct strlist *list, const char *s);
void strlist_add_span(struct strlist *list, struct span s);
void strlist_add_once(struct strlist *list, const char *s);
PRINTF(2, 3) void strlist_addf(struct strlist *list, const char *fmt, ...);

/* Adds each argument up to the NULL. */
__attribute__((sentinel)) void strlist_add_all(struct strlist *list, ...);

bool strlist_has(const struct strlist *list, const char *s);

/* The items as a NULL-terminated vector, also when there are none. */
NONNULL_RESULT const char *const *strlist_vector(const struct strlist *list);
