#include "sandbox/wire/egress.h"

bool egress_write_fields(int fd, enum egress_frame type, const char *const *fields, size_t count,
                         struct deadline by, struct error *err)
{
    AUTO_BUF body = BUF_INIT(EGRESS_HEAD_MAX);
    for (size_t i = 0; i < count; i++) {
        buf_add(&body, span_of(fields[i]));
        buf_add_byte(&body, '\0');
    }
    return buf_check(&body, "the head", err) && frame_write(fd, type, buf_span(&body), by, err);
}

static bool is_printable_ascii(struct span s)
{
    for (size_t i = 0; i < s.len; i++) {
        if (s.data[i] < ' ' || s.data[i] > '~')
            return false;
    }
    return true;
}

bool egress_split_fields(struct span body, const char **fields, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct span field;
        if (!span_has_byte(body, '\0') || !span_take_field(&body, '\0', &field) ||
            !is_printable_ascii(field))
            return false;
        fields[i] = field.len > 0 ? field.data : "";
    }
    return body.len == 0;
}
