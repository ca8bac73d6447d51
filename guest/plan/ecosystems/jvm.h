/* jvm.h: what Maven and Gradle share. */
#pragma once

#include "base/span.h"

/* The Java release after the first of `markers` that has one, with "1.8" as "8". May be empty. */
struct span jvm_release_after(const char *text, const char *const *markers);
