#include "guest/plan/files/toml.h"

#include <cstdio>
#include <cstring>
#include <sstream>

/* Some of the library's assertions fire on bad input that it goes on to refuse. */
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_EXCEPTIONS 0
#include <toml++/toml.h>

char *toml_to_json(const char *text, char *problem, size_t size)
{
    toml::parse_result result = toml::parse(std::string_view(text));
    if (!result) {
        std::string_view what = result.error().description();
        snprintf(problem, size, "line %u: %.*s", result.error().source().begin.line,
                 static_cast<int>(what.size()), what.data());
        return nullptr;
    }
    std::ostringstream json;
    json << toml::json_formatter(result.table());
    return strdup(json.str().c_str());
}
