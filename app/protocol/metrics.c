#include "app/protocol/metrics.h"

#include <inttypes.h>

void metrics_describe(struct buf *out, const char *name, const char *help)
{
    buf_addf(out, "# HELP glovebox_%s %s\n# TYPE glovebox_%s %s\n", name, help, name,
             span_ends(span_of(name), "_total") ? "counter" : "gauge");
}

void metrics_add_labelled(struct buf *out, const char *name, const char *label, const char *value,
                          int64_t number)
{
    buf_addf(out, "glovebox_%s{%s=\"%s\"} %" PRId64 "\n", name, label, value, number);
}

void metrics_add(struct buf *out, const char *name, const char *help, int64_t number)
{
    metrics_describe(out, name, help);
    buf_addf(out, "glovebox_%s %" PRId64 "\n", name, number);
}
