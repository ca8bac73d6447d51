#include "app/review/observations/observation.h"

#include "base/crypto.h"

#define FINGERPRINT_DIGITS 16

void observation_add(json_t *findings, const struct diff *diff, const struct observation *finding)
{
    AUTO_FREE char *identity = xasprintf("evidence %s %s", finding->kind, finding->subject);
    char fingerprint[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(identity), fingerprint);
    fingerprint[FINGERPRINT_DIGITS] = '\0';

    bool placed = finding->path != NULL && finding->line > 0;
    json_t *out = json_object();
    json_put_str(out, "agent", "evidence");
    json_put_str(out, "path", finding->path);
    if (placed)
        json_put_int(out, "line", finding->line);
    json_put_bool(out, "in_diff",
                  placed &&
                      diff_covers(diff_find(diff, finding->path), finding->line, finding->line));
    json_put_str(out, "severity", finding->severity);
    json_put_str(out, "title", finding->title);
    json_put_str(out, "body", finding->body);
    json_put_str(out, "proof", "unproven");
    json_put_bool(out, "confirmed", true);
    json_put_str(out, "fingerprint", fingerprint);
    json_array_append_new(findings, out);
}
