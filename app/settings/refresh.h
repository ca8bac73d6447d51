/* refresh.h: secrets that are renewed in their files while the service runs. */
#pragma once

#include "base/json.h"

/* Reads each NAME_FILE of settings_share()'s result again. Where that fails, as while the
 * file is being replaced, it warns and leaves the value from start-up. */
void settings_refresh(json_t *share);
