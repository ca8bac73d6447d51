/* html.h: the only ways by which text from a run gets into a page.
 * All of it lands between tags, never in an attribute. */
#pragma once

#include <stdio.h>

#include "base/json.h"

/* All that comes before the body. */
void html_begin(FILE *to, struct span title);

void html_text(FILE *to, struct span text);

/* These write nothing when there is no text. `attributes` is ours, such as
 * " class=dim". */
void html_element(FILE *to, const char *tag, const char *attributes, struct span text);
void html_block(FILE *to, const char *heading, struct span text);

/* A status, verdict or severity, coloured by what it means. */
void html_badge(FILE *to, struct span word);
