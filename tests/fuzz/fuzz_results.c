/* What a guest says about the tests that it ran: a check's results and output, and the probes'
 * records. A form feed parts head's record from base's. */
#include <stdlib.h>

#include "app/review/checks/trial.h"
#include "app/review/probes/probing.h"
#include "base/text.h"
#include "tests/fuzz/change.h"
#include "tests/fuzz/fuzz.h"

static struct span input;

FAKE(guest_script);
FAKE(guest_gateway);
FAKE(gateway_session_refused);
FAKE(probing_start);
FAKE(probing_instrument);
FAKE(probing_build);
FAKE(probing_test);
FAKE(probing_collect);

bool fake_guest_script(struct guest *guest, const char *const *wrapper, const char *script,
                       const char *const *env, int64_t timeout_ms, struct vm_result *result,
                       struct error *err)
{
    (void)guest, (void)wrapper, (void)script, (void)env, (void)timeout_ms, (void)err;
    *result = (struct vm_result){.exit_code = 2, .output = BUF_INIT(input.len)};
    buf_add(&result->output, input);
    return true;
}

struct gateway_session *fake_guest_gateway(struct guest *guest)
{
    (void)guest;
    return NULL;
}

void fake_gateway_session_refused(struct gateway_session *session, struct strlist *out)
{
    (void)session, (void)out;
}

bool fake_probing_start(const struct probing *probing, enum side side, const struct strlist *files,
                        struct guest **out, struct error *err)
{
    (void)probing, (void)side, (void)files, (void)out, (void)err;
    return true;
}

bool fake_probing_instrument(const struct probing *probing, struct guest *guest, struct error *err)
{
    (void)probing, (void)guest, (void)err;
    return true;
}

bool fake_probing_build(const struct probing *probing, enum side side, struct guest *guest,
                        struct error *err)
{
    (void)probing, (void)side, (void)guest, (void)err;
    return true;
}

bool fake_probing_test(const struct probing *probing, struct guest *guest, int64_t limit_ms,
                       bool *passed, struct error *err)
{
    (void)probing, (void)guest, (void)limit_ms, (void)err;
    return *passed = true;
}

bool fake_probing_collect(const struct probing *probing, struct guest *guest,
                          const struct shape *shape, void *out, struct error *err)
{
    (void)probing, (void)guest;
    struct span record = input;
    AUTO_JSON answer = NULL;
    if (span_has_byte(input, '\f'))
        span_take_field(&input, '\f', &record);
    return json_parse(record, &answer, err) && codec_decode(shape, answer, out, err);
}

static void read_as_results(void)
{
    struct results results = results_parse(input);
    if (results.ran < 0 || results.skipped < 0 ||
        (results.state == RESULTS_DAMAGED && results.tests.count > 0))
        abort();
    for (size_t i = 0; i < results.tests.count; i++) {
        const struct test *test = &results.tests.items[i];
        struct span name = span_of(test->name);
        if (!text_is_utf8(name) || text_has_control(name) ||
            tests_find(&results.tests, test->name) != test)
            abort();
    }
    tests_release(&results.tests);
}

static void read_as_output(void)
{
    AUTO_TRIAL trial = {0};
    trial_step(NULL, "", 0, &trial);
    if (trial.ending == END_PASSED || !text_is_utf8(span_of(trial.output)))
        abort();
}

static void read_as_record(probe_fn *probe)
{
    char path[] = "a.c";
    const struct strlist files = {(char *[]){path, NULL}, 1};
    struct report results = {0};
    struct probing probing = {
        .review = fuzz_review(), .results = &results, .sources = files, .edited = files};
    struct error err = {0};
    AUTO_BUF summary = BUF_INIT(KIB);
    if (probe(&probing, &summary, &err) && (summary.len == 0 || probing.covered_count > 2))
        abort();
    free(probing.covered);
    codec_release(&report_shape, &results);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input = span_bytes(data, size);
    read_as_results();
    read_as_output();
    read_as_record(probe_coverage);
    input = span_bytes(data, size);
    read_as_record(probe_sanitizers);
    return 0;
}
