#include "guest/plan/ecosystems/services.h"

#include <string.h>

#include "base/text.h"

static const struct service_kind kinds[] = {
    {"postgresql",
     "?(*/)postgres?(ql)",
     "5432",
     {"POSTGRES_USER", "POSTGRES_PASSWORD", "POSTGRES_DB"}},
    {"mysql",
     "?(*/)@(mysql|mariadb)",
     "3306",
     {"MYSQL_USER", "MYSQL_PASSWORD", "MYSQL_DATABASE", "MYSQL_ROOT_PASSWORD"}},
    {"redis", "?(*/)@(redis|valkey)", "6379", {NULL}},
};

static const struct toolchain toolchains[] = {
    {"postgresql", .aliases = "postgres", .programs = "postgres", .package = "postgresql",
     .series = 1},
    {"mysql", .aliases = "mariadb", .programs = "mysqld", .package = "mysql-server mysql-client",
     .series = 2},
    {"redis", .programs = "redis-server", .package = "redis-server", .series = 1},
    {0},
};

const struct project_kind services_ecosystem = {"services", .toolchains = toolchains};

const struct service_kind *service_of_image(const char *image)
{
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (shell_matches(kinds[i].images, image))
            return &kinds[i];
    }
    return NULL;
}

const struct service_kind *service_of_tool(const char *tool)
{
    for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
        if (strcmp(kinds[i].tool, tool) == 0)
            return &kinds[i];
    }
    return NULL;
}

char *service_command(const struct service_kind *kind, const char *port, const json_t *env)
{
    AUTO_BUF command = BUF_INIT(SHELL_MAX_BYTES);
    for (size_t i = 0; i < ARRAY_LEN(kind->variables) && kind->variables[i] != NULL; i++) {
        const char *value = json_str_at(env, kind->variables[i]);
        if (value == NULL)
            continue;
        buf_addf(&command, "%s=", kind->variables[i]);
        text_add_shell_word(&command, span_of(value));
        buf_add_byte(&command, ' ');
    }
    buf_addf(&command, "sh " TOOLS_DIR "/start-%s.sh ", kind->tool);
    text_add_shell_word(&command, span_of(port));
    return buf_take(&command);
}
