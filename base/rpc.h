/* rpc.h: requests from a confined process, which may have been taken over, to one with more rights.
 *
 * The two share a link, which is a Unix socket. For each request the asker sends a new socket over
 * it, the line, and the other process serves that on a thread of its own. So any thread may ask,
 * and none waits for another. Nothing here has a deadline: a handler sets its own. */
#pragma once

#include "base/buf.h"
#include "base/strlist.h"

#define RPC_NUMBERS 6
#define RPC_TEXTS 4
#define RPC_FDS 2
#define RPC_TEXT_MAX_BYTES (32 * KIB)

/* A request or an answer. The list of a table's requests says what each uses of it. One that was
 * received owns its descriptors, and what it points to. */
struct rpc_message {
    uint32_t type; /* of a request */
    int64_t numbers[RPC_NUMBERS];
    const char *texts[RPC_TEXTS];
    struct span bytes;
    int fds[RPC_FDS];
    size_t fd_count;
    struct buf storage;
};

/* AUTO_RPC answer = {0}; */
#define AUTO_RPC __attribute__((cleanup(rpc_release))) struct rpc_message
void rpc_release(struct rpc_message *message);

/* A list of strings as a message's bytes, and back. The first gives a view of `out`. */
struct span rpc_pack(const struct strlist *list, struct buf *out);
void rpc_unpack(struct span bytes, struct strlist *out);

/* Replaces *answer, which may be NULL. The handler's error becomes ours, and a lost line
 * is ERR_UNAVAILABLE. */
MUST_USE bool rpc_ask(int link, const struct rpc_message *request, struct rpc_message *answer,
                      struct error *err);

/* The same in steps, for a line that carries more than one request or answer. */
MUST_USE bool rpc_dial(int link, int *line, struct error *err);
MUST_USE bool rpc_ask_on(int line, const struct rpc_message *request, struct rpc_message *answer,
                         struct error *err);
MUST_USE bool rpc_await(int line, struct rpc_message *answer, struct error *err);

/* Closes *line, once its handler has returned. */
void rpc_hang_up(int *line);

struct rpc_line {
    int fd;
    bool answered;
    struct error breach; /* if the asker has broken the rules: how */
};

/* A handler's failure is sent as an answer, and so is its success if it has sent none. It is given
 * no number below 0. */
struct rpc_rule {
    bool (*handle)(void *context, const struct rpc_message *request, struct rpc_line *line,
                   struct error *err);
    size_t texts; /* exactly so many are not NULL, from the first */
    size_t max_bytes;
    size_t fds;
};

/* All that may be asked, by type. */
struct rpc_table {
    const struct rpc_rule *rules;
    size_t count;
};

MUST_USE bool rpc_answer(struct rpc_line *line, const struct rpc_message *answer,
                         struct error *err);

/* Serves the line's next request. False if there was none, or it broke the rules. */
bool rpc_serve_next(struct rpc_line *line, const struct rpc_table *table, void *context);

struct rpc_server;

/* Serves `link`, which stays the caller's. `on_breach` may be NULL, and may end the process. */
MUST_USE bool rpc_server_start(int link, const struct rpc_table *table, void *context,
                               void (*on_breach)(const struct error *breach),
                               struct rpc_server **out, struct error *err);

/* Shuts the link down, and returns after every handler has. */
void rpc_server_free(struct rpc_server *server);
