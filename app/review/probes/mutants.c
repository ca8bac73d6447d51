/* The mutants probe: does any test notice a small mistake in a changed line that it runs? */
#include <stdlib.h>
#include <string.h>

#include "app/review/probes/mutation.h"
#include "app/review/probes/probing.h"
#include "app/review/repo/reader.h"

#define MAX_MUTANTS 4
#define MAX_CANDIDATES 1000
/* A mutant may well loop for ever. */
#define LIMIT_FACTOR 3
#define LIMIT_EXTRA_MS (30 * SECOND_MS)

struct mutant_site {
    struct covered_line place;
    char *to;
};

/* Splits a file around a line, whose end of line stays in *after. */
static void find_line(struct span text, uint32_t number, struct span *before, struct span *line,
                      struct span *after)
{
    struct span rest = text;
    *line = span_tail(text, 0);
    for (uint32_t n = 0; n < number && span_take_line(&rest, line); n++)
        continue;
    *before = span_head(text, (size_t)(line->data - text.data));
    *after = span_tail(text, text.len - before->len - line->len);
}

static bool read_source(const struct probing *probing, const char *path, struct buf *out,
                        struct error *err)
{
    buf_truncate(out, 0);
    const struct review *review = probing->review;
    return reader_read(review->reader, review->tested[SIDE_HEAD], path, out, err);
}

static char *mutate(const char *path, struct span text, uint32_t number)
{
    struct span before, line, after, end, next = {0};
    find_line(text, number, &before, &line, &after);
    /* Rust keeps its tests at the end of the file that they are about. */
    if (span_contains(before, "\n#[cfg(test)]\nmod "))
        return NULL;
    span_take_line(&after, &end);
    span_take_line(&after, &next);
    return mutation_of(language_of(path), line, next);
}

static bool list_sites(const struct probing *probing, struct mutant_site **sites, size_t *count,
                       struct error *err)
{
    AUTO_BUF text = BUF_INIT(PROBING_MAX_SOURCE_BYTES);
    for (size_t i = 0; i < MIN_OF(probing->covered_count, MAX_CANDIDATES); i++) {
        struct covered_line place = probing->covered[i];
        bool is_new_file = i == 0 || place.file != probing->covered[i - 1].file;
        if (is_new_file && !read_source(probing, place.file->path, &text, err))
            return false;
        char *to = mutate(place.file->path, span_bytes(buf_str(&text), text.len), place.line);
        if (to != NULL)
            *ARRAY_PUSH(*sites, *count) = (struct mutant_site){place, to};
    }
    return true;
}

/* One that does not compile is no mutant. */
static bool try_site(struct probing *probing, const struct mutant_site *site, struct error *err)
{
    const char *path = site->place.file->path;
    AUTO_BUF text = BUF_INIT(PROBING_MAX_SOURCE_BYTES);
    AUTO_BUF edited = BUF_INIT(2 * PROBING_MAX_SOURCE_BYTES);
    struct span before, line, after;
    if (!read_source(probing, path, &text, err))
        return false;
    find_line(span_bytes(buf_str(&text), text.len), site->place.line, &before, &line, &after);
    buf_add(&edited, before);
    buf_add_str(&edited, site->to);
    buf_add(&edited, after);

    AUTO(guest) guest = NULL;
    AUTO_FREE char *in_guest = xasprintf(REVIEW_CHECKOUT "/%s", path);
    if (!probing_start(probing, SIDE_HEAD, NULL, &guest, err) ||
        !vm_write_file(guest_vm(guest), in_guest, buf_span(&edited), err))
        return false;
    if (strrchr(path, '.')[1] == 'h' && !probing_touch_sources(probing, guest, err))
        return false;
    if (!probing_build(probing, SIDE_HEAD, guest, err))
        return err->kind == ERR_INVALID;
    bool survived = false;
    int64_t limit_ms = LIMIT_FACTOR * probing_tests_ms(probing) + LIMIT_EXTRA_MS;
    if (!probing_test(probing, guest, limit_ms, &survived, err))
        return false;
    struct report *results = probing->results;
    *ARRAY_PUSH(results->mutants, results->mutant_count) = (struct mutant){
        .path = xstrdup(path),
        .line = site->place.line,
        .from = codec_text(span_trim(line)),
        .to = codec_text(span_trim(span_of(site->to))),
        .survived = survived,
    };
    return true;
}

bool probe_mutants(struct probing *probing, struct buf *summary, struct error *err)
{
    AUTO_FREE struct mutant_site *sites = NULL;
    size_t count = 0;
    bool ok = list_sites(probing, &sites, &count, err);
    size_t wanted = MIN_OF(count, MAX_MUTANTS);
    for (size_t i = 0; ok && i < wanted; i++)
        ok = try_site(probing, &sites[i * count / wanted], err);
    for (size_t i = 0; i < count; i++)
        free(sites[i].to);

    const struct report *results = probing->results;
    size_t noticed = 0;
    for (size_t i = 0; i < results->mutant_count; i++)
        noticed += !results->mutants[i].survived;
    if (results->mutant_count > 0)
        buf_addf(summary, "the tests notice %zu of %zu", noticed, results->mutant_count);
    return ok || results->mutant_count > 0;
}
