#include "sandbox/disk/nbd.h"

#include "base/io.h"

/* The "oldstyle" greeting, after which the client has nothing to negotiate. */
#define GREETING_MAGIC UINT64_C(0x00420281861253)
#define GREETING_BYTES 152
#define FLAG_HAS_FLAGS 1

#define REQUEST_MAGIC 0x25609513
#define REQUEST_BYTES 28
#define REPLY_MAGIC 0x67446698
#define REPLY_BYTES 16
#define PAYLOAD_MAX (32 * MIB)

enum nbd_command { NBD_READ, NBD_WRITE, NBD_DISCONNECT };

struct nbd_request {
    uint32_t command; /* and its flags, of which none is offered */
    uint64_t cookie;
    uint64_t at;
    uint32_t len;
};

bool nbd_greet(int socket, const struct disk *disk, struct error *err)
{
    AUTO_BUF greeting = BUF_INIT(GREETING_BYTES);
    buf_add_str(&greeting, "NBDMAGIC");
    buf_add_be64(&greeting, GREETING_MAGIC);
    buf_add_be64(&greeting, disk_size(disk));
    buf_add_be32(&greeting, FLAG_HAS_FLAGS);
    while (greeting.len < GREETING_BYTES)
        buf_add_byte(&greeting, 0);
    return io_write_all(socket, buf_span(&greeting), DEADLINE_NEVER, err);
}

static bool read_request(int socket, struct nbd_request *out, struct error *err)
{
    char bytes[REQUEST_BYTES];
    if (!io_read_exact(socket, bytes, sizeof bytes, DEADLINE_NEVER, err))
        return false;
    struct span rest = span_bytes(bytes, sizeof bytes);
    uint32_t magic = 0;
    if (!span_take_be32(&rest, &magic) || !span_take_be32(&rest, &out->command) ||
        !span_take_be64(&rest, &out->cookie) || !span_take_be64(&rest, &out->at) ||
        !span_take_be32(&rest, &out->len) || magic != REQUEST_MAGIC ||
        out->command > NBD_DISCONNECT || out->len > PAYLOAD_MAX)
        return error_set(err, ERR_PROTOCOL, "a malformed request");
    return out->command != NBD_DISCONNECT || error_set(err, ERR_CLOSED, "the client has left");
}

/* No reply carries an error: a guest must never run on after its disk has failed. */
static bool reply(int socket, const struct nbd_request *request, struct error *err)
{
    AUTO_BUF head = BUF_INIT(REPLY_BYTES);
    buf_add_be32(&head, REPLY_MAGIC);
    buf_add_be32(&head, 0);
    buf_add_be64(&head, request->cookie);
    return io_write_all(socket, buf_span(&head), DEADLINE_NEVER, err);
}

static bool answer_read(int socket, const struct disk *disk, const struct nbd_request *request,
                        char *chunk, struct error *err)
{
    if (!reply(socket, request, err))
        return false;
    for (size_t done = 0; done < request->len; done += NBD_CHUNK) {
        size_t len = MIN_OF(NBD_CHUNK, request->len - done);
        if (!disk_read(disk, request->at + done, chunk, len, err) ||
            !io_write_all(socket, span_bytes(chunk, len), DEADLINE_NEVER, err))
            return false;
    }
    return true;
}

static bool answer_write(int socket, struct disk *disk, const struct nbd_request *request,
                         char *chunk, struct error *err)
{
    for (size_t done = 0; done < request->len; done += NBD_CHUNK) {
        size_t len = MIN_OF(NBD_CHUNK, request->len - done);
        if (!io_read_exact(socket, chunk, len, DEADLINE_NEVER, err) ||
            !disk_write(disk, request->at + done, span_bytes(chunk, len), err))
            return false;
    }
    return reply(socket, request, err);
}

bool nbd_answer(int socket, struct disk *disk, char chunk[static NBD_CHUNK], struct error *err)
{
    struct nbd_request request;
    if (!read_request(socket, &request, err))
        return false;
    if (request.command == NBD_READ)
        return answer_read(socket, disk, &request, chunk, err);
    return answer_write(socket, disk, &request, chunk, err);
}
