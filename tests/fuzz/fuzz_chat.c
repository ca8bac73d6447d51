#include <stdlib.h>

#include "app/worker/events/chat.h"
#include "base/text.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *body = span_dup(span_bytes(data, size));
    AUTO_CHAT_COMMAND command = chat_parse(body, "app");
    bool needs_argument = command.verb == CHAT_ASK || command.verb == CHAT_RUN;
    if ((command.verb != CHAT_NONE && !chat_may_address(body, "app")) ||
        (needs_argument && !command.argument) || !text_is_utf8(span_of(command.argument)))
        abort();
    return 0;
}
