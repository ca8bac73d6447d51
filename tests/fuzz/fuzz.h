/* fuzz.h: the entry point that libFuzzer calls. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Declares fake_NAME, which other files then call in place of NAME. */
#define FAKE(name) __typeof__(name) fake_##name __asm__("__wrap_" #name)
