#include "sandbox/image/cpio.h"

#include <string.h>
#include <sys/stat.h>

struct cpio_entry {
    const char *name;
    mode_t mode;
    struct span contents;
    unsigned major;
    unsigned minor;
};

static void align(struct buf *out)
{
    buf_add(out, span_bytes("\0\0\0", (4 - out->len % 4) % 4));
}

static void add_entry(struct buf *out, struct cpio_entry entry)
{
    enum { INODE, MODE, UID, GID, LINKS, TIME, SIZE, MAJOR = 9, MINOR, NAME_SIZE, SUM, FIELDS };
    size_t name_size = strlen(entry.name) + 1;
    const size_t fields[FIELDS] = {
        [MODE] = entry.mode,   [LINKS] = 1,           [SIZE] = entry.contents.len,
        [MAJOR] = entry.major, [MINOR] = entry.minor, [NAME_SIZE] = name_size,
    };
    if (entry.contents.len > UINT32_MAX)
        out->overflowed = true;

    align(out);
    buf_add_str(out, "070701");
    for (size_t i = 0; i < FIELDS; i++)
        buf_addf(out, "%08zx", fields[i]);
    buf_add(out, span_bytes(entry.name, name_size));
    align(out);
    buf_add(out, entry.contents);
    align(out);
}

void cpio_add_directory(struct buf *out, const char *name)
{
    add_entry(out, (struct cpio_entry){.name = name, .mode = S_IFDIR | 0755});
}

void cpio_add_file(struct buf *out, const char *name, mode_t permissions, struct span contents)
{
    add_entry(out, (struct cpio_entry){
                       .name = name, .mode = S_IFREG | permissions, .contents = contents});
}

void cpio_add_char_device(struct buf *out, const char *name, unsigned major, unsigned minor)
{
    add_entry(out, (struct cpio_entry){
                       .name = name, .mode = S_IFCHR | 0600, .major = major, .minor = minor});
}

void cpio_finish(struct buf *out)
{
    add_entry(out, (struct cpio_entry){.name = "TRAILER!!!"});
}
