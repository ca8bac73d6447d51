/* metrics.h: Prometheus's text format. Names are given without "glovebox_".
 * Nothing is escaped, and nothing needs to be: no text from outside belongs here. */
#pragma once

#include "base/buf.h"

#define METRICS_MAX_BYTES (64 * KIB)

/* Starts a family. One whose name ends in _total is a counter, any other a gauge. */
void metrics_describe(struct buf *out, const char *name, const char *help);
void metrics_add_labelled(struct buf *out, const char *name, const char *label, const char *value,
                          int64_t number);

/* A whole family of one sample. */
void metrics_add(struct buf *out, const char *name, const char *help, int64_t number);
