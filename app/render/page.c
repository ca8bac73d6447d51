#include "app/render/page.h"

#include <inttypes.h>
#include <stdio.h>

#include "app/render/prose.h"
#include "base/text.h"

#define COMMAND_MAX_BYTES KIB
#define LINK_PATH_MAX_BYTES 500
#define NAMES_MAX 10
#define SHORT_COMMIT_LEN 7

#define SHORTENED \
    "Some of this was cut to fit GitHub's size limit. `glovebox runs` has all of it.\n"

/* The last is small enough for any report. */
static const struct allowance allowances[] = {
    {PROSE_MAX_BYTES, 16 * KIB, 8 * KIB, 100},
    {4 * KIB, 8 * KIB, 2 * KIB, 100},
    {2 * KIB, 4 * KIB, 512, 100},
    {512, 0, 256, 100},
    {0, 0, 0, 100},
    {0, 0, 0, 20},
    {0, 0, 0, 1},
};

char *page_fit(page_write_fn *write, const void *subject, struct render_links links)
{
    AUTO_BUF out = BUF_INIT(MARKDOWN_BODY_MAX_BYTES);
    for (size_t i = 0; i < ARRAY_LEN(allowances); i++) {
        buf_truncate(&out, 0);
        write(&(struct page){&out, allowances[i], links}, subject);
        buf_add_str(&out, i > 0 ? SHORTENED : "");
        if (!out.overflowed)
            return span_dup(span_head(buf_span(&out), out.len - span_ends(buf_span(&out), "\n\n")));
    }
    return xstrdup(SHORTENED);
}

void page_add_count(struct buf *out, int64_t count, const char *noun)
{
    char digits[24];
    int len = snprintf(digits, sizeof digits, "%" PRId64, MAX_OF(count, 0));
    for (int i = 0; i < len; i++)
        buf_addf(out, "%s%c", i > 0 && (len - i) % 3 == 0 ? "," : "", digits[i]);
    buf_addf(out, " %s%s", noun, count == 1 ? "" : "s");
}

void page_add_duration(struct buf *out, int64_t ms)
{
    int64_t seconds = MAX_OF(ms, 0) / 1000;
    if (seconds >= 60)
        buf_addf(out, "%" PRId64 " min %" PRId64 " s", seconds / 60, seconds % 60);
    else
        buf_addf(out, "%" PRId64 ".%" PRId64 " s", seconds, MAX_OF(ms, 0) % 1000 / 100);
}

void page_add_commit(struct buf *out, const char *commit)
{
    buf_add(out, text_is_git_id(span_of(commit)) ? span_bytes(commit, SHORT_COMMIT_LEN)
                                                 : span_of("this commit"));
}

/* A browser would resolve a dot segment, and so leave the repository. */
static bool stays_inside(struct span path)
{
    for (struct span part; span_take_field(&path, '/', &part);) {
        if (part.len == 0 || span_is(part, ".") || span_is(part, ".."))
            return false;
    }
    return true;
}

void page_add_place(const struct page *page, struct span path, int64_t line)
{
    AUTO_BUF place = BUF_INIT(KIB);
    buf_add_str(&place, path.len > PAGE_NAME_BYTES ? "..." : "");
    buf_add(&place, text_tail(path, PAGE_NAME_BYTES));
    if (line > 0)
        buf_addf(&place, ":%" PRId64, line);

    struct render_links links = page->links;
    bool linked = links.repository_url != NULL && text_is_git_id(span_of(links.commit)) &&
                  path.len <= LINK_PATH_MAX_BYTES && stays_inside(path);
    buf_add_str(page->out, linked ? "[" : "");
    markdown_add_code(page->out, buf_span(&place), KIB);
    if (!linked)
        return;
    buf_addf(page->out, "](%s/blob/%s/", links.repository_url, links.commit);
    text_add_url_escaped(page->out, path, "/");
    if (line > 0)
        buf_addf(page->out, "#L%" PRId64, line);
    buf_add_byte(page->out, ')');
}

void page_add_names(const struct page *page, const struct strlist *names)
{
    size_t count = names->len;
    size_t shown = MIN_OF(count, MIN_OF(page->allow.items, NAMES_MAX));
    for (size_t i = 0; i < shown; i++) {
        buf_add_str(page->out, i == 0 ? "" : ", ");
        markdown_add_code(page->out, span_of(names->items[i]), PAGE_NAME_BYTES);
    }
    if (shown < count)
        buf_addf(page->out, " and %zu more", count - shown);
}

void page_add_left_out(const struct page *page, size_t count, const char *noun)
{
    if (count <= page->allow.items)
        return;
    buf_add_str(page->out, "Not shown: ");
    page_add_count(page->out, (int64_t)(count - page->allow.items), noun);
    buf_add_str(page->out, ".\n\n");
}

void page_add_ending(struct buf *out, int64_t status, bool timed_out)
{
    if (timed_out)
        buf_add_str(out, "timed out");
    else if (status < 0)
        buf_add_str(out, "no exit status");
    else
        buf_addf(out, "exit status %" PRId64, status);
}

void page_add_output(const struct page *page, struct span command, struct span output)
{
    if (page->allow.output_bytes == 0 || page->out->overflowed || command.len + output.len == 0)
        return;
    size_t limit = 2 * COMMAND_MAX_BYTES + page->allow.output_bytes;
    AUTO_BUF text = BUF_INIT(limit);
    if (command.len > 0) {
        buf_add_str(&text, "$ ");
        text_add_clipped(&text, span_trim(command), COMMAND_MAX_BYTES);
        buf_add_byte(&text, '\n');
    }
    text_add_clipped(&text, output, page->allow.output_bytes);
    markdown_add_block(page->out, "text", buf_span(&text), limit);
}
