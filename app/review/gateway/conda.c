#include "app/review/gateway/conda.h"

#include "app/review/gateway/config.h"
#include "base/crypto.h"
#include "base/embed.h"
#include "base/fs.h"
#include "base/text.h"

#define INSTALLER GUEST_WORK "/install-tools.py"
#define ANSWER_MAX_MS (10 * MINUTE_MS)
#define OUTPUT_MAX_BYTES (16 * KIB)

EMBED(conda_installer, "guest/tools/install-tools.py")

static bool ask(struct snapshot *template, const struct vm_options *options, const char *const *env,
                struct buf *answer, struct error *err)
{
    const struct vm_command command = {.argv = (const char *const[]){"python3", INSTALLER, NULL},
                                       .env = env,
                                       .timeout_ms = ANSWER_MAX_MS,
                                       .output_limit = OUTPUT_MAX_BYTES};
    AUTO(vm) vm = NULL;
    AUTO_VM_RESULT result = {0};
    if (!vm_start(template, options, &vm, err) ||
        !vm_write_file(vm, INSTALLER, conda_installer(), err) ||
        !vm_run(vm, &command, &result, err))
        return false;
    if (result.timed_out)
        return error_set(err, ERR_UNAVAILABLE, "the installer of toolchains ran out of time");
    struct span rest = span_trim(buf_span(&result.output));
    struct span last = {0};
    while (span_take_line(&rest, &last))
        continue;
    if (result.exit_code != 0)
        return error_set(err, ERR_REFUSED, "%.*s", SPAN_ARG(text_head(last, 200)));
    buf_add(answer, last);
    return true;
}

bool conda_find(const char *folder, struct snapshot *template, const struct vm_options *options,
                const char *const *env, char **out, struct error *err)
{
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(snapshot_template_key(template)), digest);
    AUTO_FREE char *path = xasprintf("%s/%s.conda", folder, digest);
    AUTO_BUF answer = BUF_INIT(OUTPUT_MAX_BYTES);
    struct error ignored = {0};
    if (fs_read(path, &answer, &ignored))
        return gateway_config_prefix(buf_str(&answer), out, err);
    AUTO_FREE char *prefix = NULL;
    if (!ask(template, options, env, &answer, err) ||
        !gateway_config_prefix(buf_str(&answer), &prefix, err) ||
        !fs_write(path, span_of(prefix), 0600, err))
        return false;
    *out = TAKE(prefix);
    return true;
}
