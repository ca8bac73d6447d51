#include "app/github/app/tokens.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread.h"

struct kept_token {
    struct token_key key;
    char *name;
    struct github_token token;
};

struct installation_limit {
    struct installation_limit *next;
    int64_t installation_id;
    _Atomic int64_t until_ms;
};

struct tokens {
    pthread_mutex_t mutex;
    struct kept_token *kept;
    size_t count;
    struct installation_limit *limits;
};

void github_token_release(struct github_token *token)
{
    secret_free(token->secret);
    *token = (struct github_token){0};
}

static struct github_token copy_token(const struct github_token *token)
{
    return (struct github_token){xstrdup(token->secret), token->trial, token->renew_by};
}

struct tokens *tokens_new(void)
{
    struct tokens *tokens = xcalloc(1, sizeof *tokens);
    pthread_mutex_init(&tokens->mutex, NULL);
    return tokens;
}

static void remove_at(struct tokens *tokens, size_t i)
{
    free(tokens->kept[i].name);
    github_token_release(&tokens->kept[i].token);
    tokens->kept[i] = tokens->kept[--tokens->count];
}

void tokens_free(struct tokens *tokens)
{
    while (tokens->count > 0)
        remove_at(tokens, 0);
    while (tokens->limits != NULL) {
        struct installation_limit *limit = tokens->limits;
        tokens->limits = limit->next;
        free(limit);
    }
    pthread_mutex_destroy(&tokens->mutex);
    free(tokens->kept);
    free(tokens);
}

static bool is_same_key(struct token_key a, struct token_key b)
{
    return a.installation_id == b.installation_id && a.repository_id == b.repository_id &&
           a.scope == b.scope;
}

bool tokens_find(struct tokens *tokens, struct token_key key, const char *name,
                 struct github_token *out)
{
    LOCKED(&tokens->mutex);
    for (size_t i = 0; i < tokens->count; i++) {
        const struct kept_token *kept = &tokens->kept[i];
        if (is_same_key(kept->key, key) && strcmp(kept->name, name) == 0 &&
            !deadline_passed(kept->token.renew_by)) {
            github_token_release(out);
            *out = copy_token(&kept->token);
            return true;
        }
    }
    return false;
}

void tokens_note_passed(struct tokens *tokens, const char *secret)
{
    LOCKED(&tokens->mutex);
    for (size_t i = 0; i < tokens->count; i++) {
        if (strcmp(tokens->kept[i].token.secret, secret) == 0)
            tokens->kept[i].token.trial.passed = true;
    }
}

/* Those that have run out go too. Call it with the lock held. */
static void drop(struct tokens *tokens, struct token_key key)
{
    for (size_t i = tokens->count; i-- > 0;) {
        const struct kept_token *kept = &tokens->kept[i];
        if (is_same_key(kept->key, key) || deadline_passed(kept->token.renew_by))
            remove_at(tokens, i);
    }
}

void tokens_drop(struct tokens *tokens, struct token_key key)
{
    LOCKED(&tokens->mutex);
    drop(tokens, key);
}

void tokens_keep(struct tokens *tokens, struct token_key key, const char *name,
                 const struct github_token *token)
{
    LOCKED(&tokens->mutex);
    drop(tokens, key);
    *ARRAY_PUSH(tokens->kept, tokens->count) =
        (struct kept_token){key, xstrdup(name), copy_token(token)};
}

_Atomic int64_t *tokens_limit(struct tokens *tokens, int64_t installation_id)
{
    LOCKED(&tokens->mutex);
    struct installation_limit *limit = tokens->limits;
    while (limit != NULL && limit->installation_id != installation_id)
        limit = limit->next;
    if (limit == NULL) {
        limit = xcalloc(1, sizeof *limit);
        limit->installation_id = installation_id;
        limit->next = tokens->limits;
        tokens->limits = limit;
    }
    return &limit->until_ms;
}
