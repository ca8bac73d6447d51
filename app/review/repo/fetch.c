#include "app/review/repo/fetch.h"

#include <stdio.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/context/guest.h"
#include "app/review/context/record.h"
#include "base/embed.h"
#include "base/text.h"

EMBED(resolve_script, "guest/tools/resolve.sh")
EMBED(fetch_script, "guest/tools/fetch.sh")
EMBED(merge_script, "guest/tools/merge.sh")

#define SHA1_HEX_LEN 40

static bool set_commits(struct review *review, struct span head, struct span tip, struct span base)
{
    if (!text_is_git_id(head) || !text_is_git_id(tip) || !text_is_git_id(base))
        return false;
    snprintf(review->commits[SIDE_HEAD], COMMIT_ID_SIZE, "%.*s", SPAN_ARG(head));
    snprintf(review->commits[SIDE_BASE], COMMIT_ID_SIZE, "%.*s", SPAN_ARG(base));
    snprintf(review->base_tip, COMMIT_ID_SIZE, "%.*s", SPAN_ARG(tip));
    return true;
}

static bool resolve(struct review *review, struct guest *guest, struct error *err)
{
    const struct review_request *request = review->request;
    if (set_commits(review, span_of(request->head), span_of(request->base_tip),
                    span_of(request->merge_base)))
        return true;

    /* A local clone's origin/main is worth having; a server's every ref is not. */
    const char *refs = request->source.path != NULL ? "--mirror" : "--bare";
    const char *const arguments[] = {GATEWAY_GIT_URL, refs, request->head, request->base_tip, NULL};
    AUTO_BUF output = BUF_INIT(KIB);
    if (!guest_tool(guest, resolve_script(), arguments, &output, err))
        return false;
    struct span rest = span_trim(buf_span(&output)), head, tip;
    if (!span_take_field(&rest, ' ', &head) || !span_take_field(&rest, ' ', &tip) ||
        !set_commits(review, head, tip, rest))
        return error_set(err, ERR_PROTOCOL, "git gave no commit ids: %s", buf_str(&output));
    return true;
}

/* Empty if it is not known, as in a merge queue. */
static const char *base_branch(const struct review_request *request)
{
    if (request->pull != NULL)
        return request->pull->base_ref;
    struct span ref = span_of(request->base_tip);
    if (text_is_git_id(ref))
        return "";
    if (!span_skip(&ref, "refs/heads/"))
        span_skip(&ref, "origin/");
    return ref.data;
}

static bool fetch(const struct review *review, struct guest *guest, struct error *err)
{
    const char *head = review->commits[SIDE_HEAD];
    const char *format = strlen(head) == SHA1_HEX_LEN ? "sha1" : "sha256";
    const char *const arguments[] = {GATEWAY_GIT_URL,
                                     REVIEW_GIT_DIR,
                                     format,
                                     head,
                                     review->commits[SIDE_BASE],
                                     review->base_tip,
                                     base_branch(review->request),
                                     NULL};
    return guest_tool(guest, fetch_script(), arguments, NULL, err);
}

static void test_as_merged(struct review *review, struct span merge)
{
    snprintf(review->tested[SIDE_HEAD], COMMIT_ID_SIZE, "%.*s", SPAN_ARG(merge));
    memcpy(review->tested[SIDE_BASE], review->base_tip, COMMIT_ID_SIZE);
    review->merged = true;
}

static bool merge(struct review *review, struct guest *guest, struct error *err)
{
    const char *head = review->commits[SIDE_HEAD];
    const char *base = review->commits[SIDE_BASE];
    if (strcmp(base, review->base_tip) == 0) {
        test_as_merged(review, span_of(head));
        return true;
    }
    const char *const arguments[] = {REVIEW_GIT_DIR, head, review->base_tip, base, NULL};
    AUTO_BUF output = BUF_INIT(KIB);
    if (!guest_tool(guest, merge_script(), arguments, &output, err))
        return error_wrap(err, "merging the change into the base branch");

    struct span answer = span_trim(buf_span(&output));
    if (text_is_git_id(answer))
        test_as_merged(review, answer);
    else if (span_is(answer, "conflict"))
        memcpy(review->tested, review->commits, sizeof review->tested);
    else
        return error_set(err, ERR_PROTOCOL, "git gave no merge: %s", buf_str(&output));
    return true;
}

bool fetch_commits(struct review *review, struct error *err)
{
    AUTO(guest) guest = NULL;
    if (!guest_start_to_save(review, review->template, TIER_TASK, "fetch", &guest, err))
        return false;

    record_progress(review->record, "Fetching the commits");
    gateway_session_open(guest_gateway(guest), GATEWAY_GIT);
    bool resolved = review->base_tip[0] != '\0' || resolve(review, guest, err);
    if (!resolved || !fetch(review, guest, err)) {
        /* The host knows more about a failure upstream than the guest was told. */
        AUTO_FREE char *upstream = gateway_git_failure(review->gateway);
        if (upstream != NULL)
            error_set(err, ERR_UNAVAILABLE, "%s", upstream);
        return error_wrap(err, "fetching the commits");
    }
    gateway_session_open(guest_gateway(guest), GATEWAY_CLOSED);
    return merge(review, guest, err) && guest_snapshot(TAKE(guest), &review->fetched, err);
}
