#include "app/review/monitor/confinement.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "app/review/context/caches.h"
#include "app/review/layers/layers.h"
#include "base/crypto.h"

#define SOCKET_TYPE_MASK 0xf

static const struct confine_rule reading[] = {
    /* Lines to the monitor, and a guest's streams. A pair of this type takes no address. */
    {"socketpair", {CONFINE_INT_IS(0, AF_UNIX), {1, SOCKET_TYPE_MASK, SOCK_STREAM}}},
    {"sendmsg", {{2, MSG_FASTOPEN, 0}}},
    {.calls = "recvmsg recvfrom shutdown eventfd2"},

    {"openat", {{2, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY}}},
    {.calls = "newfstatat fstat statfs getdents64 lseek pread64"},

    /* The C library sizes its arenas and its sorts by these. */
    {.calls = "sched_getaffinity sysinfo"},
    {0},
};

/* Plain files and folders. The monitor opens them later, so no link, pipe or device. */
static const struct confine_rule writing[] = {
    {"openat", {{3, S_ISUID | S_ISGID, 0}}},
    {"fchmod", {CONFINE_INT_IS(1, 0600)}},
    {.calls = "mkdir rename unlink flock fsync"},
    {0},
};

const struct confine_filter review_filter = {.threads = true, .rules = reading};
const struct confine_filter warm_filter = {.threads = true, .rules = reading, .more = writing};

static bool builds_layers(const struct review *review)
{
    return review->request->kind == REQUEST_WARM;
}

void confinement_layers(const struct review *review, struct strlist *out)
{
    if (!layers_are_allowed(review))
        return;
    AUTO_FREE char *base = layer_folder(review, STEP_SETUP);
    AUTO_FREE char *tools = layer_folder(review, STEP_TOOLS);
    strlist_add_once(out, base);
    strlist_add_once(out, tools);
}

void confinement_view(const struct review *review, struct confine_view *out)
{
    AUTO_FREE char *results = caches_shared_results(review);
    if (results != NULL)
        strlist_add(&out->read_only, results);
    confinement_layers(review, builds_layers(review) ? &out->writable : &out->read_only);
}

bool confinement_enter(const struct review *review, struct error *err)
{
    /* OpenSSL reads its config, and may load a provider, at its first use. */
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(""), digest);

    AUTO_VIEW view = {0};
    confinement_view(review, &view);
    return confine_in_view(&view, builds_layers(review) ? &warm_filter : &review_filter, err) ||
           error_wrap(err, "the review cannot be confined");
}
