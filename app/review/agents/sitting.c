#include "app/review/agents/sitting.h"

#include <string.h>

#include "app/review/agents/model/briefing.h"
#include "app/review/agents/text/fence.h"
#include "base/embed.h"
#include "base/text.h"

#define FINDING_MAX_BYTES (256 * KIB)
#define OUTPUT_SHOWN_BYTES (4 * KIB)
#define SIBLING_BODY_BYTES 500
#define SIBLINGS_MAX_BYTES (6 * KIB)

EMBED(sceptic_prompt, "app/review/agents/prompts/sceptic.txt")
EMBED(reproducer_prompt, "app/review/agents/prompts/sceptic_reproducer.txt")

static const struct candidate *candidate_at(const struct sitting *sitting, size_t seat)
{
    return sitting->candidates->items[sitting->indices[seat]];
}

/* The agent may have been steered, so its words are fenced like any others. */
static void add_finding(const struct sitting *sitting, size_t seat, struct buf *out)
{
    const struct team *team = sitting->team;
    const struct candidate *candidate = candidate_at(sitting, seat);
    AUTO_BUF claim = BUF_INIT(FINDING_MAX_BYTES / 2);
    buf_addf(&claim, "Title: %s\nPlace: ", candidate->title);
    text_add_line(&claim, span_of(candidate->path));
    buf_addf(&claim, ", lines %u to %u\nSeverity: %s\n\n%s", candidate->start_line, candidate->line,
             severity_names[candidate->severity], candidate->body);
    if (sitting->count == 1)
        buf_add_str(out, "\n## The finding\n");
    else
        buf_addf(out, "\n## Finding %zu\n", sitting->indices[seat] + 1);
    fence_add(out, "finding", buf_span(&claim), team_share(team, SHARE_RESULT));
    if (candidate->reproducer == NULL)
        return;

    buf_add_str(out, "Its reproducer:\n");
    /* Never cut: the trick would be in the part left out. */
    fence_add(out, "reproducer", span_of(candidate->reproducer), FINDING_MAX_BYTES / 4);
    buf_add_str(out, "What the host saw:\n");
    proof_describe(&candidate->proof, MIN_OF(team_share(team, SHARE_SMALL), OUTPUT_SHOWN_BYTES),
                   out);
}

static bool has_reproducer(const struct sitting *sitting)
{
    for (size_t seat = 0; seat < sitting->count; seat++) {
        if (candidate_at(sitting, seat)->reproducer != NULL)
            return true;
    }
    return false;
}

static void add_code(const struct sitting *sitting, struct buf *out)
{
    AUTO_STRLIST paths = {0};
    for (size_t seat = 0; seat < sitting->count; seat++)
        strlist_add_once(&paths, candidate_at(sitting, seat)->path);
    buf_add_str(out, "\n## The code\n");
    for (size_t i = 0; i < paths.len; i++) {
        uint32_t lines[SITTING_MAX_FINDINGS];
        size_t count = 0;
        for (size_t seat = 0; seat < sitting->count; seat++) {
            if (strcmp(candidate_at(sitting, seat)->path, paths.items[i]) == 0)
                lines[count++] = candidate_at(sitting, seat)->line;
        }
        briefing_add_places(sitting->team, paths.items[i], (struct places){lines, count}, out);
    }
}

static bool is_seated(const struct sitting *sitting, size_t index)
{
    for (size_t seat = 0; seat < sitting->count; seat++) {
        if (sitting->indices[seat] == index)
            return true;
    }
    return false;
}

static bool concerns_file(const struct sitting *sitting, const char *path)
{
    for (size_t seat = 0; seat < sitting->count; seat++) {
        if (strcmp(candidate_at(sitting, seat)->path, path) == 0)
            return true;
    }
    return false;
}

static void add_siblings(const struct sitting *sitting, bool ahead, struct buf *out)
{
    size_t last = sitting->indices[sitting->count - 1];
    AUTO_BUF list = BUF_INIT(FINDING_MAX_BYTES);
    for (size_t i = 0; i < sitting->candidates->count; i++) {
        const struct candidate *other = sitting->candidates->items[i];
        if (is_seated(sitting, i) || !sitting->standing[i] || (i < last) != ahead)
            continue;
        if (ahead)
            buf_addf(&list, "%zu. ", i + 1);
        candidate_add_line(other, &list);
        if (!ahead || !concerns_file(sitting, other->path))
            continue;
        buf_add_str(&list, "    ");
        text_add_line(&list, text_head(span_of(other->body), SIBLING_BODY_BYTES));
        buf_add_str(&list, strlen(other->body) > SIBLING_BODY_BYTES ? " [cut]\n" : "\n");
    }
    if (list.len == 0)
        return;
    buf_add_str(out, ahead ? "\n## Findings ahead of it\n"
                           : "\n## Other findings, which are judged apart\n");
    fence_add(out, ahead ? "ahead" : "others", buf_span(&list),
              MIN_OF(team_share(sitting->team, SHARE_SMALL), SIBLINGS_MAX_BYTES));
}

char *sitting_describe(const struct sitting *sitting)
{
    AUTO_BUF task = BUF_INIT(sitting->count * (FINDING_MAX_BYTES + team_share(sitting->team, 100)));
    buf_addf(&task, "# Your role: sceptic\n%.*s", SPAN_ARG(sceptic_prompt()));
    if (sitting->count > 1)
        buf_addf(&task,
                 "\nThere are %zu findings here. Judge each on its own merits, with a call that "
                 "gives its number as `finding`. One with a lower number is ahead. Read what all "
                 "of them need in one turn.\n",
                 sitting->count);
    if (has_reproducer(sitting))
        buf_add(&task, reproducer_prompt());
    for (size_t seat = 0; seat < sitting->count; seat++)
        add_finding(sitting, seat, &task);
    add_code(sitting, &task);
    add_siblings(sitting, true, &task);
    add_siblings(sitting, false, &task);
    return buf_take(&task);
}
