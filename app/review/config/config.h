/* config.h: a repository's .github/glovebox.yml, over the operator's defaults. */
#pragma once

#include "app/protocol/finding.h"
#include "app/protocol/probe.h"
#include "app/settings/settings.h"

struct config_check {
    char *name;
    char *command;
};

struct config_agent {
    char *name;
    char *prompt; /* NULL for a built-in agent */
};

/* A zero asks for nothing. */
struct vm_size {
    uint64_t cpus, memory_bytes, disk_bytes;
};

/* A NULL step was not given, and may be detected. An empty one is turned off. */
struct config {
    char *image;
    struct vm_size vm;
    bool submodules;
    bool lfs_given, lfs;
    struct strlist env; /* "NAME=value" */
    json_t *tools;      /* versions by name; may be NULL */
    json_t *matrix;     /* cells, each like `tools`; may be NULL */
    struct strlist packages;
    char *setup;
    char *build;
    char *services;
    bool checks_given;
    struct config_check *checks;
    size_t check_count;
    bool probes[PROBE_COUNT];
    int64_t timeout_ms;
    struct config_agent *agents;
    size_t agent_count;
    bool names_agents; /* else they are the defaults */
    struct strlist ignore;
    char *instructions; /* may be NULL */
    enum comments comments;
    bool forks_need_approval;
    bool drafts;
    struct strlist skip_authors;
    struct strlist skip_labels;
    struct strlist skip_branches;

    unsigned locked;          /* a bit for each key that only the operator sets */
    struct strlist overruled; /* those of them that a file has tried to set */
};

#define CONFIG_MAX_BYTES (64 * KIB)

/* The built-in defaults. */
NONNULL_RESULT struct config *config_new(void);
void config_free(struct config *config);
DEFINE_CLEANUP(config)

/* Each key of `text` replaces what the config had. `name` is the file's, for
 * errors, which also give the line. After one, free the config. */
MUST_USE bool config_apply(struct config *config, const char *name, struct span text,
                           struct error *err);

/* The built-in defaults with the operator's DEFAULT_CONFIG applied, and LOCKED_KEYS locked. */
MUST_USE bool config_defaults(const struct settings *settings, struct config **out,
                              struct error *err);

/* Its two halves, for a review, which cannot read the file. */
MUST_USE bool config_read_defaults(const struct settings *settings, struct buf *out,
                                   struct error *err);
MUST_USE bool config_defaults_from(const struct settings *settings, struct span text,
                                   struct config **out, struct error *err);

/* True if `ignore` covers this path. */
bool config_ignores(const struct config *config, const char *path);
