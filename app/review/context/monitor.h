/* monitor.h: what a review asks of its monitor, besides VMs, downloads and the model's replies.
 * The review is confined, and the monitor is not. Any thread may call. */
#pragma once

#include "app/review/config/config.h"
#include "app/review/context/review.h"
#include "sandbox/sandbox.h"

enum monitor_request {
    MONITOR_BEGIN,
    MONITOR_READ_DEFAULTS,   /* -> text */
    MONITOR_READ_CONFIG,     /* whether of the default branch; path -> text */
    MONITOR_OPEN_SANDBOX,    /* CPUs, memory, disk -> advice, as a list */
    MONITOR_FIND_REGISTRIES, /* a template's handle, tier, deadline, time to live */
    MONITOR_FIND_CONDA,      /* the same */
    MONITOR_END_TOKENS,
    MONITOR_CHECK_MODEL,
    MONITOR_NEW_FILE,     /* -> its descriptor */
    MONITOR_KEEP_RESULT,  /* name, text */
    MONITOR_PRUNE_LAYERS, /* the newest one's path */
    MONITOR_FINISH,
};

/* Where a repository's config may be, up to a NULL. */
extern const char *const monitor_config_paths[];

/* Fails if the monitor could not get ready. */
MUST_USE bool monitor_begin(const struct review *review, struct error *err);

/* Append the operator's DEFAULT_CONFIG, if any; and a config at the tip of the base or the
 * default branch, from GitHub's API. */
MUST_USE bool monitor_read_defaults(const struct review *review, struct buf *out,
                                    struct error *err);
MUST_USE bool monitor_read_config(const struct review *review, bool of_default_branch,
                                  const char *path, struct buf *out, struct error *err);

/* With the settings, as sandbox_settings_enlarge() changes them. */
MUST_USE bool monitor_open_sandbox(const struct review *review, struct vm_size wanted,
                                   struct strlist *advice, struct sandbox **out, struct error *err);

/* gateway_find_registries() and gateway_find_conda(), with the review's template. */
MUST_USE bool monitor_find_registries(const struct review *review, const struct vm_options *options,
                                      struct error *err);
MUST_USE bool monitor_find_conda(const struct review *review, const struct vm_options *options,
                                 struct error *err);

/* Closes the git route, and has the tokens wiped. */
MUST_USE bool monitor_end_tokens(const struct review *review, struct error *err);

/* Fails if the model's settings are wrong. */
MUST_USE bool monitor_check_model(const struct review *review, struct error *err);

/* An empty file with no name, on the disk of the data folder. */
MUST_USE bool monitor_new_file(const struct review *review, int *out, struct error *err);

/* caches_keep_result(), and prune_layers() for a request of the kind `warm`. */
MUST_USE bool monitor_keep_result(const struct review *review, const char *name, struct span text,
                                  struct error *err);
MUST_USE bool monitor_prune_layers(const struct review *review, const char *newest,
                                   struct error *err);

/* Before the last message. The monitor then has time to clear up after the channel closes. */
void monitor_finish(const struct review *review);
