/* What a review's process sends to the worker, which holds the App's key. */
#include <stdlib.h>

#include "app/protocol/message.h"
#include "app/render/check_page.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err = {0};
    enum review_phase phase = PHASE_RUNNING;
    AUTO_JSON value = NULL;
    AUTO_MESSAGE message = {0};
    if (!json_parse(span_bytes(data, size), &value, &err) ||
        !message_accept(value, &phase, &message, &err) || message.report == NULL)
        return 0;
    history_free(history_after(NULL, message.report, "head"));
    free(render_check_summary(message.report, (struct render_links){0}));
    free(render_check_log(message.report));
    return 0;
}
