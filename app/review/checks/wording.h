/* wording.h: a verdict in a sentence. */
#pragma once

#include "app/review/checks/verdict.h"

/* For the caller to free. Of a guest's text it quotes only host names. */
NONNULL_RESULT char *wording_of(const struct grounds *grounds, const struct judgement *judgement);
