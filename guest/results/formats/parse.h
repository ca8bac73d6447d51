/* parse.h: from all that a check printed and wrote to one list. */
#pragma once

#include "guest/results/list/test_list.h"

/* `reports` are JUnit XML documents, in the order in which namesakes are numbered. */
void parse_results(struct span output, const struct span *reports, size_t count,
                   struct test_list *out);
