/* probes.h: what the probes have shown, for the check's page. */
#pragma once

#include "app/render/page.h"

void probes_add(const struct page *page, const struct report *report);
