#include "app/review/probes/language.h"

#include <string.h>

#include "base/span.h"

enum language language_of(const char *path)
{
    static const char *const endings[] = {
        [LANGUAGE_PYTHON] = "py",
        [LANGUAGE_SCRIPT] = "js cjs mjs jsx ts cts mts tsx",
        [LANGUAGE_GO] = "go",
        [LANGUAGE_RUST] = "rs",
        [LANGUAGE_C] = "c cc cpp cxx h hh hpp",
    };
    const char *dot = strrchr(path, '.');
    if (dot == NULL || span_ends(span_of(path), ".d.ts"))
        return LANGUAGE_OTHER;
    for (size_t language = 0; language < ARRAY_LEN(endings); language++) {
        struct span rest = span_of(endings[language]);
        for (struct span ending; span_take_field(&rest, ' ', &ending);) {
            if (span_is(ending, dot + 1))
                return (enum language)language;
        }
    }
    return LANGUAGE_OTHER;
}
