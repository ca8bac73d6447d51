#include "app/review/repo/parts.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/repo/lfs.h"
#include "app/review/repo/reader.h"
#include "app/review/repo/submodules.h"
#include "base/embed.h"
#include "base/path.h"

#define MAX_ATTRIBUTE_FILES 10

EMBED(checkout_script, "guest/tools/checkout.sh")
EMBED(forget_script, "guest/tools/forget-change.sh")

void parts_free(struct parts *parts)
{
    if (parts == NULL)
        return;
    snapshot_free(parts->snapshot);
    strlist_release(&parts->gaps);
    strlist_release(&parts->missing[SIDE_HEAD]);
    strlist_release(&parts->missing[SIDE_BASE]);
    strlist_release(&parts->new_sources);
    free(parts);
}

static bool mentions_lfs(const struct review *review, const char *commit, const char *path)
{
    AUTO_BUF text = BUF_INIT(MIB);
    struct error ignored = {0};
    return reader_read(review->reader, commit, path, &text, &ignored) &&
           span_contains(buf_span(&text), "filter=lfs");
}

static bool survey(const struct review *review, const char *commit, struct parts *parts,
                   struct error *err)
{
    AUTO_STRLIST files = {0};
    AUTO_STRLIST submodules = {0};
    if (!reader_list(review->reader, commit, &files, &submodules, err))
        return false;
    parts->has_submodules |= submodules.len > 0;
    for (size_t i = 0, tried = 0; i < files.len && tried < MAX_ATTRIBUTE_FILES; i++) {
        if (!parts->has_lfs && strcmp(path_name(files.items[i]), ".gitattributes") == 0) {
            parts->has_lfs = mentions_lfs(review, commit, files.items[i]);
            tried++;
        }
    }
    return true;
}

bool parts_fetch(const struct review *review, struct parts **out, struct error *err)
{
    AUTO(parts) parts = xcalloc(1, sizeof *parts);
    if (!survey(review, review->tested[SIDE_HEAD], parts, err) ||
        !survey(review, review->tested[SIDE_BASE], parts, err))
        return false;
    /* No layer holds any. */
    if ((!parts->has_submodules && !parts->has_lfs) || review->request->kind == REQUEST_WARM) {
        *out = TAKE(parts);
        return true;
    }

    AUTO(guest) guest = NULL;
    if (!guest_start_to_save(review, review->fetched, TIER_TASK, "fetch", &guest, err))
        return false;
    struct gateway_session *session = guest_gateway(guest);
    gateway_session_open(session, GATEWAY_GIT);
    if (parts->has_submodules && !submodules_fetch(guest, parts, err))
        return error_wrap(err, "fetching the submodules");
    if (parts->has_lfs && !lfs_fetch(guest, parts, err))
        return error_wrap(err, "fetching the Git LFS files");
    gateway_session_open(session, GATEWAY_CLOSED);
    if (parts->gaps.len > 0)
        parts->outage = gateway_session_outage(session);
    if (!guest_tool(guest, span_of("rm -f " PARTS_SCRATCH), NULL, NULL, err) ||
        !guest_snapshot(TAKE(guest), &parts->snapshot, err))
        return false;
    *out = TAKE(parts);
    return true;
}

struct snapshot *parts_snapshot(const struct review *review)
{
    return review->parts->snapshot != NULL ? review->parts->snapshot : review->fetched;
}

bool parts_check_out(struct guest *guest, enum side side, struct error *err)
{
    const struct review *review = guest_review(guest);
    const char *const arguments[] = {REVIEW_GIT_DIR, REVIEW_CHECKOUT, review->tested[side], NULL};
    if (!guest_tool(guest, checkout_script(), arguments, NULL, err))
        return error_wrap(err, "checking out %s", side_names[side]);
    if (review->parts->has_submodules && !submodules_populate(guest, err))
        return error_wrap(err, "checking out the submodules of %s", side_names[side]);
    if (review->parts->has_lfs && !lfs_populate(guest, review->tested[side], err))
        return error_wrap(err, "checking out the Git LFS files of %s", side_names[side]);
    return !review->hides_change || parts_forget_change(guest, err);
}

bool parts_forget_change(struct guest *guest, struct error *err)
{
    const char *const arguments[] = {REVIEW_CHECKOUT, NULL};
    return guest_tool(guest, forget_script(), arguments, NULL, err);
}

const char *parts_submodule_missing_anew(const struct parts *parts)
{
    const struct strlist *of_head = &parts->missing[SIDE_HEAD];
    for (size_t i = 0; i < of_head->len; i++) {
        if (!strlist_has(&parts->missing[SIDE_BASE], of_head->items[i]))
            return of_head->items[i];
    }
    return NULL;
}

const char *parts_missing_anew(const struct parts *parts)
{
    const char *submodule = parts_submodule_missing_anew(parts);
    return submodule == NULL && parts->head_lacks_new_lfs ? "its new Git LFS files" : submodule;
}
