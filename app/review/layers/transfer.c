#include "app/review/layers/transfer.h"

#include <pthread.h>
#include <stdlib.h>

#include "app/review/context/monitor.h"
#include "base/crypto.h"
#include "base/embed.h"

#define PROGRAM GUEST_WORK "/.inputs"
#define LIST GUEST_WORK "/.inputs-list"

EMBED(inputs_program, "build/guest/inputs")
EMBED(layer_script, "guest/tools/layer.sh")

static char version[2 * SHA256_HEX_SIZE];

static void compute_version(void)
{
    crypto_sha256_hex(inputs_program(), version);
    crypto_sha256_hex(layer_script(), version + SHA256_HEX_SIZE - 1);
}

const char *transfer_version(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_version);
    return version;
}

bool transfer_compare(struct guest *source, const char *commit, struct span inputs,
                      enum layer_fit *fit, struct buf *touched, struct error *err)
{
    const struct review *review = guest_review(source);
    const char *const arguments[] = {"compare",
                                     REVIEW_GIT_DIR,
                                     PROGRAM,
                                     LIST,
                                     commit,
                                     review->tested[SIDE_BASE],
                                     review->tested[SIDE_HEAD],
                                     NULL};
    AUTO_BUF output = BUF_INIT(KIB);
    if (!vm_write_file(guest_vm(source), PROGRAM, inputs_program(), err) ||
        !vm_write_file(guest_vm(source), LIST, inputs, err) ||
        !guest_tool(source, layer_script(), arguments, &output, err))
        return false;
    struct span answer = span_trim(buf_span(&output));
    *fit = span_is(answer, "fits") ? LAYER_FITS : LAYER_UNFIT;
    if (span_skip(&answer, "touched")) {
        *fit = LAYER_TOUCHED;
        buf_add(touched, span_trim(answer));
    }
    return true;
}

bool transfer_send(struct guest *source, struct span script, const char *const *arguments, int *out,
                   struct error *err)
{
    AUTO_FD file = -1;
    if (!monitor_new_file(guest_review(source), &file, err))
        return false;
    if (!guest_tool_to_file(source, script, arguments, file, err))
        return false;
    *out = TAKE_FD(file);
    return true;
}

bool transfer_send_all(struct guest *source, int *file, struct error *err)
{
    return transfer_send(source, layer_script(),
                         (const char *const[]){"send-all", GUEST_WORK, NULL}, file, err);
}

bool transfer_send_change(struct guest *source, const char *commit, int *file, struct error *err)
{
    const char *const arguments[] = {"send-change", REVIEW_GIT_DIR, commit, NULL};
    return transfer_send(source, layer_script(), arguments, file, err);
}

bool transfer_receive_all(struct guest *guest, int file, struct error *err)
{
    const char *const arguments[] = {"receive-all", GUEST_WORK, NULL};
    return guest_tool_from_file(guest, layer_script(), arguments, file, err);
}

bool transfer_receive_change(struct guest *guest, int file, enum side side, struct error *err)
{
    const char *const arguments[] = {"receive-change", REVIEW_CHECKOUT, PROGRAM,
                                     guest_review(guest)->tested[side], NULL};
    return guest_tool_from_file(guest, layer_script(), arguments, file, err);
}

bool transfer_start_recording(struct guest *guest, const char *step, char **command,
                              struct error *err)
{
    if (!vm_write_file(guest_vm(guest), PROGRAM, inputs_program(), err))
        return false;
    AUTO_FREE char *words = guest_script_words(step);
    *command = xasprintf("chmod +x " PROGRAM "\nexec " PROGRAM " record " LIST " %s", words);
    return true;
}

bool transfer_take_recording(struct guest *guest, struct buf *inputs, struct error *err)
{
    return vm_read_file(guest_vm(guest), LIST, inputs, err) &&
           guest_tool(guest, span_of("rm " LIST), NULL, NULL, err);
}
