/* listing.h: the lines in which git, in a guest, lists what a commit holds. A pull request
 * chooses the names in them. Pure: the results point into the line. */
#pragma once

#include "base/span.h"

struct listed_file {
    struct span type, id, path;
};

/* "MODE TYPE ID", a tab and the path. */
bool listing_parse_file(struct span line, struct listed_file *out);

struct listed_submodule {
    struct span commit, name, path, url;
};

/* Those four, with tabs between them. */
bool listing_parse_submodule(struct span line, struct listed_submodule *out);

struct listed_lfs_file {
    struct span oid, path;
    uint64_t size;
};

/* "OID SIZE PATH". */
bool listing_parse_lfs_file(struct span line, struct listed_lfs_file *out);

struct listed_match {
    struct span path, text;
    uint32_t line;
};

/* "PATH:LINE:TEXT". */
bool listing_parse_match(struct span line, struct listed_match *out);
