#include "app/review/repo/lfs.h"

#include <stdio.h>
#include <stdlib.h>

#include "app/review/config/config.h"
#include "app/review/context/quote.h"
#include "app/review/context/record.h"
#include "app/review/repo/listing.h"
#include "app/review/repo/reader.h"
#include "base/embed.h"

#define MAX_LIST_BYTES (16 * MIB)
#define UNASKED_MAX_BYTES (100 * MIB)
#define CHANGE_MAX_BYTES GIB /* beyond base's */
#define ASKED_BY_WORKFLOW "lfs: *.?true|git[ -]lfs +(pull|fetch|checkout)"

EMBED(lfs_script, "guest/tools/lfs.sh")

struct lfs_file {
    struct lfs_object object;
    struct span path;
};

static bool take_file(struct span *list, struct lfs_file *out)
{
    struct listed_lfs_file listed;
    for (struct span line; span_take_line(list, &line);) {
        if (listing_parse_lfs_file(line, &listed)) {
            *out = (struct lfs_file){.object.size = listed.size, .path = listed.path};
            snprintf(out->object.oid, sizeof out->object.oid, "%.*s", SPAN_ARG(listed.oid));
            return true;
        }
    }
    return false;
}

static bool list_files(struct guest *guest, enum side side, struct buf *out, struct error *err)
{
    const char *commit = guest_review(guest)->tested[side];
    const char *const arguments[] = {"list", REVIEW_GIT_DIR, commit, NULL};
    AUTO_FREE char *file = xasprintf(REVIEW_GIT_DIR "/lfs/%s", commit);
    return guest_tool(guest, lfs_script(), arguments, NULL, err) &&
           vm_read_file(guest_vm(guest), file, out, err);
}

/* Adds the list's objects to a map from oid to size, unless the new ones are too large. */
static bool choose(struct span list, uint64_t most_bytes, json_t *chosen)
{
    AUTO_JSON more = json_object();
    uint64_t bytes = 0;
    for (struct lfs_file file; take_file(&list, &file);) {
        const char *oid = file.object.oid;
        if (json_object_get(chosen, oid) != NULL || json_object_get(more, oid) != NULL)
            continue;
        json_put_int(more, oid, (int64_t)file.object.size);
        bytes += file.object.size;
    }
    return bytes <= most_bytes && json_object_update(chosen, more) == 0;
}

static bool is_asked_for(const struct review *review)
{
    AUTO_BUF matches = BUF_INIT(4 * KIB);
    struct error ignored = {0};
    if (review->config->lfs_given)
        return review->config->lfs;
    return reader_search(review->reader, review->base_tip, ASKED_BY_WORKFLOW, ".github", &matches,
                         &ignored) &&
           matches.len > 0;
}

/* Says why any are left out, or gives NULL. */
static const char *choose_both(const struct review *review, struct span base, struct span head,
                               json_t *chosen)
{
    if (review->config->lfs_given && !review->config->lfs)
        return "the config says `lfs: false`";
    bool asked = is_asked_for(review);
    if (!choose(base, asked ? UINT64_MAX : UNASKED_MAX_BYTES, chosen))
        return "they take more than 100 MiB, and the config does not say `lfs: true`";
    if (!choose(head, asked ? CHANGE_MAX_BYTES : UNASKED_MAX_BYTES, chosen))
        return asked ? "the change adds more than 1 GiB" : "the change adds more than 100 MiB";
    return NULL;
}

/* Takes those that did not arrive out of `chosen`. */
static bool download(struct guest *guest, json_t *chosen, struct error *err)
{
    const struct review *review = guest_review(guest);
    AUTO_BUF oids = BUF_INIT(2 * MAX_LIST_BYTES);
    const char *oid = NULL;
    json_t *size = NULL;
    json_object_foreach (chosen, oid, size) {
        struct lfs_object object = {.size = (uint64_t)json_integer_value(size)};
        snprintf(object.oid, sizeof object.oid, "%s", oid);
        gateway_add_lfs_object(review->gateway, &object);
        buf_addf(&oids, "%s\n", oid);
    }
    record_progress(review->record, "Fetching %zu Git LFS files", json_object_size(chosen));
    const char *const arguments[] = {"fetch", REVIEW_GIT_DIR, GATEWAY_GIT_URL, PARTS_SCRATCH, NULL};
    AUTO_BUF missing = BUF_INIT(2 * MAX_LIST_BYTES);
    if (!vm_write_file(guest_vm(guest), PARTS_SCRATCH, buf_span(&oids), err) ||
        !guest_tool(guest, lfs_script(), arguments, NULL, err) ||
        !vm_read_file(guest_vm(guest), PARTS_SCRATCH, &missing, err))
        return false;
    struct span rest = buf_span(&missing);
    for (struct span line; span_take_line(&rest, &line);)
        json_object_deln(chosen, line.data, line.len);
    return true;
}

static void find_missing(struct span list, const json_t *arrived, struct strlist *paths)
{
    for (struct lfs_file file; take_file(&list, &file);) {
        if (json_object_get(arrived, file.object.oid) == NULL)
            strlist_add_span(paths, file.path);
    }
}

bool lfs_fetch(struct guest *guest, struct parts *parts, struct error *err)
{
    const struct review *review = guest_review(guest);
    AUTO_BUF base = BUF_INIT(MAX_LIST_BYTES);
    AUTO_BUF head = BUF_INIT(MAX_LIST_BYTES);
    AUTO_JSON objects = json_object();
    if (!list_files(guest, SIDE_BASE, &base, err) || !list_files(guest, SIDE_HEAD, &head, err))
        return false;
    const char *why = choose_both(review, buf_span(&base), buf_span(&head), objects);
    if (json_object_size(objects) > 0 && !download(guest, objects, err))
        return false;
    parts->has_lfs = json_object_size(objects) > 0;

    AUTO_FREE char *upstream = gateway_git_failure(review->gateway);
    if (why == NULL)
        why = upstream != NULL ? upstream : "they did not arrive whole";
    const struct span lists[] = {[SIDE_HEAD] = buf_span(&head), [SIDE_BASE] = buf_span(&base)};
    for (enum side side = 0; side < ARRAY_LEN(lists); side++) {
        AUTO_STRLIST paths = {0};
        find_missing(lists[side], objects, &paths);
        if (paths.len == 0)
            continue;
        AUTO_FREE char *names = quote_names(&paths);
        AUTO_FREE char *sentence =
            xasprintf("The checkout has only the Git LFS pointers of %s: %s.", names, why);
        strlist_add_once(&parts->gaps, sentence);
        parts->base_lacks_lfs |= side == SIDE_BASE;
    }
    /* With all of base's counted as there, only the change's own can be missing. */
    AUTO_STRLIST anew = {0};
    choose(lists[SIDE_BASE], UINT64_MAX, objects);
    find_missing(lists[SIDE_HEAD], objects, &anew);
    parts->head_lacks_new_lfs = anew.len > 0;
    return true;
}

bool lfs_populate(struct guest *guest, const char *commit, struct error *err)
{
    const char *const arguments[] = {"populate", REVIEW_CHECKOUT, commit, NULL};
    return guest_tool(guest, lfs_script(), arguments, NULL, err);
}
