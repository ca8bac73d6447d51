/* event.h: GitHub's payloads as plain structs. Only call this on a body whose
 * signature has been verified. Names, ids and commits are checked here, so they
 * are safe in a URL; a comment's body is anybody's text. */
#pragma once

#include "base/span.h"

#define EVENT_SHA_SIZE 65

enum event_kind {
    EVENT_IGNORED,
    EVENT_PULL,            /* a pull request changed in a way that may call for a review */
    EVENT_COMMENT,         /* a person wrote a new comment on a pull request */
    EVENT_RERUN,           /* someone pressed a button on a check */
    EVENT_MERGE_REQUESTED, /* a merge queue waits for checks */
    EVENT_MERGE_DESTROYED,
    EVENT_PUSH, /* the default branch has a new tip */
    EVENT_SUSPENDED,
    EVENT_UNSUSPENDED,
    EVENT_UNINSTALLED,
    EVENT_REPOSITORIES_ADDED, /* also by a new installation */
    EVENT_REPOSITORIES_REMOVED,
};

struct event_comment {
    int64_t id;
    int64_t thread_id;  /* the first comment of its review thread; 0 in the conversation */
    int64_t created_ms; /* Unix time, by GitHub's clock */
    char *body;         /* valid UTF-8 */
    char *path;         /* of the review thread, or NULL */
    int64_t line;       /* of the review thread, or 0 */
};

struct event_repository {
    int64_t id;
    char *name; /* owner/name */
};

struct event {
    enum event_kind kind;
    int64_t installation_id;

    /* Unless the event is about the installation. */
    int64_t repository_id;
    char *repository; /* owner/name */

    int64_t pull_number; /* 0 for a merge queue, and for a re-run on a fork's commit */
    char head[EVENT_SHA_SIZE];
    char *sender; /* who commented or pressed the button */

    bool retargeted;             /* EVENT_PULL: it has a new base branch */
    bool reopened;               /* EVENT_PULL */
    int64_t updated_ms;          /* EVENT_PULL: its last change, as Unix time; 0 if unknown */
    char before[EVENT_SHA_SIZE]; /* EVENT_PULL: the head that a push replaced, or empty */
    struct event_comment comment;
    char *external_id;                     /* EVENT_RERUN: NULL for a whole suite */
    char *base_ref;                        /* the branch of a merge group, or of a push */
    struct event_repository *repositories; /* that were added or removed */
    size_t repository_count;
};

/* AUTO_EVENT event = {0}; */
#define AUTO_EVENT __attribute__((cleanup(event_release))) struct event

void event_release(struct event *event);

/* False for an X-GitHub-Event whose every action is ignored. */
bool event_is_used(const char *name);

/* The same for one action. */
bool event_action_is_used(const char *name, const char *action);

/* Release *out whatever the result. An unknown event or action is
 * EVENT_IGNORED, as are the comments and button presses of bots. */
MUST_USE bool event_parse(const char *name, struct span json, struct event *out, struct error *err);
