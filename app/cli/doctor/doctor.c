#include "app/cli/doctor/doctor.h"

#include <stdio.h>

#include "base/text.h"

#define DETAIL_MAX_BYTES (16 * KIB)

/* Details quote servers and programs, which must not control the terminal. */
static void print_line(const char *verdict, const char *subject, const char *text)
{
    AUTO_BUF safe = BUF_INIT(3 * DETAIL_MAX_BYTES);
    text_add_line(&safe, text_head(span_of(text), DETAIL_MAX_BYTES));
    printf("%-4s  %-17s  %s\n", verdict, subject, buf_str(&safe));
    fflush(stdout);
}

void doctor_pass(const char *subject, const char *fmt, ...)
{
    AUTO_BUF detail = BUF_INIT(DETAIL_MAX_BYTES);
    va_list ap;
    va_start(ap, fmt);
    buf_vaddf(&detail, fmt, ap);
    va_end(ap);
    print_line("ok", subject, buf_str(&detail));
}

void doctor_warn(struct doctor *d, const char *subject, const char *detail, const char *remedy)
{
    d->warnings++;
    print_line("WARN", subject, detail);
    print_line("", "", remedy);
}

bool doctor_fail(struct doctor *d, const char *subject, const char *detail, const char *remedy)
{
    d->failures++;
    print_line("FAIL", subject, detail);
    print_line("", "", remedy);
    return false;
}
