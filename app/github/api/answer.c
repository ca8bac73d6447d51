#include "app/github/api/answer.h"

#include <time.h>

#include "base/text.h"

/* GitHub's advice for a secondary limit that names no time. */
#define UNNAMED_WAIT_MS MINUTE_MS
#define LONGEST_WAIT_MS (2 * HOUR_MS)
#define ERROR_BODY_MAX_BYTES (64 * KIB)
#define QUOTE_MAX_BYTES 300

int64_t answer_clock_ahead_ms(const struct http_response *answer)
{
    const char *date = http_header(answer, "Date");
    struct tm fields = {0};
    if (date == NULL || strptime(date, "%a, %d %b %Y %H:%M:%S GMT", &fields) == NULL)
        return 0;
    return timegm(&fields) * SECOND_MS - clock_unix_ms();
}

static int64_t primary_wait_ms(const struct http_response *answer)
{
    uint64_t reset = 0;
    if (!span_is(span_of(http_header(answer, "x-ratelimit-remaining")), "0") ||
        !span_to_number(span_of(http_header(answer, "x-ratelimit-reset")), UINT32_MAX, &reset))
        return -1;
    int64_t their_now_ms = clock_unix_ms() + answer_clock_ahead_ms(answer);
    return MAX_OF((int64_t)reset * SECOND_MS - their_now_ms, SECOND_MS);
}

int64_t answer_wait_ms(const struct http_response *answer)
{
    struct span body = buf_span(&answer->body);
    bool may_be_limit = answer->status == 403 || answer->status == 429;
    int64_t wait_ms = may_be_limit || answer->status == 503 ? http_retry_after_ms(answer) : -1;
    if (wait_ms < 0 && may_be_limit)
        wait_ms = primary_wait_ms(answer);
    if (wait_ms < 0 && may_be_limit && (answer->status == 429 || span_contains(body, "rate limit")))
        wait_ms = UNNAMED_WAIT_MS;
    return MIN_OF(wait_ms, LONGEST_WAIT_MS);
}

/* A 422 is not always the request's fault. Only its words tell. */
static enum error_kind kind_of_422(struct span body)
{
    if (span_contains(body, "No commit found"))
        return ERR_NOT_FOUND;
    bool may_pass = span_contains(body, "too quickly") || span_contains(body, "ry again");
    return may_pass ? ERR_UNAVAILABLE : ERR_INVALID;
}

static enum error_kind kind_of(const struct http_response *answer)
{
    if (answer->status >= 500 || answer->status == 408 || answer_wait_ms(answer) >= 0)
        return ERR_UNAVAILABLE;
    switch (answer->status) {
    case 401:
    case 403:
        return ERR_REFUSED;
    case 404:
    case 410:
        return ERR_NOT_FOUND;
    case 409:
        return ERR_INVALID;
    case 422:
        return kind_of_422(buf_span(&answer->body));
    default:
        return ERR_PROTOCOL;
    }
}

static void add_quote(struct buf *out, const char *before, struct span text)
{
    if (text.len == 0)
        return;
    buf_add_str(out, before);
    text_add_line(out, text_head(text, QUOTE_MAX_BYTES));
}

static void add_reasons(struct buf *out, const struct http_response *answer)
{
    AUTO_JSON body = NULL;
    struct error not_json = {0};
    if (answer->body.len > ERROR_BODY_MAX_BYTES ||
        !json_parse(buf_span(&answer->body), &body, &not_json))
        return;
    add_quote(out, ": ", json_span_at(body, "message"));

    /* Some calls list strings, and others objects. */
    const json_t *first = json_array_get(json_at(body, "errors"), 0);
    add_quote(out, ": ", span_of(json_string_value(first)));
    add_quote(out, ": ", json_span_at(first, "message"));
    if (kind_of(answer) == ERR_REFUSED)
        add_quote(out, "; it needs ",
                  span_of(http_header(answer, "X-Accepted-GitHub-Permissions")));
}

bool answer_read(const struct http_response *answer, json_t **out, struct error *err)
{
    if (answer->status < 200 || answer->status > 299) {
        AUTO_BUF reasons = BUF_INIT(4 * KIB);
        add_reasons(&reasons, answer);
        return error_set(err, kind_of(answer), "GitHub answered %d%s", answer->status,
                         buf_str(&reasons));
    }
    *out = NULL;
    if (answer->body.len > 0 && !json_parse(buf_span(&answer->body), out, err))
        return error_set(err, ERR_PROTOCOL, "GitHub answered %d, but not in JSON", answer->status);
    return true;
}

char *answer_next_page(const struct http_response *answer)
{
    struct span rest = span_of(http_header(answer, "Link"));
    struct span parameters;
    struct span target = {0};
    while (span_take_field(&rest, '<', &parameters)) {
        if (target.len > 0 && span_contains(parameters, "rel=\"next\""))
            return span_dup(target);
        if (!span_take_field(&rest, '>', &target))
            break;
    }
    return NULL;
}
