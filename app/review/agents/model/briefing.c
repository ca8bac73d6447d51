#include "app/review/agents/model/briefing.h"

#include <inttypes.h>
#include <string.h>

#include "app/review/agents/text/fence.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/text.h"

#define GUIDANCE_FILE_MAX_BYTES MIB
#define LIST_MAX_BYTES (4 * MIB)

static const char *const guidance_paths[] = {"AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md",
                                             ".github/CONTRIBUTING.md"};

/* The reader gives a link's target in place of its text, and one of these files
 * is often a link. False if it leads to a file that is given anyway. */
static bool follow_link(const struct review *review, struct buf *text)
{
    struct span target = buf_span(text);
    if (target.len > KIB || !text_is_name(target, "-_./"))
        return true;
    span_skip(&target, "../");
    AUTO_FREE char *path = span_dup(target);
    for (size_t i = 0; i < ARRAY_LEN(guidance_paths); i++) {
        if (strcmp(path, guidance_paths[i]) == 0)
            return false;
    }
    AUTO_BUF linked = BUF_INIT(text->limit);
    struct error ignored = {0};
    if (reader_read(review->reader, review->base_tip, path, &linked, &ignored)) {
        buf_truncate(text, 0);
        buf_add(text, buf_span(&linked));
    }
    return true;
}

/* From the tip of the base branch: a change may not write its own rules. */
static void add_guidance_files(const struct team *team, struct buf *out)
{
    const struct review *review = team->review;
    size_t room = team_share(team, SHARE_GUIDANCE);
    for (size_t i = 0; i < ARRAY_LEN(guidance_paths) && room >= FENCE_OVERHEAD; i++) {
        AUTO_BUF text = BUF_INIT(GUIDANCE_FILE_MAX_BYTES);
        struct error err = {0};
        if (!reader_read(review->reader, review->base_tip, guidance_paths[i], &text, &err)) {
            if (err.kind != ERR_NOT_FOUND)
                record_note(review->record, "The agents were not given %s: %s.", guidance_paths[i],
                            err.message);
            continue;
        }
        if (!follow_link(review, &text))
            continue;
        size_t before = out->len;
        buf_addf(out, "\n# Guidance from the maintainers: %s\n", guidance_paths[i]);
        fence_add(out, "guidance", text_skip_bom(buf_span(&text)), room);
        room -= MIN_OF(room, out->len - before);
    }
}

static void add_instructions(const struct team *team, struct buf *out)
{
    struct span instructions = span_trim(span_of(team->review->config->instructions));
    if (instructions.len == 0)
        return;
    buf_add_str(out, "\n# Guidance from the maintainers: their instructions for reviews\n");
    fence_add(out, "guidance", instructions, team_share(team, SHARE_GUIDANCE));
}

static void add_description(const struct team *team, struct buf *out)
{
    const struct review *review = team->review;
    buf_addf(out, "\n# The pull request\nHead is %s. Base is %s.\n", review->commits[SIDE_HEAD],
             review->commits[SIDE_BASE]);
    if (strcmp(review->tested[SIDE_HEAD], review->commits[SIDE_HEAD]) != 0)
        buf_addf(out,
                 "The base branch has moved on to %s. Your VM holds head merged into that tip. "
                 "Reproducers run on that merge, and on the tip in place of base. The diff, "
                 "read_file and search still show head and base. Take line numbers and the text "
                 "of suggestions from those, since a file in your VM may differ.\n",
                 review->tested[SIDE_BASE]);
    const struct request_pull *pull = review->request->pull;
    if (pull == NULL)
        return;
    struct span title = span_of(pull->title);
    struct span body = span_of(pull->body);
    if (title.len > 0)
        fence_add(out, "title", title, KIB / 2);
    if (body.len > 0)
        fence_add(out, "description", body, team_share(team, SHARE_SMALL));
}

static void add_evidence(const struct team *team, struct buf *out)
{
    size_t limit = team_share(team, SHARE_EVIDENCE);
    AUTO_BUF text = BUF_INIT(limit);
    evidence_describe(team->evidence, &text);
    buf_add_str(out, "\n# What running the project showed\n");
    fence_add(out, "evidence", buf_span(&text), limit);
}

static void add_submodules(const struct team *team, struct buf *out)
{
    const struct review *review = team->review;
    AUTO_STRLIST paths = {0};
    struct error ignored = {0};
    if (!reader_list(review->reader, review->commits[SIDE_HEAD], NULL, &paths, &ignored) ||
        paths.len == 0)
        return;
    AUTO_BUF list = BUF_INIT(LIST_MAX_BYTES);
    for (size_t i = 0; i < paths.len; i++) {
        text_add_line(&list, span_of(paths.items[i]));
        buf_add_byte(&list, '\n');
    }
    buf_add_str(out, "\n# Submodules\nThese were not fetched, and their contents are unavailable. "
                     "Their folders are empty here; that does not show that any code is missing "
                     "from the project.\n");
    fence_add(out, "submodules", buf_span(&list), team_share(team, SHARE_SMALL));
}

static void add_finding_line(struct buf *out, const struct finding *finding)
{
    text_add_line(out, span_of(finding->path));
    buf_addf(out, ":%" PRId64 ": ", finding->line);
    text_add_line(out, span_of(finding->title));
    buf_add_byte(out, '\n');
}

static void add_finding_details(struct buf *out, const struct finding *finding, size_t limit)
{
    AUTO_BUF details = BUF_INIT(LIST_MAX_BYTES);
    buf_addf(&details, "From %s: %s, %s%s.\n%s\n", finding->agent,
             severity_names[finding->severity], proof_names[finding->proof],
             finding->confirmed ? "" : ", not yet judged", finding->body);
    if (finding->reproducer != NULL)
        buf_addf(&details, "Its reproducer:\n%s\n", finding->reproducer);
    if (finding->reproducer_head != NULL)
        buf_addf(&details, "On head, that printed:\n%s\n", finding->reproducer_head->output);
    text_add_clipped(out, buf_span(&details), MAX_OF(limit, 128));
    buf_add_byte(out, '\n');
}

/* A question is often about a finding. */
static void add_history(const struct team *team, struct buf *out)
{
    const struct history *history = team->review->request->earlier;
    if (history == NULL || history->count == 0)
        return;
    size_t limit = team_share(team, SHARE_RESULT);
    AUTO_BUF list = BUF_INIT(LIST_MAX_BYTES);
    for (size_t i = 0; i < history->count; i++) {
        add_finding_line(&list, &history->findings[i].finding);
        add_finding_details(&list, &history->findings[i].finding, limit * 3 / 4 / history->count);
    }
    buf_add_str(out, "\n# What earlier reviews found\nThe code may have changed since.\n");
    fence_add(out, "findings", buf_span(&list), limit);
}

static void add_earlier_findings(const struct team *team, const struct report *so_far,
                                 struct buf *out)
{
    AUTO_BUF list = BUF_INIT(LIST_MAX_BYTES);
    for (size_t i = 0; i < so_far->finding_count; i++)
        add_finding_line(&list, &so_far->findings[i]);
    if (list.len == 0)
        return;
    buf_add_str(out, "\n# Already reported\nAn earlier review found these. Do not report them "
                     "again. Their lines may have moved.\n");
    fence_add(out, "findings", buf_span(&list), team_share(team, SHARE_SMALL));
}

static void add_file_list(const struct team *team, const struct diff *scope, struct buf *out)
{
    const struct diff *whole = team->review->diff;
    AUTO_BUF list = BUF_INIT(LIST_MAX_BYTES);
    size_t count = 0;
    for (size_t i = 0; i < whole->file_count; i++) {
        count += !change_ignores(team->review->config, &whole->files[i]);
        if (!config_ignores(team->review->config, whole->files[i].path))
            change_add_heading(&list, &whole->files[i]);
    }
    buf_add_str(out, "\n# The files that it changes\n");
    fence_add(out, "files", buf_span(&list), team_share(team, SHARE_SMALL));
    if (scope->file_count < count)
        buf_add_str(out, "An earlier review covered some of this. The diff below has the rest.\n");
}

char *briefing_background(const struct team *team, const struct diff *scope,
                          const struct report *so_far)
{
    AUTO_BUF text = BUF_INIT(team_share(team, 100));
    add_guidance_files(team, &text);
    add_instructions(team, &text);
    add_description(team, &text);
    add_evidence(team, &text);
    add_submodules(team, &text);
    if (team->review->request->kind == REQUEST_ASK)
        add_history(team, &text);
    else
        add_earlier_findings(team, so_far, &text);
    add_file_list(team, scope, &text);
    return buf_take(&text);
}

char *briefing_for_part(const struct team *team, struct part part)
{
    size_t limit = team_share(team, SHARE_DIFF);
    AUTO_BUF diff = BUF_INIT(limit);
    change_add_text(team->change, part, &diff);

    AUTO_BUF text = BUF_INIT(strlen(team->background) + limit + KIB);
    buf_add_str(&text, team->background);
    buf_add_str(&text, "\n# The diff\nEach line has its number at head, then + if it is added or - "
                       "if it is deleted. A row marked > continues a long line.\n");
    if (part.end - part.first < team->change->piece_count)
        buf_add_str(&text, "The change is large, and this is one part of it. Read the rest as you "
                           "need, but look for faults in this part only.\n");
    fence_add(&text, "diff", buf_span(&diff), limit);
    return buf_take(&text);
}
