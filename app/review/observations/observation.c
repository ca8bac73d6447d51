#include "app/review/observations/observation.h"

#include <string.h>

#include "base/crypto.h"
#include "base/text.h"

#define MAX_CODE_BYTES 200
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

char *finding_code(struct span text)
{
    AUTO_BUF line = BUF_INIT(3 * MAX_CODE_BYTES);
    text_add_line(&line, text_head(text, MAX_CODE_BYTES));
    AUTO_FREE char *inside = buf_take(&line);
    for (char *tick = strchr(inside, '`'); tick != NULL; tick = strchr(tick, '`'))
        *tick = '\'';
    /* Two backticks with nothing between would pair up with later ones. */
    return xasprintf("`%s%s`", inside[0] == '\0' ? " " : inside,
                     text.len > MAX_CODE_BYTES ? "..." : "");
}

uint32_t diff_added_line(const struct diff_file *file, const char *text)
{
    for (size_t h = 0; h < file->hunk_count; h++) {
        const struct diff_hunk *hunk = &file->hunks[h];
        for (size_t i = 0; i < hunk->line_count; i++) {
            if (hunk->lines[i].mark == '+' && span_contains(hunk->lines[i].text, text))
                return hunk->lines[i].new_line;
        }
    }
    return 0;
}
