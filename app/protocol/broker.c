/* broker.c: the list of deliveries, which has a line for each: "ID EVENT IS_FORM SIZE". */
#include "app/protocol/broker.h"

#include <stdio.h>

#include "base/text.h"

void broker_list_add(struct buf *list, const char *id, const char *event, bool is_form, size_t size)
{
    buf_addf(list, "%s %s %d %zu\n", id, event, is_form, size);
}

static bool take_name(struct span *line, char out[static BROKER_NAME_SIZE])
{
    struct span name;
    if (!span_take_field(line, ' ', &name) || name.len >= BROKER_NAME_SIZE ||
        !text_is_name(name, "-_.:"))
        return false;
    snprintf(out, BROKER_NAME_SIZE, "%.*s", SPAN_ARG(name));
    return true;
}

static bool parse_line(struct span line, size_t room, struct broker_delivery *out)
{
    if (!take_name(&line, out->id) || !take_name(&line, out->event))
        return false;
    out->is_form = span_skip(&line, "1 ");
    uint64_t size = 0;
    if ((!out->is_form && !span_skip(&line, "0 ")) || !span_to_number(line, room, &size))
        return false;
    out->size = size;
    return true;
}

bool broker_list_parse(struct span list, struct broker_delivery **out, size_t *count, size_t *bytes,
                       struct error *err)
{
    *count = *bytes = 0;
    for (struct span line; span_take_field(&list, '\n', &line);) {
        if (*count == BROKER_MAX_DELIVERIES)
            return error_set(err, ERR_PROTOCOL, "it lists too many deliveries");
        struct broker_delivery *delivery = ARRAY_PUSH(*out, *count);
        if (!parse_line(line, BROKER_MAX_BODY_BYTES - *bytes, delivery))
            return error_set(err, ERR_PROTOCOL, "delivery %zu is malformed or too large", *count);
        *bytes += delivery->size;
    }
    return true;
}
