/* junit.h: JUnit XML, as pytest, Surefire, CTest, Meson and most other runners write it. */
#pragma once

#include "guest/results/formats/format.h"

/* True if a file that starts with `head` has <testsuite> or <testsuites> as its root,
 * or is a TRX report. */
bool junit_is_report(struct span head);

/* Reads one report, and returns who wrote it. One with a DTD is damaged and is not
 * read, so no entity is ever expanded. The cases before any other fault count. */
enum producer junit_read(struct span xml, struct test_list *out);
