/* base.h: the macros, allocation and errors that every other file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define NONNULL_RESULT __attribute__((returns_nonnull))
#define PRINTF(fmt, args) __attribute__((format(printf, fmt, args)))

#define ARRAY_LEN(a) (sizeof(a) / sizeof((a)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)

/* AUTO(vm) declares a `struct vm *` that vm_cleanup() frees at scope exit.
 * DEFINE_CLEANUP(vm) writes that function in terms of vm_free(). */
#define AUTO(t) __attribute__((cleanup(t##_cleanup))) struct t *
#define DEFINE_CLEANUP(t)                        \
    static inline void t##_cleanup(struct t **p) \
    {                                            \
        t##_free(*p);                            \
    }
#define AUTO_FREE __attribute__((cleanup(free_cleanup)))
#define AUTO_FD __attribute__((cleanup(fd_close))) int

/* Hand ownership on, leaving nothing for the cleanup to free. */
#define TAKE(p)                     \
    __extension__({                 \
        __typeof__(p) taken_ = (p); \
        (p) = NULL;                 \
        taken_;                     \
    })
#define TAKE_FD(fd)        \
    __extension__({        \
        int taken_ = (fd); \
        (fd) = -1;         \
        taken_;            \
    })

void free_cleanup(void *pointer_to_pointer);

/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void fd_close(int *fd);

/* These abort when memory runs out. Every size that comes from outside is
 * capped before it reaches them, so no peer can bring that about. */
NONNULL_RESULT void *xcalloc(size_t count, size_t size);
NONNULL_RESULT void *xreallocarray(void *p, size_t count, size_t size);
NONNULL_RESULT char *xstrdup(const char *s);
NONNULL_RESULT char *xstrndup(const char *s, size_t len);
NONNULL_RESULT PRINTF(1, 2) char *xasprintf(const char *fmt, ...);

/* Grows a heap array by one zeroed element and yields a pointer to it. */
#define ARRAY_PUSH(array, count)                                 \
    __extension__({                                              \
        (array) = array_grow((array), (count), sizeof *(array)); \
        &(array)[(count)++];                                     \
    })
NONNULL_RESULT void *array_grow(void *array, size_t count, size_t size);

/* Wipes and frees a string that held a secret. Accepts NULL. */
void secret_free(char *secret);
#define AUTO_SECRET __attribute__((cleanup(secret_cleanup))) char *
static inline void secret_cleanup(char **p)
{
    secret_free(*p);
}

/* What a caller needs to know to decide what to do next. */
enum error_kind {
    ERR_NONE,
    ERR_SYSTEM,      /* a system or library call failed */
    ERR_INVALID,     /* bad input or a bad setting */
    ERR_TOO_BIG,     /* past a stated limit */
    ERR_TIMEOUT,     /* the deadline passed */
    ERR_CLOSED,      /* the peer went away */
    ERR_NOT_FOUND,   /* no such thing */
    ERR_REFUSED,     /* not permitted; trying again will not help */
    ERR_UNAVAILABLE, /* may work later */
    ERR_PROTOCOL,    /* the peer broke the rules */
};

/* The caller owns it: `struct error err = {0};`. Never put a secret in it. */
struct error {
    enum error_kind kind;
    char message[1024];
};

/* All three return false, so that `return error_set(...)` ends a function.
 * error_errno appends the text of errno, and maps it to a kind. error_wrap
 * puts context before the message and keeps the kind. */
#define error_set(...) (error_record(__VA_ARGS__), error_false())
#define error_errno(...) (error_record_errno(__VA_ARGS__), error_false())
#define error_wrap(...) (error_record_context(__VA_ARGS__), error_false())

/* The macros above show static analysers the result; these do the work. */
static inline bool error_false(void)
{
    return false;
}
PRINTF(3, 4) void error_record(struct error *err, enum error_kind kind, const char *fmt, ...);
PRINTF(2, 3) void error_record_errno(struct error *err, const char *fmt, ...);
PRINTF(2, 3) void error_record_context(struct error *err, const char *fmt, ...);
