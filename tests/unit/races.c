/* Linked into each program that runs under ThreadSanitizer. */

const char *suppressions(void) __asm__("__tsan_default_suppressions");

/* OpenSSL 3.5 orders its tables with atomics, which the sanitizer cannot see in a library. */
const char *suppressions(void)
{
    return "called_from_lib:libcrypto.so.3\n";
}
