/* The input is all that a Firecracker that has been taken over says on a socket. */
#include <stdlib.h>
#include <sys/socket.h>

#include "base/io.h"
#include "base/text.h"
#include "sandbox/vmm/firecracker_api.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span input = span_head(span_bytes(data, size), 32 * KIB);
    for (int dial = 0; dial < 2; dial++) {
        struct error err = {0};
        AUTO_FD fd = -1;
        AUTO_FD peer = -1;
        if (!io_socketpair(&fd, &peer, &err) || !io_write_all(peer, input, DEADLINE_NEVER, &err))
            abort();
        shutdown(peer, SHUT_WR);
        bool ok = dial ? firecracker_dial(fd, 52, DEADLINE_NEVER, &err)
                       : firecracker_call(fd, DEADLINE_NEVER, &err, "PUT /vm", "{}");
        if (ok ? !span_starts(input, dial ? "OK " : "HTTP/1.1 204")
               : span_has_byte(span_of(err.message), '\n'))
            abort();
    }
    struct error err = {0};
    struct span version;
    if (firecracker_check_version(input, &version, &err) && text_has_control(version))
        abort();
    return 0;
}
