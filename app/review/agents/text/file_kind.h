/* file_kind.h: what sort of file a change touches.
 * Only names count. A "generated" header would let a change hide any file. */
#pragma once

#include "app/review/repo/diff.h"

/* Bits, in the order in which files are reviewed. */
enum file_kind {
    FILE_CODE = 1,
    FILE_TEST = 2,
    FILE_LOCK = 4,
    FILE_GENERATED = 8,
    FILE_BINARY = 16,
    FILE_DOCS = 32,
    FILE_ANY = 63,
};

enum file_kind file_kind_of(const struct diff_file *file);
