#include "app/review/config/policy.h"

#include <fnmatch.h>

bool policy_inherit(struct config *config, const struct review_request *request, struct error *err)
{
    return request->owner_config == NULL ||
           config_apply(config, "glovebox.yml of the .github repository",
                        span_of(request->owner_config), err);
}

static void swap_lists(struct strlist *a, struct strlist *b)
{
    struct strlist first = *a;
    *a = *b;
    *b = first;
}

void policy_follow_default_branch(struct config *config, struct config *ruling)
{
    config->forks_need_approval |= ruling->forks_need_approval;
    swap_lists(&config->skip_authors, &ruling->skip_authors);
    swap_lists(&config->skip_labels, &ruling->skip_labels);
    swap_lists(&config->skip_branches, &ruling->skip_branches);
}

/* GitHub's logins and labels ignore case. They are no patterns: a bot's login
 * ends in "[bot]". */
static bool names(const struct strlist *list, struct span name)
{
    for (size_t i = 0; i < list->len; i++) {
        if (span_is_nocase(name, list->items[i]))
            return true;
    }
    return false;
}

static bool has_skipped_label(const struct config *config, const struct strlist *labels)
{
    for (size_t i = 0; i < labels->len; i++) {
        if (names(&config->skip_labels, span_of(labels->items[i])))
            return true;
    }
    return false;
}

static bool is_skipped_branch(const struct config *config, const char *branch)
{
    for (size_t i = 0; branch != NULL && i < config->skip_branches.len; i++) {
        if (fnmatch(config->skip_branches.items[i], branch, 0) == 0)
            return true;
    }
    return false;
}

enum skip_reason policy_holds_back(const struct config *config,
                                   const struct review_request *request)
{
    const struct request_pull *pull = request->pull;
    if (pull == NULL || request->commanded)
        return SKIP_NONE;
    if (names(&config->skip_authors, span_of(pull->author)))
        return SKIP_AUTHOR;
    if (has_skipped_label(config, &pull->labels))
        return SKIP_LABEL;
    if (is_skipped_branch(config, pull->base_ref))
        return SKIP_BRANCH;
    /* A stranger names the branches of a fork, and must not opt out that way. */
    if (!pull->fork && is_skipped_branch(config, pull->head_ref))
        return SKIP_BRANCH;
    if (pull->draft && !config->drafts)
        return SKIP_DRAFT;
    return pull->fork && config->forks_need_approval ? SKIP_APPROVAL : SKIP_NONE;
}
