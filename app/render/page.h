/* page.h: one body to post, written so that it fits. */
#pragma once

#include "app/protocol/report.h"
#include "app/render/markdown.h"

/* Bytes of a name, and of a sentence, from a report. */
#define PAGE_NAME_BYTES 200
#define PAGE_SENTENCE_BYTES 500

/* Where links lead. Without a URL or a commit, places are shown as text. */
struct render_links {
    const char *repository_url;
    const char *commit;
};

/* How much is shown. A part whose allowance is 0 is left out. */
struct allowance {
    size_t prose_bytes;  /* of a model's text */
    size_t script_bytes; /* of a reproducer or a fix */
    size_t output_bytes; /* of what a command printed */
    size_t items;        /* of any one list */
};

struct page {
    struct buf *out;
    struct allowance allow;
    struct render_links links;
};

typedef void page_write_fn(const struct page *page, const void *subject);

/* Calls `write` with less and less allowance until the result fits in
 * MARKDOWN_BODY_MAX_BYTES, and says so if anything had to go. Whole parts are
 * dropped, so no fence or fold is ever left open. The caller frees the result. */
NONNULL_RESULT char *page_fit(page_write_fn *write, const void *subject, struct render_links links);

/* Adds "1 check" or "12,345 checks". */
void page_add_count(struct buf *out, int64_t count, const char *noun);

void page_add_duration(struct buf *out, int64_t ms);

/* Adds the start of a commit id, which GitHub links. */
void page_add_commit(struct buf *out, const char *commit);

/* Adds PATH:LINE, as a link where there can be one. */
void page_add_place(const struct page *page, struct span path, int64_t line);

/* Adds the names as code spans with commas, and how many were left out. */
void page_add_names(const struct page *page, const struct strlist *names);

/* For a list of `count` items that was cut at the allowance: a paragraph that says so. */
void page_add_left_out(const struct page *page, size_t count, const char *noun);

/* Adds "exit status 1" or "timed out". A negative status stands for none. */
void page_add_ending(struct buf *out, int64_t status, bool timed_out);

/* Adds a block with the command, if there is one, and what it printed. */
void page_add_output(const struct page *page, struct span command, struct span output);
