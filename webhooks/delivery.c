#include "webhooks/delivery.h"

#include <stdio.h>

#include "base/text.h"
#include "webhooks/signature.h"

static bool check_signature(const struct request *request, const char *const *secrets,
                            struct error *err)
{
    struct span signature = request_header(request, "X-Hub-Signature-256");
    if (signature.len == 0)
        return error_set(err, ERR_REFUSED, "X-Hub-Signature-256 is missing");
    for (; *secrets != NULL; secrets++) {
        if (signature_matches(signature, span_of(*secrets), request->body))
            return true;
    }
    return error_set(err, ERR_REFUSED, "the signature does not match the webhook secret");
}

/* The signature does not cover headers, and these two go into logs and keys. */
static bool copy_name(const struct request *request, const char *header,
                      char out[static DELIVERY_NAME_SIZE], struct error *err)
{
    struct span value = request_header(request, header);
    if (value.len >= DELIVERY_NAME_SIZE || !text_is_name(value, "-_.:"))
        return error_set(err, ERR_INVALID, "%s is %s", header,
                         value.len == 0 ? "missing" : "malformed");
    snprintf(out, DELIVERY_NAME_SIZE, "%.*s", SPAN_ARG(value));
    return true;
}

static bool check_content_type(const struct request *request, bool *is_form, struct error *err)
{
    struct span header = request_header(request, "Content-Type");
    struct span type = {0};
    span_take_field(&header, ';', &type);
    *is_form = span_is_nocase(span_trim(type), "application/x-www-form-urlencoded");
    if (!*is_form && !span_is_nocase(span_trim(type), "application/json"))
        return error_set(
            err, ERR_INVALID,
            "Content-Type must be application/json or application/x-www-form-urlencoded");
    return true;
}

bool delivery_verify(const struct request *request, const char *const *secrets,
                     struct delivery *out, struct error *err)
{
    out->body = request->body;
    return check_signature(request, secrets, err) &&
           copy_name(request, "X-GitHub-Delivery", out->id, err) &&
           copy_name(request, "X-GitHub-Event", out->event, err) &&
           check_content_type(request, &out->is_form, err);
}
