/* table.h: every setting, once. Its checks and its default, whether the log hides it,
 * which processes get it, and docs/operators/settings.md all follow from its row. */
#pragma once

#include "base/span.h"

enum setting_type {
    SETTING_TEXT, /* whoever reads it checks it further */
    SETTING_PATH, /* a ~ or $HOME at its start is expanded */
    SETTING_LIST,
    SETTING_SWITCH,
    SETTING_NUMBER,
    SETTING_SIZE,
    SETTING_PRICE,
    SETTING_CHOICE,
    SETTING_URL, /* one that secrets are sent to: https://, or else loopback */
};

/* Who is given a setting. A command that is not named here has them all. */
enum setting_user {
    FOR_WEB = 1,
    FOR_STATUS = 2, /* the web process in front of a lone worker */
    FOR_WORKER = 4,
    FOR_REVIEW = 8, /* the worker holds these too, to hand them on */
    FOR_RUNS = 16,  /* `glovebox runs` */
    FOR_SETUP = 32, /* what `glovebox setup` takes from the file that it adds to */
    FOR_SIGNER = 64,
};

struct setting {
    const char *name; /* without GLOVEBOX_; a * stands for a name of the operator's choice */
    enum setting_type type;
    unsigned users;             /* a set of enum setting_user */
    const char *about;          /* Markdown, for the reference page */
    const char *fallback;       /* the default as an operator would write it, or NULL */
    const char *computed;       /* for the page: a default that its reader works out */
    uint64_t min, max;          /* of a number or a size */
    const char *const *choices; /* up to a NULL */
    bool secret;                /* hidden in the log, and may come from NAME_FILE */
};

struct setting_group {
    const char *title;
    const struct setting *settings; /* up to one with no name */
};

/* Up to one with no title. */
extern const struct setting_group setting_groups[];

/* The row for a name, or NULL. */
const struct setting *setting_find(struct span name);

/* The setting that `name` is most likely a slip for, or NULL. */
const char *setting_nearest(const char *name);
