#include "app/worker/runs/earlier.h"

/* Each costs the next review a VM. Past this, the oldest are no longer followed up. */
#define MAX_FINDINGS 100

static bool lists_finding(const json_t *list, const char *fingerprint)
{
    size_t i = 0;
    const json_t *item = NULL;
    json_array_foreach (list, i, item) {
        const char *other =
            json_is_string(item) ? json_string_value(item) : json_str_at(item, "fingerprint");
        if (span_is(span_of(other), fingerprint))
            return true;
    }
    return false;
}

static json_t *open_findings(const json_t *earlier, const json_t *report)
{
    const json_t *found = json_at(report, "findings");
    json_t *open = json_array();
    size_t i = 0;
    json_t *finding = NULL;
    json_array_foreach (json_at(earlier, "findings"), i, finding) {
        const char *fingerprint = json_str_at(finding, "fingerprint");
        if (fingerprint && !lists_finding(json_at(report, "fixed"), fingerprint) &&
            !lists_finding(found, fingerprint))
            json_array_append(open, finding);
    }
    json_array_foreach (found, i, finding) {
        if (i < MAX_FINDINGS && json_str_at(finding, "fingerprint"))
            json_array_append(open, finding);
    }
    while (json_array_size(open) > MAX_FINDINGS)
        json_array_remove(open, 0);
    return open;
}

static json_t *file_ids(const json_t *report)
{
    json_t *ids = json_object();
    size_t i = 0;
    const json_t *file = NULL;
    json_array_foreach (json_at(report, "files"), i, file) {
        const char *path = json_str_at(file, "path");
        if (path)
            json_put_str(ids, path, json_str_at(file, "patch_id"));
    }
    return ids;
}

json_t *earlier_after(const json_t *earlier, const json_t *report, const char *head, bool covers)
{
    json_t *next = json_object();
    if (covers) {
        json_put_str(next, "head", head);
        json_put(next, "file_ids", file_ids(report));
    } else if (json_str_at(earlier, "head")) {
        json_put_str(next, "head", json_str_at(earlier, "head"));
        json_put(next, "file_ids", json_incref(json_at(earlier, "file_ids")));
    }
    json_put(next, "findings", open_findings(earlier, report));
    return next;
}
