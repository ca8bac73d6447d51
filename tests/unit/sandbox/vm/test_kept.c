/* The files here are no VM's: tests/drivers/sandbox_files.c starts real ones. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fs.h"
#include "sandbox/jail/scratch.h"
#include "sandbox/vm/internal.h"
#include "tests/unit/unit.h"

#define DISK_BYTES (4 * MIB)

struct fixture {
    char *folder;
    char *parent;
    char *path;
    struct sandbox sandbox;
    struct image image;
    struct snapshot *snapshot;
};

static int file_of(const char *text, size_t size)
{
    struct error err = {0};
    struct span bytes = span_of(text);
    int fd = -1;
    assert_ok(scratch_in_memory("test", &fd, &err));
    assert_int_equal(pwrite(fd, bytes.data, bytes.len, (off_t)(size - bytes.len)), bytes.len);
    return fd;
}

static void fixture_free(struct fixture *f)
{
    struct error err = {0};
    snapshot_free(f->snapshot);
    capacity_free(f->sandbox.capacity);
    assert_ok(fs_remove_tree(f->folder, &err));
    free(f->image.root);
    free(f->path);
    free(f->parent);
    free(f->folder);
    free(f);
}
DEFINE_CLEANUP(fixture)

static struct fixture *fixture_new(void)
{
    struct error err = {0};
    struct fixture *f = xcalloc(1, sizeof *f);
    f->folder = xstrdup("/tmp/glovebox-test-XXXXXX");
    assert_non_null(mkdtemp(f->folder));
    f->parent = xasprintf("%s/layers", f->folder);
    f->path = xasprintf("%s/one", f->parent);
    f->image.root = xasprintf("%s/root", f->folder);
    assert_ok(fs_write(f->image.root, span_of("root"), 0444, &err));
    AUTO_FREE char *slots = xasprintf("%s/slots", f->folder);
    assert_ok(
        capacity_open(slots, &(struct sandbox_options){.max_vms = 1}, &f->sandbox.capacity, &err));
    f->sandbox.backend = &qemu_backend;
    f->snapshot = snapshot_new(&f->sandbox, "key");
    f->snapshot->saved = (struct vmm_saved){file_of("state", KIB), file_of("memory", MIB)};
    assert_ok(disk_from_file(file_of("disk", DISK_BYTES), &f->snapshot->disk, &err));
    assert_ok(snapshot_keep(f->snapshot, f->path, span_of("first"), &err));
    return f;
}

static bool load(struct fixture *f, const char *key, struct buf *note, struct error *err)
{
    AUTO(snapshot) loaded = NULL;
    buf_truncate(note, 0);
    return kept_load(&f->sandbox, &f->image, key, f->path, note, &loaded, err);
}

static void assert_holds(struct fixture *f, const char *expected)
{
    struct error err = {0};
    AUTO_BUF note = BUF_INIT(KIB);
    assert_ok(load(f, "key", &note, &err));
    assert_ok(kept_read_note(f->path, &note, &err));
    AUTO_FREE char *twice = xasprintf("%s%s", expected, expected);
    assert_string_equal(buf_str(&note), twice);
}

static size_t count_names(const char *folder)
{
    struct error err = {0};
    AUTO_STRLIST names = {0};
    assert_ok(fs_list(folder, &names, &err));
    return names.len;
}

TEST(it_is_replaced_and_removed_whole_and_only_fits_its_key)
{
    struct error err = {0};
    AUTO(fixture) f = fixture_new();
    AUTO_BUF note = BUF_INIT(KIB);
    assert_holds(f, "first");
    assert_in_range(kept_size(f->path), 1, MIB);
    assert_fails(load(f, "other", &note, &err), ERR_INVALID, "another image");
    assert_ok(snapshot_keep(f->snapshot, f->path, span_of("second"), &err));
    assert_holds(f, "second");

    assert_ok(kept_remove(f->path, &err) && kept_remove(f->path, &err));
    assert_int_equal(count_names(f->parent), 0);
    assert_fails(load(f, "key", &note, &err), ERR_NOT_FOUND, f->path);
    AUTO_FREE char *above = xasprintf("%s/..", f->parent);
    assert_fails(kept_remove(above, &err), ERR_INVALID, "no name");
}

TEST(any_file_that_is_changed_cut_or_gone_is_noticed)
{
    static const char *const files[] = {"state", "memory", "disk", "note", KEPT_CHECKSUMS};
    for (size_t i = 0; i < 3 * ARRAY_LEN(files); i++) {
        struct error err = {0};
        AUTO(fixture) f = fixture_new();
        AUTO_FREE char *file = xasprintf("%s/%s", f->path, files[i / 3]);
        assert_int_equal(chmod(file, 0644), 0);
        AUTO_FD fd = open(file, O_WRONLY);
        off_t size = lseek(fd, 0, SEEK_END);
        if (i % 3 == 0)
            assert_int_equal(pwrite(fd, "!", 1, size / 2), 1);
        else
            assert_int_equal(i % 3 == 1 ? ftruncate(fd, size - 1) : unlink(file), 0);
        AUTO_BUF note = BUF_INIT(KIB);
        assert_false(load(f, "key", &note, &err));
        assert_int_equal(err.kind, i + 1 == 3 * ARRAY_LEN(files) ? ERR_NOT_FOUND : ERR_INVALID);
        assert_int_equal(note.len, 0);
    }
}

static void kill_self(int number)
{
    (void)number;
    raise(SIGKILL);
}

/* The last large file finds no room, and `handler` decides what comes of that. */
static int keep_without_room(struct fixture *f, void (*handler)(int))
{
    pid_t child = fork();
    if (child == 0) {
        struct error err = {0};
        signal(SIGXFSZ, handler);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){DISK_BYTES / 2, DISK_BYTES / 2});
        _exit(snapshot_keep(f->snapshot, f->path, span_of("second"), &err) ? 0 : 1);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

TEST(a_writer_that_fails_or_is_killed_leaves_the_old_one_and_no_more)
{
    AUTO(fixture) f = fixture_new();
    assert_int_equal(keep_without_room(f, SIG_IGN), 1);
    assert_int_equal(count_names(f->parent), 1);
    assert_int_equal(keep_without_room(f, kill_self), -SIGKILL);
    assert_int_equal(count_names(f->parent), 2);
    assert_holds(f, "first");

    AUTO_FREE char *busy = xasprintf("%s/.unfinished-busy", f->parent);
    assert_int_equal(mkdir(busy, 0700), 0);
    AUTO_FD lock = open(busy, O_RDONLY);
    assert_int_equal(flock(lock, LOCK_EX), 0);
    kept_sweep(f->parent);
    assert_int_equal(count_names(f->parent), 2);
    assert_int_equal(access(busy, F_OK), 0);
    assert_holds(f, "first");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_is_replaced_and_removed_whole_and_only_fits_its_key),
        cmocka_unit_test(any_file_that_is_changed_cut_or_gone_is_noticed),
        cmocka_unit_test(a_writer_that_fails_or_is_killed_leaves_the_old_one_and_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
