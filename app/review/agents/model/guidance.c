#include "app/review/agents/model/guidance.h"

#include <string.h>

#include "app/review/agents/text/fence.h"
#include "app/review/agents/text/sections.h"
#include "app/review/context/record.h"
#include "app/review/repo/reader.h"
#include "base/path.h"
#include "base/text.h"

#define FILE_MAX_BYTES MIB
#define NESTED_MAX 8
#define CONTRIBUTORS_MAX_BYTES (6 * KIB)

static const char *const agents_paths[] = {"AGENTS.md", "CLAUDE.md"};
static const char *const contributors_paths[] = {"CONTRIBUTING.md", ".github/CONTRIBUTING.md"};

static struct span folder_of(const char *path)
{
    return span_bytes(path, (size_t)(path_name(path) - path));
}

/* The reader gives a link's target in place of its text, and one of these files
 * is often a link. False if it leads to a file that is given anyway. */
static bool follow_link(const struct review *review, const char *path, const struct strlist *given,
                        struct buf *text)
{
    struct span target = buf_span(text);
    if (target.len > KIB || !text_is_name(target, "-_./"))
        return true;
    struct span folder = folder_of(path);
    while (folder.len > 0 && span_skip(&target, "../")) {
        do
            folder.len--;
        while (folder.len > 0 && !span_ends(folder, "/"));
    }
    span_skip(&target, "./");
    AUTO_FREE char *linked_path = xasprintf("%.*s%.*s", SPAN_ARG(folder), SPAN_ARG(target));
    if (strlist_has(given, linked_path))
        return false;
    AUTO_BUF linked = BUF_INIT(text->limit);
    struct error ignored = {0};
    if (reader_read(review->reader, review->base_tip, linked_path, &linked, &ignored)) {
        buf_truncate(text, 0);
        buf_add(text, buf_span(&linked));
    }
    return true;
}

static const char *nearest_to(const char *path, const struct strlist *guides)
{
    const char *nearest = NULL;
    for (size_t i = 0; i < guides->len; i++) {
        const char *guide = guides->items[i];
        size_t len = folder_of(guide).len;
        if (strncmp(path, guide, len) == 0 && (nearest == NULL || len > folder_of(nearest).len))
            nearest = guide;
    }
    return nearest;
}

static void list_nested(const struct review *review, const struct diff *scope, struct strlist *out)
{
    AUTO_STRLIST files = {0};
    AUTO_STRLIST guides = {0};
    struct error ignored = {0};
    if (!reader_list(review->reader, review->base_tip, &files, NULL, &ignored))
        return;
    for (size_t i = 0; i < files.len; i++) {
        if (span_ends(span_of(files.items[i]), "/AGENTS.md"))
            strlist_add(&guides, files.items[i]);
    }
    for (size_t i = 0; i < scope->file_count && out->len < NESTED_MAX; i++) {
        const char *nearest = nearest_to(scope->files[i].path, &guides);
        if (nearest != NULL)
            strlist_add_once(out, nearest);
    }
}

static void add_file(const struct review *review, const char *path, const struct strlist *given,
                     size_t limit, struct buf *out)
{
    AUTO_BUF text = BUF_INIT(FILE_MAX_BYTES);
    struct error err = {0};
    if (!reader_read(review->reader, review->base_tip, path, &text, &err)) {
        if (err.kind != ERR_NOT_FOUND)
            record_note(review->record, "The agents were not given %s: %s.", path, err.message);
        return;
    }
    if (!follow_link(review, path, given, &text))
        return;
    AUTO_BUF kept = BUF_INIT(text.len + 1);
    /* A guide for newcomers has long examples, for which every turn would pay. */
    bool with_code = strcmp(path_name(path), "CONTRIBUTING.md") != 0;
    sections_add_for_review(&kept, text_skip_bom(buf_span(&text)), with_code);
    buf_add_str(out, "\n# Guidance from the maintainers: ");
    text_add_line(out, text_tail(span_of(path), KIB / 4));
    buf_add_byte(out, '\n');
    fence_add(out, "guidance", buf_span(&kept), limit);
}

void guidance_add_files(const struct team *team, const struct diff *scope, struct buf *out)
{
    AUTO_STRLIST paths = {0};
    list_nested(team->review, scope, &paths);
    size_t nested = paths.len;
    for (size_t i = 0; i < ARRAY_LEN(agents_paths); i++)
        strlist_add(&paths, agents_paths[i]);

    size_t room = team_share(team, SHARE_GUIDANCE);
    for (size_t i = 0; i < paths.len && room >= FENCE_OVERHEAD; i++) {
        /* The nested ones leave room for each other, and for the root's. */
        size_t limit = i < nested ? MAX_OF(room / (nested - i + 1), FENCE_OVERHEAD) : room;
        size_t before = out->len;
        add_file(team->review, paths.items[i], &paths, limit, out);
        room -= MIN_OF(room, out->len - before);
    }
}

char *guidance_for_contributors(const struct team *team)
{
    AUTO_STRLIST given = {0};
    for (size_t i = 0; i < ARRAY_LEN(agents_paths); i++)
        strlist_add(&given, agents_paths[i]);
    size_t limit = MIN_OF(team_share(team, SHARE_SMALL), CONTRIBUTORS_MAX_BYTES);
    AUTO_BUF text = BUF_INIT(limit + KIB);
    for (size_t i = 0; i < ARRAY_LEN(contributors_paths) && text.len == 0; i++)
        add_file(team->review, contributors_paths[i], &given, limit, &text);
    return buf_take(&text);
}

static void add_dismissals(const struct team *team, struct buf *out)
{
    const struct strlist *reasons = &team->review->request->dismissals;
    if (reasons->len == 0)
        return;
    AUTO_BUF list = BUF_INIT(MIB);
    for (size_t i = 0; i < reasons->len; i++) {
        buf_add_str(&list, "- ");
        text_add_line(&list, span_of(reasons->items[i]));
        buf_add_byte(&list, '\n');
    }
    buf_add_str(out,
                "\n# Guidance from the maintainers: why they have lately dismissed findings\n"
                "Most are about other changes. Heed one only where it plainly applies here too.\n");
    fence_add(out, "guidance", buf_span(&list), team_share(team, SHARE_SMALL));
}

void guidance_add_instructions(const struct team *team, struct buf *out)
{
    add_dismissals(team, out);
    struct span instructions = span_trim(span_of(team->review->config->instructions));
    if (instructions.len == 0)
        return;
    buf_add_str(out, "\n# Guidance from the maintainers: their instructions for reviews\n");
    fence_add(out, "guidance", instructions, team_share(team, SHARE_GUIDANCE));
}
