/* confinement.h: what the web process may still do once it listens. */
#pragma once

#include "app/confine/confine.h"

extern const struct confine_filter web_filter;
