/* view.h: a root that holds only some folders of the host. */
#pragma once

#include "base/strlist.h"

/* Absolute paths, each shown in its own place. One that does not exist is left out. */
struct confine_view {
    struct strlist read_only;
    struct strlist writable;
};

/* AUTO_VIEW view = {0}; */
#define AUTO_VIEW __attribute__((cleanup(view_release))) struct confine_view
void view_release(struct confine_view *view);

/* In a new mount namespace, which takes the right to mount. */
MUST_USE bool view_enter(const struct confine_view *view, struct error *err);
