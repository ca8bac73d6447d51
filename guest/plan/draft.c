#include "guest/plan/draft.h"

#include <stdlib.h>
#include <string.h>

#define MAX_CHECKS 32

void plan_draft_release(struct plan_draft *draft)
{
    for (size_t i = 0; i < DRAFT_STAGES; i++) {
        strlist_release(&draft->steps[i].commands);
        strlist_release(&draft->steps[i].sources);
    }
    json_decref(draft->checks);
    pins_release(&draft->pins);
    strlist_release(&draft->wanted);
    strlist_release(&draft->packages);
    strlist_release(&draft->services);
    strlist_release(&draft->ci_env);
    strlist_release(&draft->altered);
    strlist_release(&draft->notes);
}

void draft_add(struct plan_draft *draft, enum draft_stage stage, const char *folder,
               const struct strlist *env, const char *command, const char *source)
{
    if (command == NULL)
        return;
    AUTO_FREE char *placed = shell_place(folder, env, command);
    strlist_add_once(&draft->steps[stage].commands, placed);
    strlist_add_once(&draft->steps[stage].sources, source);
}

static bool has_check(const struct plan_draft *draft, const char *key, const char *value)
{
    for (size_t i = 0; i < json_array_size(draft->checks); i++) {
        if (json_is_at(json_array_get(draft->checks, i), key, value))
            return true;
    }
    return false;
}

json_t *draft_add_check(struct plan_draft *draft, const char *name, const char *variant,
                        const char *command, const char *source)
{
    AUTO_FREE char *unique =
        has_check(draft, "name", name) ? xasprintf("%s (%s)", name, variant) : xstrdup(name);
    for (size_t number = 2; has_check(draft, "name", unique); number++) {
        free(unique);
        unique = xasprintf("%s (%s, %zu)", name, variant, number);
    }
    if (has_check(draft, "command", command))
        return NULL;
    if (json_array_size(draft->checks) == MAX_CHECKS) {
        strlist_addf(&draft->notes, "`%s` from `%s` is skipped: a plan has at most %d checks.",
                     unique, source, MAX_CHECKS);
        return NULL;
    }
    json_t *check = json_pack("{so so so}", "name", json_text(span_of(unique)), "command",
                              json_text(span_of(command)), "source", json_text(span_of(source)));
    json_array_append_new(draft->checks, check);
    return check;
}

void draft_want_for(struct plan_draft *draft, const char *script)
{
    const struct toolchain *tool = NULL;
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        struct span programs = span_of(tool->programs);
        for (struct span program; span_take_field(&programs, ' ', &program);) {
            if (shell_runs(span_of(script), program))
                strlist_add_once(&draft->wanted, tool->name);
        }
    }
}
