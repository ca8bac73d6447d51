#include "webhooks/form.h"

#include <openssl/crypto.h>
#include <string.h>

static bool take_escaped_byte(struct span *s, char *byte)
{
    struct span digits;
    if (!span_take(s, 2, &digits))
        return false;
    int high = OPENSSL_hexchar2int((unsigned char)digits.data[0]);
    int low = OPENSSL_hexchar2int((unsigned char)digits.data[1]);
    *byte = (char)(high * 16 + low);
    return high >= 0 && low >= 0;
}

static bool decode(struct span s, struct buf *out)
{
    for (struct span next; span_take(&s, 1, &next);) {
        char byte = next.data[0];
        if (byte == '+')
            byte = ' ';
        else if (byte == '%' && !take_escaped_byte(&s, &byte))
            return false;
        buf_add_byte(out, byte);
    }
    return true;
}

static bool is_named(struct span encoded, const char *name)
{
    AUTO_BUF decoded = BUF_INIT(strlen(name));
    return encoded.len <= 3 * strlen(name) && decode(encoded, &decoded) && !decoded.overflowed &&
           span_is(buf_span(&decoded), name);
}

bool form_field(struct span form, const char *name, struct buf *out, struct error *err)
{
    bool found = false;
    for (struct span field; span_take_field(&form, '&', &field);) {
        struct span key;
        if (!span_take_field(&field, '=', &key) || !is_named(key, name))
            continue;
        if (found)
            return error_set(err, ERR_INVALID, "the form has more than one %s field", name);
        if (!decode(field, out))
            return error_set(err, ERR_INVALID, "the form's %s field has a bad %% escape", name);
        found = true;
    }
    if (!found)
        return error_set(err, ERR_INVALID, "the form has no %s field", name);
    return buf_check(out, name, err);
}
