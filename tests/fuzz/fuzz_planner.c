/* A repository's manifests and workflows, through the planner. */
#include <stdlib.h>

#include "app/protocol/plan.h"
#include "guest/plan/planner.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool read_input(void *context, const char *path, struct buf *out)
{
    (void)path;
    buf_add(out, *(struct span *)context);
    return true;
}

static bool has(const char *name)
{
    return name[0] != 'r';
}

static struct span version(const struct toolchain *tool)
{
    (void)tool;
    return span_of("3.13.5");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {
        "package.json", "pyproject.toml", "go.mod",
        "Cargo.toml",   "CMakeLists.txt", "Makefile",
        "meson.build",  "pom.xml",        ".github/workflows/ci.yml"};
    struct span input = span_bytes(data, size);
    AUTO_JSON request =
        json_pack("{sb sb sb}", "workflows", true, "conda", true, "registries", true);
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        AUTO_STRLIST files = {0};
        AUTO_STRLIST problems = {0};
        strlist_add_all(&files, names[i], ".nvmrc", "a/package.json", NULL);
        AUTO_JSON answer =
            planner_plan(request, &(struct tree){&files, read_input, &input, &problems},
                         &(struct installed){has, version});
        AUTO(plan) plan = xcalloc(1, sizeof *plan);
        struct error err = {0};
        if (!codec_decode(&plan_shape, answer, plan, &err))
            abort();
    }
    return 0;
}
