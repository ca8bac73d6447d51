#include "guest/results/list/encode.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "guest/results/list/name.h"

#define MAX_FIRST_LINE 64

struct name_use {
    size_t count;
    struct listed *group;
};

static struct name_use *use_of(struct table *names, const char *name)
{
    return table_get(names, span_of(name), sizeof(struct name_use));
}

/* A failure wins. The other entry loses its name, and is not written. */
static void merge_group(struct table *names, struct listed *item)
{
    struct name_use *use = use_of(names, item->name);
    struct listed *spare = item;
    if (use->group == NULL || (mark_is_failure(item->mark) && !mark_is_failure(use->group->mark))) {
        spare = use->group;
        *use = (struct name_use){.count = 1, .group = item};
    }
    if (spare != NULL)
        free(TAKE(spare->name));
}

static void number_namesake(struct table *names, struct listed *item)
{
    struct name_use *use = use_of(names, item->name);
    if (++use->count == 1)
        return;
    /* Another test may really be called "NAME (2)". */
    for (;; use->count++) {
        AUTO_FREE char *number = xasprintf(" (%zu)", use->count);
        AUTO_FREE char *stem = name_fit(span_of(item->name), RESULTS_MAX_NAME - strlen(number));
        AUTO_FREE char *name = xasprintf("%s%s", stem, number);
        struct name_use *numbered = use_of(names, name);
        if (numbered->count == 0) {
            numbered->count = 1;
            free(item->name);
            item->name = TAKE(name);
            return;
        }
    }
}

static void make_names_unique(struct test_list *list)
{
    AUTO_TABLE names = {0};
    for (size_t i = 0; i < list->len; i++) {
        if (mark_is_group(list->items[i].mark))
            merge_group(&names, &list->items[i]);
    }
    for (size_t i = 0; i < list->len; i++) {
        if (!mark_is_group(list->items[i].mark))
            number_namesake(&names, &list->items[i]);
    }
}

/* False if a limit left some out. */
static bool add_lines(const struct test_list *list, bool failures, size_t *count, struct buf *out)
{
    for (size_t i = 0; i < list->len; i++) {
        const struct listed *item = &list->items[i];
        if (item->name == NULL || mark_is_failure(item->mark) != failures)
            continue;
        size_t start = out->len;
        buf_add(out, span_bytes((const char[]){(char)item->mark, ' '}, 2));
        buf_add_str(out, item->name);
        buf_add_byte(out, '\n');
        if (item->detail != NULL && *count < TEST_LIST_MAX_DETAILS)
            detail_write(item->detail, out);
        if (out->overflowed || ++*count > RESULTS_MAX_TESTS) {
            buf_truncate(out, start);
            return false;
        }
    }
    return true;
}

void encode_results(struct test_list *list, struct buf *out)
{
    make_names_unique(list);
    AUTO_BUF lines = BUF_INIT(RESULTS_MAX_BYTES - MAX_FIRST_LINE);
    size_t count = 0;
    if (!add_lines(list, true, &count, &lines) || !add_lines(list, false, &count, &lines))
        test_list_raise(list, RESULTS_DAMAGED);
    buf_addf(out, "results %s %" PRIu64 " %" PRIu64 "\n", results_state_names[list->state],
             MIN_OF(list->unnamed.passed, INT32_MAX), MIN_OF(list->unnamed.skipped, INT32_MAX));
    buf_add(out, buf_span(&lines));
}
