#include "sandbox/vm/programs.h"

#include "base/embed.h"
#include "sandbox/image/cpio.h"

EMBED(agent_program, "build/guest/agent")
EMBED(proxy_program, "build/guest/proxy")
EMBED(results_program, "build/guest/results")

void programs_add_archive(struct buf *out)
{
    cpio_add_directory(out, "dev");
    cpio_add_char_device(out, "dev/console", 5, 1);
    cpio_add_file(out, "init", 0755, agent_program());
    cpio_add_file(out, "proxy", 0755, proxy_program());
    cpio_add_file(out, "results", 0755, results_program());
    cpio_finish(out);
}
