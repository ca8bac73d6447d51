#include "app/review/gateway/git_fetch.h"

#include <string.h>

void git_fetch_release(struct git_fetch *fetch)
{
    buf_release(&fetch->body);
}

bool git_fetch_recognise(struct exchange *x, struct git_fetch *out)
{
    struct git_fetch fetch = {.x = x, .body = BUF_INIT(EGRESS_UPLOAD_MAX)};
    if (exchange_is(x, "GET")) {
        fetch.suffix = "/info/refs?service=git-upload-pack";
        fetch.answer_type = "application/x-git-upload-pack-advertisement";
    } else if (exchange_is(x, "POST")) {
        fetch.suffix = EGRESS_UPLOAD_PACK;
        fetch.answer_type = "application/x-git-upload-pack-result";
        fetch.has_body = true;
    } else {
        return false;
    }
    struct span target = span_of(x->target);
    if (!span_ends(target, fetch.suffix))
        return false;
    fetch.repository = span_head(target, target.len - strlen(fetch.suffix));
    *out = fetch;
    return true;
}

bool git_fetch_read_body(struct git_fetch *fetch, struct error *err)
{
    uint32_t type = 0;
    if (!fetch->has_body)
        return true;
    if (!frame_read(fetch->x->fd, deadline_in(GUEST_PATIENCE_MS), &type, &fetch->body, err))
        return false;
    return type == EGRESS_UPLOAD || error_set(err, ERR_PROTOCOL, "the request has no body");
}

bool git_fetch_is_version_2(const struct git_fetch *fetch)
{
    return strcmp(fetch->x->git_protocol, "version=2") == 0;
}
