#include <archive.h>
#include <archive_entry.h>
#include <string.h>

#include "sandbox/image/cpio.h"
#include "sandbox/image/image.h"
#include "sandbox/image/kernel.h"
#include "tests/unit/unit.h"

#define ELF "\177ELF and so on"
#define PAYLOAD_AT 1040

TEST(a_name_cannot_leave_the_image_folder)
{
    static const char *const bad[] = {"", ".", "..", ".versions", "a/b", "-a", "a b", "a\n"};
    struct error err = {0};
    assert_ok(image_check_name("Node-22.1_x", &err));
    for (size_t i = 0; i < ARRAY_LEN(bad); i++) {
        AUTO(image) image = NULL;
        assert_fails(image_open("/", bad[i], &image, &err), ERR_INVALID, "an image's name");
    }
}

TEST(a_missing_image_says_how_to_build_it)
{
    struct error err = {0};
    AUTO(image) image = NULL;
    assert_fails(image_open("/nonexistent", "java", &image, &err), ERR_NOT_FOUND,
                 "`glovebox image build java`");
}

TEST(libarchive_reads_what_cpio_writes_at_every_alignment)
{
    for (size_t n = 0; n < 16; n++) {
        const char *name = &"abcd"[n % 4];
        AUTO_BUF out = BUF_INIT(KIB);
        cpio_add_file(&out, name, 0755, span_bytes("wxyz", n / 4));
        cpio_add_char_device(&out, "console", 5, 1);
        cpio_finish(&out);

        struct archive *in = archive_read_new();
        struct archive_entry *entry = NULL;
        char contents[8];
        archive_read_support_format_cpio(in);
        assert_int_equal(archive_read_open_memory(in, out.data, out.len), ARCHIVE_OK);
        assert_int_equal(archive_read_next_header(in, &entry), ARCHIVE_OK);
        assert_string_equal(archive_entry_pathname(entry), name);
        assert_int_equal(archive_entry_mode(entry), 0100755);
        assert_int_equal(archive_read_data(in, contents, sizeof contents), n / 4);
        assert_memory_equal(contents, "wxyz", n / 4);
        assert_int_equal(archive_read_next_header(in, &entry), ARCHIVE_OK);
        assert_int_equal(archive_entry_rdevmajor(entry), 5);
        assert_int_equal(archive_entry_rdevminor(entry), 1);
        assert_int_equal(archive_read_next_header(in, &entry), ARCHIVE_EOF);
        archive_read_free(in);
    }
}

/* One setup sector, and the payload 16 bytes after it. Returns the length. */
static size_t make_bzimage(char image[static 2 * KIB])
{
    size_t len = 0;
    struct archive *out = archive_write_new();
    struct archive_entry *entry = archive_entry_new();
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_write_set_format_raw(out);
    archive_write_add_filter_zstd(out);
    archive_write_open_memory(out, image + PAYLOAD_AT, 200, &len);
    archive_write_header(out, entry);
    archive_write_data(out, ELF, strlen(ELF));
    archive_write_free(out);
    archive_entry_free(entry);

    image[0x1f1] = 1;
    memcpy(image + 0x202, "HdrS", sizeof "HdrS");
    image[0x248] = 16;
    image[0x24c] = (char)(len + 4);
    return PAYLOAD_AT + len;
}

TEST(the_kernel_comes_only_from_a_whole_bzimage)
{
    struct error err = {0};
    char image[2 * KIB] = {0};
    size_t len = make_bzimage(image);
    AUTO_BUF kernel = BUF_INIT(KIB);
    for (size_t cut = 0; cut < len; cut++)
        assert_false(image_kernel_extract(span_bytes(image, cut), &kernel, &err));
    assert_ok(image_kernel_extract(span_bytes(image, len), &kernel, &err));
    assert_string_equal(buf_str(&kernel), ELF);

    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        make_bzimage(image);
        image[0x248 + unit_random(&seed, 8)] = (char)unit_random(&seed, 256);
        buf_release(&kernel);
        if (image_kernel_extract(span_bytes(image, len), &kernel, &err))
            assert_string_equal(buf_str(&kernel), ELF);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_cannot_leave_the_image_folder),
        cmocka_unit_test(a_missing_image_says_how_to_build_it),
        cmocka_unit_test(libarchive_reads_what_cpio_writes_at_every_alignment),
        cmocka_unit_test(the_kernel_comes_only_from_a_whole_bzimage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
