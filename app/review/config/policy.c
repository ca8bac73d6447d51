#include "app/review/config/policy.h"

#include <fnmatch.h>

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

static bool has_skipped_label(const struct config *config, const json_t *labels)
{
    for (size_t i = 0; i < json_array_size(labels); i++) {
        if (names(&config->skip_labels, span_of(json_string_value(json_array_get(labels, i)))))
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

const char *policy_holds_back(const struct config *config, const json_t *request)
{
    const json_t *pull = json_at(request, "pull");
    if (pull == NULL || json_true_at(request, "commanded"))
        return NULL;
    bool fork = json_true_at(pull, "fork");
    if (names(&config->skip_authors, json_span_at(pull, "author")))
        return "author";
    if (has_skipped_label(config, json_at(pull, "labels")))
        return "label";
    /* A stranger names the branches of a fork, and must not opt out that way. */
    if (is_skipped_branch(config, json_str_at(pull, "base_ref")) ||
        (!fork && is_skipped_branch(config, json_str_at(pull, "head_ref"))))
        return "branch";
    if (json_true_at(pull, "draft") && !config->drafts)
        return "draft";
    return fork && config->forks_need_approval ? "approval" : NULL;
}
