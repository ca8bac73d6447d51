#include "app/review/warm/go_cache.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "app/review/context/record.h"
#include "app/review/layers/transfer.h"
#include "base/embed.h"
#include "base/fs.h"

#define SCRIPT GUEST_WORK "/.go-cache.sh"

EMBED(go_cache_script, "guest/tools/go-cache.sh")

static bool fill(const struct review *review, const char *build, struct snapshot *parent, int *file,
                 struct error *err)
{
    static const char *const wrapper[] = {"sh", SCRIPT, "fill", NULL};
    AUTO(guest) guest = NULL;
    AUTO_VM_RESULT result = {0};
    if (!guest_start(review, parent, TIER_TASK, "warm:build", &guest, err) ||
        !vm_write_file(guest_vm(guest), SCRIPT, go_cache_script(), err) ||
        !guest_script(guest, wrapper, build, NULL, 0, &result, err))
        return false;
    if (result.exit_code != 0)
        return error_set(err, ERR_INVALID, "filling it ended with status %d", result.exit_code);
    return transfer_send(guest, go_cache_script(), (const char *const[]){"send", NULL}, file, err);
}

/* As a word of its own, unlike in `cargo build`. */
static bool uses_go(const char *command)
{
    AUTO_FREE char *text = xasprintf(" %.*s", SPAN_ARG(span_of(command)));
    return fnmatch("*[![:alnum:]]go @(test|build)*", text, FNM_EXTMATCH) == 0;
}

bool go_cache_add(const struct review *review, const struct plan *plan, struct snapshot **snapshot,
                  struct error *err)
{
    const char *build = plan_command(plan, STEP_BUILD);
    if (!uses_go(build))
        return true;
    record_progress(review->record, "Running build on base, to keep Go's cache");
    AUTO_FD file = -1;
    AUTO(guest) guest = NULL;
    struct snapshot *richer = NULL;
    if (!fill(review, build, *snapshot, &file, err) ||
        !guest_start_to_save(review, *snapshot, TIER_TASK, "warm:base", &guest, err) ||
        !guest_tool_from_file(guest, span_of("tar -xf - -C /"), NULL, file, err) ||
        !guest_snapshot(TAKE(guest), &richer, err))
        return error_wrap(err, "Go's build cache is not kept");
    snapshot_free(*snapshot);
    *snapshot = richer;
    return true;
}
