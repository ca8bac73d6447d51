/* sandbox_files.c: the files of snapshots. Run `keep_*`, and then `load_*` in another process. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fs.h"
#include "tests/drivers/sandbox_fixture.h"

static char *path_of(const char *name)
{
    return xasprintf("%s/kept/%s", getenv("GLOVEBOX_DATA_DIR"), name);
}

#define TO_BE_SAVED ((struct vm_options){.to_be_saved = true})

TEST(keep_the_second_of_a_chain)
{
    struct error err = {0};
    struct vm *vm = start_with(template, TO_BE_SAVED);
    assert_prints(vm,
                  "seq 50000 >long; echo first >mark; mkfifo ask answer;"
                  "n=0; while read _ <ask; do n=$((n+1)); echo $n >answer; done &",
                  "");
    AUTO(snapshot) first = save(vm);
    vm = start_with(first, TO_BE_SAVED);
    assert_prints(vm, "echo second >>mark; echo >ask; cat answer", "1\n");
    AUTO(snapshot) second = save(vm);
    AUTO_FREE char *path = path_of("second");
    assert_ok(snapshot_keep(second, path, span_of("a note"), &err));
}

/* Past the guest's cache, from the disk itself. */
#define READ(file) "dd if=" file " iflag=direct bs=64k status=none"

TEST(load_it_and_build_on_it)
{
    struct error err = {0};
    AUTO_FREE char *path = path_of("second");
    AUTO_BUF note = BUF_INIT(KIB);
    AUTO(snapshot) second = NULL;
    assert_ok(sandbox_load(sandbox, "default", path, &note, &second, &err));
    assert_string_equal(buf_str(&note), "a note");
    char key[SHA256_HEX_SIZE];
    assert_ok(sandbox_key(sandbox, "default", key, &err));
    assert_string_equal(key, snapshot_template_key(second));

    struct vm *vm = start_with(second, TO_BE_SAVED);
    assert_prints(vm, "echo third >>mark; echo >ask; cat answer", "2\n");
    AUTO(snapshot) third = save(vm);

    /* Its children have left it as it was. */
    AUTO(snapshot) again = NULL;
    assert_ok(sandbox_load(sandbox, "default", path, NULL, &again, &err));
    assert_ok(kept_remove(path, &err));
    AUTO(vm) child = start(third);
    assert_prints(child, READ("mark") "; echo >ask; cat answer", "first\nsecond\nthird\n3\n");
    assert_prints(child, "seq 50000 >same; " READ("long") " | cmp - same", "");
}

/* What the files of all VMs and snapshots take up. They have no names. */
static uint64_t scratch_bytes(void)
{
    struct error err = {0};
    AUTO_STRLIST fds = {0};
    assert_ok(fs_list("/proc/self/fd", &fds, &err));
    uint64_t bytes = 0;
    for (size_t i = 0; i < fds.len; i++) {
        AUTO_FREE char *link = xasprintf("/proc/self/fd/%s", fds.items[i]);
        char target[PATH_MAX] = "";
        struct stat st;
        if (readlink(link, target, sizeof target - 1) > 0 &&
            strstr(target, "/glovebox-disk-") != NULL && stat(link, &st) == 0)
            bytes += (uint64_t)st.st_blocks * S_BLKSIZE;
    }
    return bytes;
}

TEST(fork_does_not_copy_the_disk)
{
    struct sandbox_facts facts;
    sandbox_describe(sandbox, &facts);
    if (facts.reflinks || facts.why_forks_copy != NULL) {
        print_message("there are no overlays here: %s\n", facts.summary);
        skip();
    }
    struct vm *vm = start_with(template, TO_BE_SAVED);
    assert_prints(vm, "yes | head -c 8M >big", "");
    AUTO(snapshot) parent = save(vm);
    uint64_t before = scratch_bytes();
    assert_true(before >= 8 * MIB);
    AUTO(vm) child = start(parent);
    assert_prints(child,
                  "echo n | dd of=big bs=512 seek=9 conv=notrunc,sync oflag=direct status=none;"
                  "dd if=big iflag=direct bs=1M status=none | tr -cd n",
                  "n");
    assert_in_range(scratch_bytes() - before, 1, MIB);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keep_the_second_of_a_chain),
        cmocka_unit_test(load_it_and_build_on_it),
        cmocka_unit_test(fork_does_not_copy_the_disk),
    };
    fixture_open(argc, argv);
    return fixture_close(cmocka_run_group_tests(tests, NULL, NULL));
}
