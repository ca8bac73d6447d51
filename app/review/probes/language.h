/* language.h: the languages that the probes know, by a file's name. */
#pragma once

enum language {
    LANGUAGE_OTHER,
    LANGUAGE_PYTHON,
    LANGUAGE_SCRIPT,
    LANGUAGE_GO,
    LANGUAGE_RUST,
    LANGUAGE_C
};

/* LANGUAGE_SCRIPT is JavaScript or TypeScript, and LANGUAGE_C also C++. */
enum language language_of(const char *path);
