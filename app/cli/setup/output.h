/* output.h: the settings file and the key file that `glovebox setup` writes. */
#pragma once

#include "app/settings/settings.h"

struct output {
    char *env_path; /* both are absolute */
    char *key_path;
    struct settings *settings; /* those already in the file, under those given */
};

/* AUTO_OUTPUT output = {0}; */
#define AUTO_OUTPUT __attribute__((cleanup(output_release))) struct output
void output_release(struct output *output);

/* Fails now if saving would fail later, or would replace an App's secrets:
 * GitHub gives the key out only once. */
MUST_USE bool output_prepare(const char *path, const struct settings *given, struct output *out,
                             struct error *err);

/* Writes the key, and adds to the file all that it takes to act as the App.
 * Both get mode 0600. */
MUST_USE bool output_save(const struct output *output, int64_t app_id, struct span key_pem,
                          const char *webhook_secret, struct error *err);
