#include "base/strlist.h"

#include <stdlib.h>
#include <string.h>

#include "base/buf.h"

void strlist_release(struct strlist *list)
{
    for (size_t i = 0; i < list->len; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct strlist){0};
}

static void push(struct strlist *list, char *owned)
{
    if (list->items == NULL)
        list->items = array_grow(NULL, 0, sizeof *list->items);
    list->items = array_grow(list->items, list->len + 1, sizeof *list->items);
    list->items[list->len++] = owned;
}

void strlist_add(struct strlist *list, const char *s)
{
    push(list, xstrdup(s));
}

void strlist_add_span(struct strlist *list, struct span s)
{
    push(list, span_dup(s));
}

void strlist_addf(struct strlist *list, const char *fmt, ...)
{
    struct buf text = BUF_INIT(SIZE_MAX - 1);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&text, fmt, ap);
    va_end(ap);
    push(list, buf_take(&text));
}

void strlist_add_all(struct strlist *list, ...)
{
    va_list ap;
    va_start(ap, list);
    for (const char *s = va_arg(ap, const char *); s != NULL; s = va_arg(ap, const char *))
        strlist_add(list, s);
    va_end(ap);
}

bool strlist_has(const struct strlist *list, const char *s)
{
    for (size_t i = 0; i < list->len; i++) {
        if (strcmp(list->items[i], s) == 0)
            return true;
    }
    return false;
}

const char *const *strlist_vector(const struct strlist *list)
{
    static const char *const empty[] = {NULL};
    return list->items == NULL ? empty : (const char *const *)list->items;
}

void strlist_add_once(struct strlist *list, const char *s)
{
    if (!strlist_has(list, s))
        strlist_add(list, s);
}
