/* An answer of GitHub's API, also as a file's contents. */
#include <stdlib.h>

#include "app/github/api/answer.h"
#include "app/github/api/contents.h"
#include "tests/fuzz/answer.h"
#include "tests/fuzz/fuzz.h"

static json_t *answered;

FAKE(github_call);

bool fake_github_call(struct github_client *client, const struct github_call *call, json_t **out,
                      struct error *err)
{
    (void)client, (void)call, (void)err;
    *out = json_incref(answered);
    return true;
}

static void read_as_file(json_t *value)
{
    struct error err = {0};
    AUTO_BUF file = BUF_INIT(KIB);
    answered = value;
    if (github_read_file_by(NULL, "main", "a", &file, &err) &&
        file.len > json_span_at(value, "content").len)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_HTTP_RESPONSE answer = {0};
    if (!fuzz_answer(span_bytes(data, size), &answer))
        return 0;
    AUTO_FREE char *next = answer_next_page(&answer);
    AUTO_JSON value = NULL;
    struct error err = {0};
    bool ok = answer_read(&answer, &value, &err);
    int64_t wait_ms = answer_wait_ms(&answer);
    if (wait_ms > 2 * HOUR_MS || (wait_ms >= 0 && err.kind != ERR_UNAVAILABLE) ||
        (ok && answer.status / 100 != 2) || span_has_byte(span_of(err.message), '\n'))
        abort();
    if (ok)
        read_as_file(value);
    return 0;
}
