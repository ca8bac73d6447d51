#include "app/review/agents/model/briefing.h"

#include <inttypes.h>
#include <string.h>

#include "app/review/agents/model/callers.h"
#include "app/review/agents/model/guidance.h"
#include "app/review/agents/text/fence.h"
#include "app/review/repo/reader.h"
#include "base/text.h"

#define LIST_MAX_BYTES (4 * MIB)
#define FILE_MAX_BYTES (8 * MIB)
#define ASIDE_MAX_BYTES (6 * KIB)
#define PLACE_DIFF_LINES 30
#define PLACE_FILE_LINES 15

#define DIFF_LEGEND                                                                         \
    "Each line has its number at head, then + if it is added or - if it is deleted. A row " \
    "marked > continues a long line.\n"

/* For what is worth knowing, but not at any length. */
static size_t aside_limit(const struct team *team)
{
    return MIN_OF(team_share(team, SHARE_SMALL), ASIDE_MAX_BYTES);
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
    struct span title = span_of(pull != NULL ? pull->title : review->request->title);
    struct span body = span_of(pull != NULL ? pull->body : review->request->description);
    if (title.len > 0)
        fence_add(out, "title", title, KIB / 2);
    if (body.len > 0)
        fence_add(out, "description", body, team_share(team, SHARE_SMALL));
}

static void add_commits(const struct team *team, struct buf *out)
{
    const struct review *review = team->review;
    AUTO_BUF log = BUF_INIT(aside_limit(team) / 2);
    struct error ignored = {0};
    if (!reader_log(review->reader, review->commits[SIDE_BASE], review->commits[SIDE_HEAD], &log,
                    &ignored))
        return;
    buf_add_str(out, "\n# Its latest commits\n");
    fence_add(out, "commits", buf_span(&log), log.limit);
}

/* Each has a fence of its own, so that one cannot pose as the next. */
static void add_remarks(const struct team *team, const char *heading, const char *source,
                        const struct request_remark *remarks, size_t count, struct buf *out)
{
    size_t room = aside_limit(team);
    buf_add_str(out, count > 0 ? heading : "");
    for (size_t i = 0; i < count && room >= FENCE_OVERHEAD; i++) {
        AUTO_BUF text = BUF_INIT(LIST_MAX_BYTES);
        text_add_line(&text, span_of(remarks[i].heading));
        buf_addf(&text, "\n%s", remarks[i].text);
        size_t limit = MAX_OF(room / (count - i), FENCE_OVERHEAD);
        fence_add(out, source, buf_span(&text), limit);
        room -= MIN_OF(text.len, limit);
    }
}

static void add_discussion(const struct team *team, struct buf *out)
{
    const struct review_request *request = team->review->request;
    add_remarks(team, "\n# Issues that it names\n", "issue", request->issues, request->issue_count,
                out);
    add_remarks(team, "\n# What people have said of it\nThe code may have changed since.\n",
                "comment", request->comments, request->comment_count, out);
}

void briefing_add_evidence(const struct team *team, struct buf *out)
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
    buf_add_str(
        out, "\n# Submodules\nOnly `run` can look inside these. If a folder is empty, it was not "
             "fetched; that does not show that any code is missing from the project.\n");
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

static void add_file_list(const struct team *team, const struct diff *scope, size_t limit,
                          struct buf *out)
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
    fence_add(out, "files", buf_span(&list), limit);
    if (scope->file_count < count)
        buf_add_str(out, "An earlier review covered some of this. The diff below has the rest.\n");
}

char *briefing_background(const struct team *team, const struct diff *scope,
                          const struct report *so_far)
{
    AUTO_BUF text = BUF_INIT(team_share(team, 100));
    guidance_add_files(team, scope, &text);
    guidance_add_instructions(team, &text);
    add_description(team, &text);
    add_commits(team, &text);
    add_discussion(team, &text);
    if (team->has_evidence)
        briefing_add_evidence(team, &text);
    else
        buf_add_str(&text,
                    "\n# Running the project\nIt is being built and tested now, and the results "
                    "will come with a later tool result. Read the code meanwhile: whatever "
                    "needs a VM waits for the build.\n");
    add_submodules(team, &text);
    if (team->review->request->kind == REQUEST_ASK)
        add_history(team, &text);
    else
        add_earlier_findings(team, so_far, &text);
    /* Otherwise the diff's own headings say the same. */
    if (team->change->part_count != 1 || scope->file_count < team->review->diff->file_count ||
        (change_kinds(team->change, team->change->parts[0]) & ~(unsigned)BRIEFING_KINDS) != 0)
        add_file_list(team, scope, aside_limit(team), &text);
    return buf_take(&text);
}

static void add_diff(const struct team *team, struct part part, unsigned kinds, struct buf *out)
{
    AUTO_BUF diff = BUF_INIT(team_share(team, SHARE_DIFF));
    change_add_text(team->change, part, kinds, &diff);
    if (diff.len > 0)
        fence_add(out, "diff", buf_span(&diff), diff.limit);
}

static void add_callers(const struct team *team, struct part part, struct buf *out)
{
    AUTO_BUF uses = BUF_INIT(aside_limit(team) / 2);
    callers_add(team->callers, team->change, part, &uses);
    if (uses.len == 0)
        return;
    buf_add_str(out, "\n# Some other lines that name the changed functions\n");
    fence_add(out, "callers", buf_span(&uses), uses.limit);
}

char *briefing_for_part(const struct team *team, struct part part)
{
    AUTO_BUF text = BUF_INIT(strlen(team->background) + team_share(team, 100));
    buf_add_str(&text, team->background);
    buf_add_str(&text, "\n# The diff\n" DIFF_LEGEND);
    if (part.end - part.first < team->change->piece_count)
        buf_add_str(&text, "The change is large, and this is one part of it. Read the rest as you "
                           "need, but look for faults in this part only.\n");
    add_diff(team, part, BRIEFING_KINDS, &text);
    add_callers(team, part, &text);
    return buf_take(&text);
}

char *briefing_rest_of_part(const struct team *team, struct part part, unsigned kinds)
{
    AUTO_BUF text = BUF_INIT(team_share(team, SHARE_DIFF) + KIB);
    kinds &= change_kinds(team->change, part) & ~(unsigned)BRIEFING_KINDS;
    buf_add_str(&text, kinds != 0 ? "# The diff of its tests or docs\n" : "");
    add_diff(team, part, kinds, &text);
    return buf_take(&text);
}

char *briefing_for_sceptic(const struct team *team)
{
    AUTO_BUF text = BUF_INIT(team_share(team, 100));
    guidance_add_instructions(team, &text);
    add_description(team, &text);
    add_file_list(team, team->review->diff, KIB, &text);
    buf_add_str(&text, "\n" DIFF_LEGEND);
    return buf_take(&text);
}

static bool is_near_uncovered(const struct diff_file *file, uint32_t number, struct places places)
{
    for (size_t i = 0; i < places.count; i++) {
        uint32_t line = places.lines[i];
        if (number + PLACE_FILE_LINES >= line && number <= line + PLACE_FILE_LINES &&
            !diff_covers(file, line, line))
            return true;
    }
    return false;
}

static void add_untouched(const struct team *team, const char *path, const struct diff_file *diff,
                          struct places places, struct buf *out)
{
    const struct review *review = team->review;
    AUTO_BUF file = BUF_INIT(FILE_MAX_BYTES);
    struct error ignored = {0};
    if (!reader_read(review->reader, review->commits[SIDE_HEAD], path, &file, &ignored))
        return;
    AUTO_BUF shown = BUF_INIT(LIST_MAX_BYTES);
    buf_add_str(&shown, "=== ");
    text_add_line(&shown, span_of(path));
    buf_add_str(&shown, " (at head, outside the diff)\n");
    struct span rest = buf_span(&file), text;
    for (uint32_t n = 1; span_take_field(&rest, '\n', &text); n++) {
        if (is_near_uncovered(diff, n, places))
            change_add_line(&shown, n, ' ', text);
    }
    fence_add(out, "file", buf_span(&shown), team_share(team, SHARE_SMALL));
}

void briefing_add_places(const struct team *team, const char *path, struct places places,
                         struct buf *out)
{
    const struct diff_file *file = diff_find(&team->shown->diff, path);
    if (file == NULL)
        file = diff_find(team->review->diff, path);
    if (file != NULL) {
        AUTO_BUF diff = BUF_INIT(LIST_MAX_BYTES);
        change_add_excerpt(&diff, file, places, PLACE_DIFF_LINES);
        fence_add(out, "diff", buf_span(&diff), team_share(team, SHARE_RESULT));
    }
    bool all_covered = true;
    for (size_t i = 0; i < places.count; i++)
        all_covered &= diff_covers(file, places.lines[i], places.lines[i]);
    if (!all_covered)
        add_untouched(team, path, file, places, out);
}
