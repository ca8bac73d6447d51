/* setting_names.h: the name of every setting, to catch a misspelt one. */
#pragma once

/* Without their prefix, up to a NULL. A secret's NAME_FILE, and the settings of
 * a private registry, are not listed. */
extern const char *const setting_names[];
