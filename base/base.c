#include "base/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void free_cleanup(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

static void *allocated(void *p)
{
    if (p == NULL) {
        fputs("glovebox: out of memory\n", stderr);
        abort();
    }
    return p;
}

void *xcalloc(size_t count, size_t size)
{
    return allocated(calloc(MAX_OF(count, 1), MAX_OF(size, 1)));
}

void *xreallocarray(void *p, size_t count, size_t size)
{
    return allocated(reallocarray(p, MAX_OF(count, 1), MAX_OF(size, 1)));
}

char *xstrdup(const char *s)
{
    return allocated(strdup(s));
}

char *xstrndup(const char *s, size_t len)
{
    return allocated(strndup(s, len));
}

char *xasprintf(const char *fmt, ...)
{
    char *s = NULL;
    va_list ap;
    va_start(ap, fmt);
    int len = vasprintf(&s, fmt, ap);
    va_end(ap);
    return allocated(len < 0 ? NULL : s);
}

void *array_grow(void *array, size_t count, size_t size)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if (array == NULL || (count & (count - 1)) == 0)
        array = xreallocarray(array, count == 0 ? 1 : count * 2, size);
    memset((char *)array + count * size, 0, size);
    return array;
}

void secret_free(char *secret)
{
    if (secret != NULL)
        explicit_bzero(secret, strlen(secret));
    free(secret);
}

PRINTF(3, 0)
static void compose(struct error *err, const char *cause, const char *fmt, va_list ap)
{
    /* An argument may point into err->message, so format beside it. */
    char text[sizeof err->message];
    vsnprintf(text, sizeof text, fmt, ap);
    size_t used = strlen(text);
    if (*cause != '\0' && snprintf(text + used, sizeof text - used, ": %s", cause) < 0)
        text[used] = '\0';
    memcpy(err->message, text, sizeof text);
}

void error_record(struct error *err, enum error_kind kind, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    compose(err, "", fmt, ap);
    va_end(ap);
    err->kind = kind;
}

static enum error_kind kind_of_errno(int number)
{
    switch (number) {
    case ENOENT:
        return ERR_NOT_FOUND;
    case EPIPE:
    case ECONNRESET:
        return ERR_CLOSED;
    case ENOSPC:
    case EDQUOT:
        return ERR_UNAVAILABLE;
    case ETIMEDOUT:
        return ERR_TIMEOUT;
    default:
        return ERR_SYSTEM;
    }
}

void error_record_errno(struct error *err, const char *fmt, ...)
{
    int number = errno;
    char text[128];
    va_list ap;
    va_start(ap, fmt);
    compose(err, strerror_r(number, text, sizeof text), fmt, ap);
    va_end(ap);
    err->kind = kind_of_errno(number);
    errno = number;
}

void error_record_context(struct error *err, const char *fmt, ...)
{
    va_list ap;
    va_start(ap, fmt);
    compose(err, err->message, fmt, ap);
    va_end(ap);
}
