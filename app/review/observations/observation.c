#include "app/review/observations/observation.h"

#include "base/crypto.h"

void observation_add(struct report *report, const struct diff *diff,
                     const struct observation *observation)
{
    AUTO_FREE char *identity =
        xasprintf(FINDING_BY_HOST " %s %s", observation->kind, observation->subject);
    char digest[SHA256_HEX_SIZE];
    crypto_sha256_hex(span_of(identity), digest);
    uint32_t line = observation->path != NULL ? observation->line : 0;
    *ARRAY_PUSH(report->findings, report->finding_count) = (struct finding){
        .agent = xstrdup(FINDING_BY_HOST),
        .path = codec_optional(observation->path),
        .line = line,
        .in_diff = line > 0 && diff_covers(diff_find(diff, observation->path), line, line),
        .severity = observation->severity,
        .title = xstrdup(observation->title),
        .body = xstrdup(observation->body),
        .confirmed = true,
        .fingerprint = xstrndup(digest, FINGERPRINT_SIZE - 1),
    };
}
