/* embed.h: files that are built into the program, so that it needs no data
 * folder. The Makefile rebuilds an object when a file that it embeds changes. */
#pragma once

#include "base/span.h"

/* At file scope. Defines `static struct span name(void)`, whose bytes are
 * followed by a NUL. `path` is a string literal, relative to the source root. */
#define EMBED(name, path)                                                                 \
    __asm__(".pushsection .rodata\n" #name "_begin:\n.incbin \"" path "\"\n" #name        \
            "_end:\n.byte 0\n.popsection");                                               \
    extern const char name##_begin[] __attribute__((visibility("hidden")));               \
    extern const char name##_end[] __attribute__((visibility("hidden")));                 \
    static struct span name(void)                                                         \
    {                                                                                     \
        return span_bytes(name##_begin, (uintptr_t)name##_end - (uintptr_t)name##_begin); \
    }
