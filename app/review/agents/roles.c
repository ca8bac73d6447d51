#include "app/review/agents/roles.h"

#include <stdlib.h>
#include <string.h>

#include "base/embed.h"

/* Fewer lines of code than this seldom bear on a design, or hold anything to spare. */
#define SMALL_CHANGE_LINES 40

EMBED(correctness_prompt, "app/review/agents/prompts/correctness.txt")
EMBED(contracts_prompt, "app/review/agents/prompts/contracts.txt")
EMBED(security_prompt, "app/review/agents/prompts/security.txt")
EMBED(architecture_prompt, "app/review/agents/prompts/architecture.txt")
EMBED(bloat_prompt, "app/review/agents/prompts/bloat.txt")

/* What a part does to code other than tests. */
struct extent {
    size_t additions, deletions;
    bool adds_file, takes_file_away, changes_lock_file;
};

static struct extent extent_of(const struct change *change, struct part part)
{
    struct extent extent = {.changes_lock_file = (change_kinds(change, part) & FILE_LOCK) != 0};
    for (size_t i = part.first; i < part.end; i++) {
        const struct diff_file *file = change->pieces[i].file;
        if (change->pieces[i].kind != FILE_CODE ||
            (i > part.first && change->pieces[i - 1].file == file))
            continue;
        extent.additions += file->additions;
        extent.deletions += file->deletions;
        extent.adds_file |= file->status == DIFF_ADDED;
        extent.takes_file_away |= file->status == DIFF_DELETED || file->status == DIFF_RENAMED;
    }
    return extent;
}

static bool may_alter_design(struct extent extent)
{
    return extent.adds_file || extent.takes_file_away ||
           extent.additions + extent.deletions >= SMALL_CHANGE_LINES;
}

static bool may_add_bloat(struct extent extent)
{
    return extent.adds_file || extent.changes_lock_file || extent.additions >= SMALL_CHANGE_LINES;
}

struct built_in_role {
    const char *name;
    const char *ground; /* as the other agents hear of it */
    struct span (*prompt)(void);
    unsigned kinds;
    bool (*is_needed)(struct extent extent); /* NULL if it always is */
};

enum { CORRECTNESS, SECURITY, ARCHITECTURE, BLOAT };

static const struct built_in_role built_in[] = {
    [CORRECTNESS] = {"correctness", "wrong results, failure paths, concurrency, tests and docs",
                     correctness_prompt, FILE_ANY & ~FILE_BINARY, NULL},
    [SECURITY] = {"security", "what an attacker can do", security_prompt, FILE_ANY & ~FILE_DOCS,
                  NULL},
    [ARCHITECTURE] = {"architecture", "what breaks outside the changed code, omissions and design",
                      architecture_prompt, FILE_CODE, may_alter_design},
    [BLOAT] = {"bloat", "needless work, and duplicated or dead code", bloat_prompt, FILE_CODE,
               may_add_bloat},
};

void reviewers_release(struct reviewers *reviewers)
{
    for (size_t i = 0; i < reviewers->count; i++)
        transcript_free(reviewers->items[i].transcript);
    free(reviewers->items);
}

bool reviewers_add(struct reviewers *reviewers, const char *name, const char *prompt)
{
    struct reviewer agent = {.name = name, .prompt = span_of(prompt), .kinds = FILE_ANY};
    for (size_t i = 0; prompt == NULL && i < ARRAY_LEN(built_in); i++) {
        if (strcmp(name, built_in[i].name) == 0)
            agent = (struct reviewer){name, &built_in[i], built_in[i].prompt(), built_in[i].kinds,
                                      NULL};
    }
    if (agent.prompt.len == 0)
        return false;
    agent.transcript = transcript_new(name);
    *ARRAY_PUSH(reviewers->items, reviewers->count) = agent;
    return true;
}

static const struct reviewer *find_role(const struct reviewers *all, size_t role)
{
    for (size_t i = 0; i < all->count; i++) {
        if (all->items[i].role == &built_in[role])
            return &all->items[i];
    }
    return NULL;
}

bool roles_has_work(const struct reviewers *all, const struct reviewer *agent,
                    const struct change *change, struct part part)
{
    if ((change_kinds(change, part) & agent->kinds) == 0)
        return false;
    /* A small change is left to correctness, if that is there to take it. */
    if (agent->role == NULL || agent->role->is_needed == NULL ||
        find_role(all, CORRECTNESS) == NULL)
        return true;
    return agent->role->is_needed(extent_of(change, part));
}

/* What a change breaks outside itself is architecture's ground, and otherwise correctness's. */
static bool inherits_contracts(const struct reviewers *all, const struct reviewer *agent,
                               const struct change *change, struct part part)
{
    if (agent->role != &built_in[CORRECTNESS] || (change_kinds(change, part) & FILE_CODE) == 0)
        return false;
    const struct reviewer *architecture = find_role(all, ARCHITECTURE);
    return architecture == NULL || !roles_has_work(all, architecture, change, part);
}

void roles_describe(const struct reviewers *all, const struct reviewer *agent,
                    const struct change *change, struct part part, struct buf *out)
{
    buf_addf(out, "\n# Your role: %s\n", agent->name);
    for (size_t i = 0; agent->role != NULL && i < all->count; i++) {
        const struct reviewer *other = &all->items[i];
        if (other != agent && other->role != NULL && roles_has_work(all, other, change, part))
            buf_addf(out, "Another agent has this ground: %s.\n", other->role->ground);
    }
    if (agent->role == &built_in[ARCHITECTURE])
        buf_addf(out, "%.*s\n", SPAN_ARG(contracts_prompt()));
    buf_add(out, agent->prompt);
    if (inherits_contracts(all, agent, change, part))
        buf_addf(out, "\n%.*s", SPAN_ARG(contracts_prompt()));
}
