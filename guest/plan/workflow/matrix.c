#include "guest/plan/workflow/matrix.h"

#include <ctype.h>
#include <string.h>

#include "guest/plan/files/version.h"
#include "guest/plan/workflow/expression.h"

#define MAX_CELLS 512

/* Each outweighs all that follow, and any version's rank. */
#define EXOTIC (-((int64_t)1 << 48))
#define INSTALLED ((int64_t)1 << 44)
#define STABLE ((int64_t)1 << 40)

bool matrix_is_exotic(const char *text)
{
    AUTO_FREE char *lower = span_dup(span_head(span_of(text), 100));
    for (char *c = lower; *c != '\0'; c++)
        *c = (char)tolower((unsigned char)*c);
    return shell_matches("*@(windows|macos|darwin|bsd|aarch64|[36]86|s390|ppc|riscv|mips|wasm|musl|"
                         "android|nightly|beta|canary|pypy|graal|jruby|truffle)*",
                         lower) ||
           shell_matches("@(?(*[!a-z])arm*|win*|*-@(dev|ea|rc*)|+([0-9.])t|head|tip)", lower);
}

/* A version that the image has saves a download. Otherwise the newest is best. */
static int64_t score_text(const char *key, const char *text, const struct installed *installed)
{
    if (matrix_is_exotic(text))
        return EXOTIC;
    if (strcmp(text, "stable") == 0 || span_starts(span_of(text), "lts"))
        return STABLE;
    const struct toolchain *tool =
        toolchain_named(span_before(span_before(span_of(key), "-"), "_"));
    int64_t rank = (int64_t)version_rank(span_of(text));
    if (tool == NULL || rank == 0)
        return strchr(text, '.') != NULL ? rank : 0;
    struct span version = installed->version(tool);
    return version.len > 0 && !version_is_outside(version, span_of(text)) ? INSTALLED : rank;
}

static int64_t score_cell(json_t *cell, const struct installed *installed)
{
    int64_t score = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (cell, key, value) {
        if (json_is_object(value))
            score += score_cell(value, installed);
        else if (json_is_string(value))
            score += score_text(key, json_string_value(value), installed);
        else if (json_is_true(value) && strcmp(key, "experimental") == 0)
            score += EXOTIC;
    }
    return score;
}

/* True if the cell has all of the entry's values, of those under the names in `axes`. */
static bool agrees(const json_t *cell, json_t *entry, const json_t *axes)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (entry, key, value) {
        if (json_object_get(axes, key) != NULL && !json_equal(json_object_get(cell, key), value))
            return false;
    }
    return true;
}

static json_t *multiply(json_t *axes)
{
    json_t *cells = json_pack("[{}]");
    const char *key = NULL;
    json_t *values = NULL;
    json_object_foreach (axes, key, values) {
        if (json_array_size(values) == 0)
            continue;
        AUTO_JSON before = cells;
        cells = json_array();
        for (size_t i = 0; i < json_array_size(before) * json_array_size(values) && i < MAX_CELLS;
             i++) {
            json_t *cell = json_copy(json_array_get(before, i / json_array_size(values)));
            json_object_set(cell, key, json_array_get(values, i % json_array_size(values)));
            json_array_append_new(cells, cell);
        }
    }
    return cells;
}

/* An entry adds to the cells that it agrees with, or else is a cell of its own. */
static void include(json_t *cells, const json_t *entries, const json_t *axes)
{
    size_t original = json_object_size(axes) == 0 ? 0 : json_array_size(cells);
    if (original == 0 && json_array_size(entries) > 0)
        json_array_clear(cells);
    for (size_t i = 0; i < MIN_OF(json_array_size(entries), MAX_CELLS); i++) {
        json_t *entry = json_array_get(entries, i);
        bool used = false;
        for (size_t c = 0; c < original; c++) {
            if (agrees(json_array_get(cells, c), entry, axes))
                used |= json_object_update(json_array_get(cells, c), entry) == 0;
        }
        if (!used && json_is_object(entry))
            json_array_append(cells, entry);
    }
}

static void exclude(json_t *cells, const json_t *entries, const json_t *axes)
{
    for (size_t i = 0; i < MIN_OF(json_array_size(entries), MAX_CELLS); i++) {
        for (size_t c = json_array_size(cells); c-- > 0;) {
            if (agrees(json_array_get(cells, c), json_array_get(entries, i), axes))
                json_array_remove(cells, c);
        }
    }
}

json_t *matrix_choose(const struct node *matrix, const struct installed *installed)
{
    if (matrix == NULL || matrix->type != NODE_MAP)
        return json_object();
    AUTO_JSON all = expression_value(matrix);
    AUTO_JSON axes = json_copy(all);
    json_object_del(axes, "include");
    json_object_del(axes, "exclude");
    AUTO_JSON cells = multiply(axes);
    exclude(cells, json_at(all, "exclude"), axes);
    include(cells, json_at(all, "include"), axes);

    json_t *best = NULL;
    int64_t best_score = INT64_MIN;
    for (size_t i = 0; i < json_array_size(cells); i++) {
        int64_t score = score_cell(json_array_get(cells, i), installed);
        if (score > best_score) {
            best = json_array_get(cells, i);
            best_score = score;
        }
    }
    return best == NULL ? json_object() : json_incref(best);
}

bool matrix_divides_tests(json_t *cell)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (cell, key, value) {
        if (shell_matches(
                "?(test[-_])@(shard*|split*|chunk*|partition*|group|suite|package|module|"
                "project|crate|workspace|service|app|dir|?(working-)directory|folder|path)",
                key))
            return true;
    }
    return false;
}
