#include "sandbox/image/kernel.h"

#include <archive.h>
#include <stdlib.h>
#include <string.h>

#include "base/fs.h"
#include "sandbox/image/cpio.h"

#define FILE_LIMIT (128 * MIB)

/* Offsets in a bzImage, from Linux's x86 boot protocol. */
#define SECTOR_SIZE 512
#define AT_SETUP_SECTORS 0x1f1
#define AT_MAGIC 0x202
#define AT_PAYLOAD_OFFSET 0x248
#define AT_PAYLOAD_LENGTH 0x24c

/* The file systems ask for crc32c by name, so it is no dependency of theirs. */
static const char *const wanted_modules[] = {
    "crc32c_generic", "virtio_mmio", "virtio_blk", "virtio_console",
    "virtio_rng",     "vmgenid",     "vsock",      "vmw_vsock_virtio_transport",
    "erofs",          "overlay",     "ext4",
};

struct module_set {
    const char *directory;
    struct buf loadable; /* a path on each line */
    struct buf built_in;
    struct strlist seen;
    unsigned count;
    struct buf *archive;
};

static bool read_stream(struct archive *stream, struct span packed, struct buf *out)
{
    struct archive_entry *entry = NULL;
    if (archive_read_open_memory(stream, packed.data, packed.len) != ARCHIVE_OK ||
        archive_read_next_header(stream, &entry) != ARCHIVE_OK)
        return false;
    char chunk[64 * KIB];
    la_ssize_t got = 0;
    while (!out->overflowed && (got = archive_read_data(stream, chunk, sizeof chunk)) > 0)
        buf_add(out, span_bytes(chunk, (size_t)got));
    return got >= 0;
}

static bool decompress_elf(struct span packed, struct buf *out, struct error *err)
{
    struct archive *stream = archive_read_new();
    if (stream == NULL)
        return error_set(err, ERR_SYSTEM, "out of memory");
    archive_read_support_format_raw(stream);
    archive_read_support_filter_xz(stream);
    archive_read_support_filter_zstd(stream);
    bool whole = packed.len > 0 && read_stream(stream, packed, out);
    archive_read_free(stream);
    if (!whole || !span_starts(buf_span(out), "\177ELF"))
        return error_set(err, ERR_INVALID, "it holds no ELF file packed with xz or zstd");
    return buf_check(out, "its contents", err);
}

static bool slice(struct span s, size_t offset, size_t len, struct span *out)
{
    return span_take(&s, offset, out) && span_take(&s, len, out);
}

static bool little_endian_at(struct span s, size_t offset, size_t len, size_t *out)
{
    struct span bytes;
    if (!slice(s, offset, len, &bytes))
        return false;
    for (*out = 0; len > 0; len--)
        *out = *out << 8 | (unsigned char)bytes.data[len - 1];
    return true;
}

bool image_kernel_extract(struct span bzimage, struct buf *out, struct error *err)
{
    /* The kernel's build appends the unpacked size, which is not part of the stream. */
    const size_t trailer = 4;
    size_t sectors = 0, offset = 0, len = 0;
    struct span magic, payload;
    if (!slice(bzimage, AT_MAGIC, 4, &magic) || !span_is(magic, "HdrS") ||
        !little_endian_at(bzimage, AT_SETUP_SECTORS, 1, &sectors) ||
        !little_endian_at(bzimage, AT_PAYLOAD_OFFSET, 4, &offset) ||
        !little_endian_at(bzimage, AT_PAYLOAD_LENGTH, 4, &len) || len < trailer ||
        !slice(bzimage, (sectors + 1) * SECTOR_SIZE + offset, len - trailer, &payload))
        return error_set(err, ERR_INVALID, "it is not a whole bzImage");
    return decompress_elf(payload, out, err);
}

/* In a module's name, '-' and '_' are the same. */
static char *module_name(struct span path)
{
    AUTO_FREE char *copy = span_dup(path);
    const char *file = basename(copy);
    char *name = xstrndup(file, strcspn(file, "."));
    for (char *dash = name; (dash = strchr(dash, '-')) != NULL;)
        *dash = '_';
    return name;
}

static bool find_module(const struct buf *list, const char *name, struct span *path)
{
    for (struct span rest = buf_span(list); span_take_line(&rest, path);) {
        AUTO_FREE char *candidate = module_name(*path);
        if (strcmp(candidate, name) == 0)
            return true;
    }
    return false;
}

/* modules.dep exists only once the package is installed, so ask the module. */
static struct span dependencies_of(const struct buf *module)
{
    static const char key[] = "\0depends=";
    const char *found = memmem(module->data, module->len, key, sizeof key - 1);
    return span_of(found == NULL ? "" : found + sizeof key - 1);
}

// NOLINTNEXTLINE(misc-no-recursion): each module is entered once.
static bool add_module(struct module_set *set, struct span wanted, struct error *err)
{
    AUTO_FREE char *name = module_name(wanted);
    struct span path;
    if (strlist_has(&set->seen, name) || find_module(&set->built_in, name, &path))
        return true;
    strlist_add(&set->seen, name);
    if (!find_module(&set->loadable, name, &path))
        return error_set(err, ERR_NOT_FOUND, "the kernel has no module %s", name);

    AUTO_FREE char *file = xasprintf("%s/%.*s.xz", set->directory, SPAN_ARG(path));
    AUTO_BUF packed = BUF_INIT(FILE_LIMIT);
    AUTO_BUF module = BUF_INIT(FILE_LIMIT);
    if (!fs_read(file, &packed, err) || !decompress_elf(buf_span(&packed), &module, err))
        return error_wrap(err, "the module %s", name);
    struct span rest = dependencies_of(&module);
    for (struct span dependency; span_take_field(&rest, ',', &dependency);) {
        if (!add_module(set, dependency, err))
            return false;
    }
    AUTO_FREE char *entry = xasprintf("modules/%02u-%s.ko", set->count++, name);
    cpio_add_file(set->archive, entry, 0644, buf_span(&module));
    return true;
}

static bool pack_modules(const char *directory, struct buf *out, struct error *err)
{
    AUTO_FREE char *order = xasprintf("%s/modules.order", directory);
    AUTO_FREE char *built_in = xasprintf("%s/modules.builtin", directory);
    struct module_set set = {.directory = directory,
                             .loadable = BUF_INIT(FILE_LIMIT),
                             .built_in = BUF_INIT(FILE_LIMIT),
                             .archive = out};
    cpio_add_directory(out, "modules");
    bool ok = fs_read(order, &set.loadable, err) && fs_read(built_in, &set.built_in, err);
    for (size_t i = 0; ok && i < ARRAY_LEN(wanted_modules); i++)
        ok = add_module(&set, span_of(wanted_modules[i]), err);
    cpio_finish(out);
    buf_release(&set.loadable);
    buf_release(&set.built_in);
    strlist_release(&set.seen);
    return ok && buf_check(out, "the modules", err);
}

bool image_kernel_convert(const char *root, struct buf *kernel, struct buf *modules,
                          struct error *err)
{
    AUTO_FREE char *all_modules = xasprintf("%s/usr/lib/modules", root);
    AUTO_STRLIST releases = {0};
    if (!fs_list(all_modules, &releases, err))
        return false;
    if (releases.len != 1)
        return error_set(err, ERR_INVALID, "expected one kernel, and got %zu", releases.len);

    AUTO_FREE char *file = xasprintf("%s/boot/vmlinuz-%s", root, releases.items[0]);
    AUTO_FREE char *directory = xasprintf("%s/%s", all_modules, releases.items[0]);
    AUTO_BUF bzimage = BUF_INIT(FILE_LIMIT);
    if (!fs_read(file, &bzimage, err) || !image_kernel_extract(buf_span(&bzimage), kernel, err))
        return error_wrap(err, "the kernel %s", releases.items[0]);
    return pack_modules(directory, modules, err);
}
