/* go_event.h: a line of `go test -json`. A large suite prints a million, so they are
 * read in place and not as JSON documents. */
#pragma once

#include "base/buf.h"

/* Go splits long output over events, so a longer line is not one of its own. */
#define GO_EVENT_MAX (64 * KIB)

/* Views of the line, still in JSON's escapes. */
struct go_event {
    struct span action, package, test, output;
};

/* False if the line is anything else. The compiler's events have no package. */
bool go_event_parse(struct span line, struct go_event *event);

/* Adds one of an event's strings without its escapes. */
void go_event_add_text(struct buf *out, struct span escaped);

/* Adds "package::Test", or the package alone. */
void go_event_add_name(struct buf *out, const struct go_event *event);

/* True for pass, fail and skip. */
bool go_event_is_result(const struct go_event *event);
