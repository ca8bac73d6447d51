/* tokens.c: libraries copy a token freely. The process is started so that freed memory
 * is overwritten, which leaves the copies that are still held, and the stack. */
#include "app/review/repo/tokens.h"

#include <string.h>

#include "app/review/context/record.h"
#include "app/review/gateway/gateway.h"

/* More than an HTTPS request takes. */
#define STACK_BYTES (256 * KIB)

static void wipe(char *token)
{
    if (token != NULL)
        explicit_bzero(token, strlen(token));
}

__attribute__((noinline)) static void wipe_stack(void)
{
    char below[STACK_BYTES];
    explicit_bzero(below, sizeof below);
}

void tokens_end(const struct review *review)
{
    const struct request_source *source = &review->request->source;
    gateway_close_git(review->gateway);
    wipe(source->token);
    for (size_t i = 0; i < source->submodule_count; i++)
        wipe(source->submodules[i].token);
    wipe_stack();
    record_fetched(review->record);
}
