/* tokens.h: what outlives a job: its tokens, since GitHub may refuse a new one, and the rate
 * limit of its installation. Any thread may call. */
#pragma once

#include "app/github/api/client.h"

struct github_token {
    char *secret;
    struct github_trial trial;
    struct deadline renew_by; /* some minutes before it expires */
};

/* AUTO_GITHUB_TOKEN token = {0}; Releasing wipes it, but does not revoke it. */
#define AUTO_GITHUB_TOKEN __attribute__((cleanup(github_token_release))) struct github_token
void github_token_release(struct github_token *token);

struct token_key {
    int64_t installation_id;
    int64_t repository_id;
    enum github_scope scope;
};

struct tokens;

NONNULL_RESULT struct tokens *tokens_new(void);
void tokens_free(struct tokens *tokens);

/* `name` is what the repository was called when the token was issued. Under another name
 * none is found, so that a new token says which of the two is right. */
bool tokens_find(struct tokens *tokens, struct token_key key, const char *name,
                 struct github_token *out);
void tokens_keep(struct tokens *tokens, struct token_key key, const char *name,
                 const struct github_token *token);
void tokens_note_passed(struct tokens *tokens, const char *secret);
void tokens_drop(struct tokens *tokens, struct token_key key);

/* For a client's `shared_limit_ms`. It lives as long as `tokens`. */
NONNULL_RESULT _Atomic int64_t *tokens_limit(struct tokens *tokens, int64_t installation_id);
