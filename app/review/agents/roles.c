#include "app/review/agents/roles.h"

#include <stdlib.h>
#include <string.h>

#include "base/embed.h"

/* One reader holds all the ground of a change that is smaller, in lines of code. A second costs
 * as much as the first, and there finds little but the same faults. */
#define MOVED_DESIGN_LINES 150
#define ANY_DESIGN_LINES 400
#define BLOAT_GROWTH_LINES 200

EMBED(correctness_prompt, "app/review/agents/prompts/correctness.txt")
EMBED(contracts_prompt, "app/review/agents/prompts/contracts.txt")
EMBED(security_prompt, "app/review/agents/prompts/security.txt")
EMBED(architecture_prompt, "app/review/agents/prompts/architecture.txt")
EMBED(bloat_prompt, "app/review/agents/prompts/bloat.txt")
EMBED(design_in_brief, "app/review/agents/prompts/design_in_brief.txt")
EMBED(bloat_in_brief, "app/review/agents/prompts/bloat_in_brief.txt")

/* What a part does to code other than tests. */
struct extent {
    size_t additions, deletions;
    bool alters_tree;
};

static struct extent extent_of(const struct change *change, struct part part)
{
    struct extent extent = {0};
    for (size_t i = part.first; i < part.end; i++) {
        const struct diff_file *file = change->pieces[i].file;
        if (change->pieces[i].kind != FILE_CODE ||
            (i > part.first && change->pieces[i - 1].file == file))
            continue;
        extent.additions += file->additions;
        extent.deletions += file->deletions;
        extent.alters_tree |= file->status == DIFF_ADDED || file->status == DIFF_DELETED ||
                              file->status == DIFF_RENAMED;
    }
    return extent;
}

static bool may_alter_design(struct extent extent)
{
    return extent.additions + extent.deletions >=
           (extent.alters_tree ? MOVED_DESIGN_LINES : ANY_DESIGN_LINES);
}

static bool may_add_bloat(struct extent extent)
{
    return extent.additions >= extent.deletions + BLOAT_GROWTH_LINES;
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
    if (agent->role == NULL || agent->role->is_needed == NULL || all->were_named ||
        find_role(all, CORRECTNESS) == NULL)
        return true;
    return agent->role->is_needed(extent_of(change, part));
}

/* Whether correctness has that role's ground, since the role has too little to do. */
static bool stands_in_for(size_t role, const struct reviewers *all, const struct reviewer *agent,
                          const struct change *change, struct part part)
{
    if (agent->role != &built_in[CORRECTNESS] || (change_kinds(change, part) & FILE_CODE) == 0)
        return false;
    const struct reviewer *other = find_role(all, role);
    return other == NULL || !roles_has_work(all, other, change, part);
}

bool roles_has_conventions(const struct reviewers *all, const struct reviewer *agent,
                           const struct change *change, struct part part)
{
    return agent->role == NULL || agent->role == &built_in[ARCHITECTURE] || all->count == 1 ||
           stands_in_for(ARCHITECTURE, all, agent, change, part);
}

bool roles_needs_evidence(const struct reviewer *agent)
{
    return agent->role != &built_in[ARCHITECTURE] && agent->role != &built_in[BLOAT];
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
    if (stands_in_for(ARCHITECTURE, all, agent, change, part))
        buf_addf(out, "\n%.*s", SPAN_ARG(contracts_prompt()));
    if (all->were_named)
        return;
    if (stands_in_for(ARCHITECTURE, all, agent, change, part))
        buf_add(out, design_in_brief());
    if (stands_in_for(BLOAT, all, agent, change, part))
        buf_add(out, bloat_in_brief());
}
