/* url_path.h: what may be asked of a registry. */
#pragma once

#include "base/buf.h"

/* Adds the decoded form of a URL's path, or fails if any server, however it
 * decodes or folds paths, could take it to lead out of a folder. */
MUST_USE bool url_path_decode(struct span path, struct buf *out);

/* True if `text` is `prefix`, which has no final slash, or lies below it. */
bool url_path_is_under(const char *text, const char *prefix);

/* True for the decoded path of a file that is published once and never changes:
 * an archive or its companion, with a version in its name or its folder's.
 * Outside a registry, "latest" or a bare number may name a file that is replaced. */
bool url_path_is_package_file(struct span path, bool in_registry);
