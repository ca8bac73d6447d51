#include "guest/results/list/test_list.h"

#include <stdlib.h>

#include "guest/results/list/name.h"

/* Indexes plus one. */
struct failure_queue {
    size_t first, last;
};

bool mark_is_failure(enum mark mark)
{
    return mark == MARK_FAILED || mark == MARK_GROUP_FAILED;
}

bool mark_is_group(enum mark mark)
{
    return mark == MARK_GROUP_PASSED || mark == MARK_GROUP_FAILED;
}

static void release_item(struct listed *item)
{
    if (item->detail != NULL)
        detail_release(item->detail);
    free(item->detail);
    free(item->name);
}

void test_list_release(struct test_list *list)
{
    for (size_t i = 0; i < list->len; i++)
        release_item(&list->items[i]);
    free(list->items);
    table_release(&list->unexplained);
    *list = (struct test_list){0};
}

void test_list_raise(struct test_list *list, enum results_state state)
{
    list->state = MAX_OF(list->state, state);
}

/* Failures get extra room, so that a huge green suite cannot crowd them out. */
static bool has_room(struct test_list *list, enum mark mark)
{
    if (list->len < (size_t)RESULTS_MAX_TESTS * (mark_is_failure(mark) ? 2 : 1))
        return true;
    test_list_raise(list, RESULTS_DAMAGED);
    return false;
}

static void push(struct test_list *list, struct listed item)
{
    item.next_failure = 0;
    *ARRAY_PUSH(list->items, list->len) = item;
    list->details += item.detail != NULL;
    list->named.passed += item.mark == MARK_PASSED;
    list->named.failed += item.mark == MARK_FAILED;
    list->named.skipped += item.mark == MARK_SKIPPED;
}

static struct detail *append(struct test_list *list, enum mark mark, char *name)
{
    struct listed item = {.name = name, .mark = mark};
    if (mark_is_failure(mark) && list->details < TEST_LIST_MAX_DETAILS)
        item.detail = xcalloc(1, sizeof *item.detail);
    push(list, item);
    return item.detail;
}

static void queue_last_failure(struct test_list *list)
{
    struct span name = span_of(list->items[list->len - 1].name);
    struct failure_queue *queue = table_get(&list->unexplained, name, sizeof *queue);
    if (queue->first == 0)
        queue->first = list->len;
    else
        list->items[queue->last - 1].next_failure = list->len;
    queue->last = list->len;
}

struct detail *test_list_add(struct test_list *list, enum mark mark, struct span name)
{
    if (!has_room(list, mark))
        return NULL;
    struct detail *detail = append(list, mark, name_fit(name, RESULTS_MAX_NAME));
    if (mark == MARK_FAILED)
        queue_last_failure(list);
    return detail;
}

struct detail *test_list_explain(struct test_list *list, struct span name)
{
    AUTO_FREE char *fitted = name_fit(name, RESULTS_MAX_NAME);
    struct failure_queue *queue = table_find(&list->unexplained, span_of(fitted));
    if (queue == NULL || queue->first == 0)
        return has_room(list, MARK_FAILED) ? append(list, MARK_FAILED, TAKE(fitted)) : NULL;
    const struct listed *item = &list->items[queue->first - 1];
    queue->first = item->next_failure;
    return item->detail;
}

void test_list_regroup_last(struct test_list *list)
{
    if (list->len == 0)
        return;
    enum mark *mark = &list->items[list->len - 1].mark;
    if (*mark == MARK_PASSED) {
        list->named.passed--;
        *mark = MARK_GROUP_PASSED;
    } else if (*mark == MARK_FAILED) {
        list->named.failed--;
        *mark = MARK_GROUP_FAILED;
    }
}

/* A runner can print any number, and the sums must not wrap. */
static uint64_t excess(uint64_t total, uint64_t named)
{
    return total > named ? MIN_OF(total - named, UINT32_MAX) : 0;
}

void test_list_close(struct test_list *list, struct test_totals totals)
{
    list->unnamed.passed = excess(totals.passed, list->named.passed);
    list->unnamed.skipped = excess(totals.skipped, list->named.skipped);
    test_list_raise(list, totals.failed > list->named.failed ? RESULTS_DAMAGED : RESULTS_WHOLE);
}

void test_list_move(struct test_list *to, struct test_list *from)
{
    for (size_t i = 0; i < from->len; i++) {
        if (has_room(to, from->items[i].mark))
            push(to, from->items[i]);
        else
            release_item(&from->items[i]);
    }
    to->unnamed.passed += from->unnamed.passed;
    to->unnamed.skipped += from->unnamed.skipped;
    test_list_raise(to, from->state);
    from->len = 0;
    test_list_release(from);
}

void test_list_drop(struct test_list *list, enum mark mark)
{
    struct test_list kept = {.state = list->state};
    kept.unnamed.passed = mark == MARK_PASSED ? 0 : list->unnamed.passed;
    kept.unnamed.skipped = mark == MARK_SKIPPED ? 0 : list->unnamed.skipped;
    for (size_t i = 0; i < list->len; i++) {
        if (list->items[i].mark == mark)
            release_item(&list->items[i]);
        else
            push(&kept, list->items[i]);
    }
    list->len = 0;
    test_list_release(list);
    *list = kept;
}
