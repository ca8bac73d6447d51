/* server.h: the settings that say where the model is, and how to be let in. */
#pragma once

#include "app/settings/settings.h"
#include "llm/llm.h"

/* What the options point into, besides the settings. */
struct model_server {
    char *url;
    struct strlist headers;
    json_t *aws_credentials;
};

/* Fills in that part of `llm`, whose provider is set. The LLM_ settings have been checked.
 * Release *server, which starts as {0}, whatever the result. */
MUST_USE bool server_read(const struct settings *s, struct model_server *server,
                          struct llm_options *llm, struct error *err);

/* After that, what only the sender of requests needs. */
MUST_USE bool server_read_secrets(const struct settings *s, struct model_server *server,
                                  struct llm_options *llm, struct error *err);
void server_release(struct model_server *server);
