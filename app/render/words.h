/* words.h: what agents wrote in place of finishing. It may be a warning. */
#pragma once

#include "app/render/page.h"

void words_add(const struct page *page, const struct report *report);
