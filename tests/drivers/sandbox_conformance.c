/* sandbox_conformance.c: what every backend must do. */
#include <stdatomic.h>
#include <time.h>

#include "sandbox/wire/egress.h"
#include "tests/drivers/sandbox_fixture.h"

TEST(run_gives_status_and_output_in_order)
{
    AUTO(vm) vm = start(template);
    AUTO_VM_RESULT failed = run(vm, SHELL("echo a; echo b >&2; echo c >/dev/stdout; exit 7"));
    assert_int_equal(failed.exit_code, 7);
    assert_string_equal(buf_str(&failed.output), "a\nb\nc\n");
    assert_false(failed.timed_out || failed.out_of_memory || failed.out_of_disk);

    AUTO_VM_RESULT killed = run(vm, SHELL("kill -SEGV $$"));
    assert_int_equal(killed.exit_code, 139);

    struct vm_command command = SHELL("echo $PWD $HOME $GREETING");
    command.directory = "/tmp";
    command.env = (const char *[]){"GREETING=a=b", "HOME=/elsewhere", NULL};
    AUTO_VM_RESULT placed = run(vm, command);
    assert_string_equal(buf_str(&placed.output), "/tmp /elsewhere a=b\n");

    command.argv = (const char *[]){"no-such-program", NULL};
    AUTO_VM_RESULT missing = run(vm, command);
    assert_int_equal(missing.exit_code, 127);
    assert_true(span_contains(buf_span(&missing.output), "cannot run no-such-program"));
}

TEST(run_is_unprivileged_and_offline)
{
    AUTO(vm) vm = start(template);
    assert_prints(
        vm, "id -u; id -G; grep -E '^(CapEff|NoNewPrivs|SigBlk)' /proc/self/status",
        "1000\n1000\nSigBlk:\t0000000000000000\nCapEff:\t0000000000000000\nNoNewPrivs:\t1\n");
    assert_prints(vm, "ls /sys/class/net; ls /proc/$$/fd", "lo\n0\n1\n2\n");
    assert_prints(vm,
                  "for f in /run/glovebox/gateway.sock /dev/vd? /dev/vport* /etc/passwd "
                  "/sys/fs/cgroup/cgroup.procs; do [ ! -w $f ] || echo $f; done",
                  "");
    assert_prints(vm, "! grep -ow -e vmx -e svm /proc/cpuinfo", "");
    assert_prints(vm, "touch /tmp/a /dev/shm/a ~/a /work/a && [ -w /dev/ptmx ]", "");
}

static struct buf noise(size_t len)
{
    struct buf bytes = BUF_INIT(len);
    for (uint64_t seed = 1; bytes.len < len;)
        buf_add_byte(&bytes, (char)unit_random(&seed, 256));
    return bytes;
}

TEST(run_carries_bytes_both_ways)
{
    AUTO(vm) vm = start(template);
    AUTO_BUF bytes = noise(MIB + 1);
    struct vm_command command = SHELL("cat");
    command.input = buf_span(&bytes);
    command.output_limit = bytes.len;
    AUTO_VM_RESULT echoed = run(vm, command);
    assert_int_equal(echoed.output.len, bytes.len);
    assert_memory_equal(echoed.output.data, bytes.data, bytes.len);

    command.argv = (const char *[]){"true", NULL};
    AUTO_VM_RESULT unread = run(vm, command);
    assert_int_equal(unread.exit_code, 0);
    assert_prints(vm, "cat", "");
}

static bool refuse_stderr(void *context, enum vm_stream stream, struct span bytes,
                          struct error *err)
{
    if (stream == VM_STDERR)
        return error_set(err, ERR_TOO_BIG, "enough");
    buf_add(context, bytes);
    return true;
}

TEST(run_can_be_stopped_by_its_reader)
{
    AUTO(vm) vm = start(template);
    AUTO_BUF seen = BUF_INIT(KIB);
    struct vm_command command = SHELL("echo out; exec yes >&2");
    command.on_output = refuse_stderr;
    command.context = &seen;
    struct error err = {0};
    AUTO_VM_RESULT result = {0};
    assert_fails(vm_run(vm, &command, &result, &err), ERR_TOO_BIG, "enough");
    assert_string_equal(buf_str(&seen), "out\n");
    assert_prints(vm, "! grep -qsx yes /proc/*/comm", "");
}

TEST(run_times_out_with_all_it_started_and_no_more)
{
    AUTO(vm) vm = start(template);
    assert_prints(vm, "tail -f /dev/null &", "");
    struct vm_command command = SHELL("(setsid sleep 9999 &); trap '' TERM; sleep 9999");
    command.timeout_ms = 2 * SECOND_MS;
    AUTO_VM_RESULT result = run(vm, command);
    assert_true(result.timed_out);
    assert_int_equal(result.exit_code, 137);
    assert_prints(vm, "cat /proc/*/comm 2>&- | grep -x -e sleep -e tail", "tail\n");
}

TEST(run_does_not_wait_for_a_process_that_keeps_its_output)
{
    AUTO(vm) vm = start(template);
    assert_prints(vm,
                  "mkfifo go done; (read _ <go; head -c 1M /dev/zero; echo $? >done) & echo left",
                  "left\n");
    assert_prints(vm, "echo >go; cat done", "0\n");
}

TEST(files_are_bytes_and_keep_their_mode)
{
    AUTO(vm) vm = start(template);
    struct error err = {0};
    AUTO_BUF bytes = noise(MIB + 1);
    AUTO_BUF back = BUF_INIT(bytes.len);
    assert_ok(vm_write_file(vm, "/work/new/deep/a b", buf_span(&bytes), &err));
    assert_ok(vm_read_file(vm, "new/deep/a b", &back, &err));
    assert_int_equal(back.len, bytes.len);
    assert_memory_equal(back.data, bytes.data, bytes.len);

    assert_prints(vm, "echo 'a longer text than the next' >tool; chmod 750 tool", "");
    assert_ok(vm_write_file(vm, "tool", span_of("echo hi\n"), &err));
    assert_ok(vm_write_file(vm, "empty", span_of(""), &err));
    assert_prints(vm, "./tool; stat -c '%a %u' tool new empty",
                  "hi\n750 1000\n755 1000\n644 1000\n");
}

TEST(files_are_refused_without_harm)
{
    AUTO(vm) vm = start(template);
    struct error err = {0};
    AUTO_BUF small = BUF_INIT(10);
    assert_prints(vm, "mkfifo fifo; ln -s /dev/zero zero; ln -s /proc/self/exe own; seq 99 >big",
                  "");
    assert_fails(vm_read_file(vm, "missing", &small, &err), ERR_NOT_FOUND, "missing");
    assert_fails(vm_read_file(vm, "big", &small, &err), ERR_TOO_BIG, "larger than 10 bytes");
    assert_fails(vm_read_file(vm, "/proc/meminfo", &small, &err), ERR_TOO_BIG, "larger than");
    assert_fails(vm_read_file(vm, "fifo", &small, &err), ERR_INVALID, "not a regular file");
    assert_fails(vm_read_file(vm, "zero", &small, &err), ERR_INVALID, "not a regular file");
    assert_fails(vm_read_file(vm, "own", &small, &err), ERR_INVALID, "own");
    assert_fails(vm_read_file(vm, "/proc/kmsg", &small, &err), ERR_REFUSED, "denied");
    assert_fails(vm_write_file(vm, "/etc/passwd", span_of("x"), &err), ERR_REFUSED, "denied");
    assert_fails(vm_write_file(vm, "fifo", span_of("x"), &err), ERR_INVALID, "not a regular file");
    assert_int_equal(small.len, 0);
    assert_prints(vm, "echo fine", "fine\n");
}

#define MARK(word) "for f in /work/mark /dev/shm/mark; do echo " word " >>$f; done; sync"
#define MARKS "cat /work/mark /dev/shm/mark 2>&- | xargs"

TEST(fork_passes_state_down_and_never_sideways)
{
    struct vm *parent = start_with(template, (struct vm_options){.to_be_saved = true});
    assert_prints(parent, MARK("parent"), "");
    AUTO(snapshot) prepared = save(parent);

    AUTO(vm) first = start(prepared);
    struct vm *second = start_with(prepared, (struct vm_options){.to_be_saved = true});
    assert_prints(first, MARK("first"), "");
    assert_prints(second, MARK("second"), "");
    struct snapshot *again = save(second);
    AUTO(vm) grandchild = start(again);
    snapshot_free(again);
    AUTO(vm) later = start(prepared);
    AUTO(vm) stranger = start(template);

    assert_prints(first, MARKS, "parent first parent first\n");
    assert_prints(grandchild, MARKS, "parent second parent second\n");
    assert_prints(later, MARKS, "parent parent\n");
    assert_prints(stranger, MARKS, "\n");

    /* Past the guest's cache, from the disk itself. */
    assert_prints(later, "dd if=mark iflag=direct status=none", "parent\n");
    assert_prints(grandchild, "dd if=mark iflag=direct status=none", "parent\nsecond\n");
}

TEST(fork_keeps_a_service_running)
{
    struct vm *parent = start_with(template, (struct vm_options){.to_be_saved = true});
    assert_prints(parent,
                  "mkfifo ask; n=0; while read to <ask; do n=$((n+1)); echo $n >$to; done &"
                  "mkfifo answer; echo answer >ask; cat answer",
                  "1\n");
    AUTO(snapshot) prepared = save(parent);
    for (int i = 0; i < 2; i++) {
        AUTO(vm) child = start(prepared);
        assert_prints(child, "echo answer >ask; cat answer", "2\n");
    }
}

TEST(fork_has_the_right_time_and_its_own_randomness)
{
    AUTO(snapshot) parent = save(start_with(template, (struct vm_options){.to_be_saved = true}));
    deadline_sleep(deadline_in(3 * SECOND_MS));
    time_t before = time(NULL);
    AUTO_STRLIST drawn = {0};
    for (int i = 0; i < 3; i++) {
        /* At once and with no command, before the kernel reseeds by itself. */
        struct error err = {0};
        AUTO(vm) child = start(parent);
        AUTO_BUF uuid = BUF_INIT(KIB);
        assert_ok(vm_read_file(child, "/proc/sys/kernel/random/uuid", &uuid, &err));
        assert_false(strlist_has(&drawn, buf_str(&uuid)));
        strlist_add(&drawn, buf_str(&uuid));
    }
    AUTO(vm) last = start(parent);
    AUTO_FREE char *now = output_of(last, "date +%s");
    assert_in_range(strtol(now, NULL, 10), before, time(NULL) + 1);
}

TEST(fork_needs_a_vm_that_was_meant_for_it)
{
    struct error err = {0};
    AUTO(snapshot) snapshot = NULL;
    assert_fails(vm_snapshot(start(template), &snapshot, &err), ERR_INVALID, "to_be_saved");
}

TEST(life_ends_with_its_ttl)
{
    AUTO(vm) vm = NULL;
    struct error err = {0};
    AUTO_VM_RESULT result = {0};
    struct vm_options options = {.start_by = DEADLINE_NEVER, .ttl_ms = 3 * SECOND_MS};
    assert_fails(vm_start(template, &options, &vm, &err) &&
                     vm_run(vm, &SHELL("sleep 9999"), &result, &err),
                 ERR_TIMEOUT, "end of its life");
    if (vm != NULL)
        assert_fails(vm_write_file(vm, "a", span_of(""), &err), ERR_TIMEOUT, "end of its life");
}

/* Stands where the gateway does. GET /N is answered with N chunks of zeros. */
struct source {
    atomic_int serving;
    atomic_size_t chunks_sent;
};

static bool send_zeros(struct source *source, int fd, struct span request, struct error *err)
{
    static const char zeros[EGRESS_DATA_MAX];
    const char *asked[REQUEST_FIELDS];
    const char *const answer[RESPONSE_FIELDS] = {"200 OK"};
    if (!egress_split_fields(request, asked, REQUEST_FIELDS) ||
        !egress_write_fields(fd, EGRESS_RESPONSE, answer, RESPONSE_FIELDS, DEADLINE_NEVER, err))
        return false;
    for (long left = strtol(asked[REQUEST_TARGET] + 1, NULL, 10); left > 0; left--) {
        if (!frame_write(fd, EGRESS_DATA, span_bytes(zeros, sizeof zeros), DEADLINE_NEVER, err))
            return false;
        source->chunks_sent++;
    }
    return frame_write(fd, EGRESS_END, span_of(""), DEADLINE_NEVER, err);
}

static void serve(void *context, int fd)
{
    struct source *source = context;
    struct error err = {0};
    AUTO_BUF request = BUF_INIT(EGRESS_HEAD_MAX);
    uint32_t type = 0;
    source->serving++;
    if (!frame_read(fd, DEADLINE_NEVER, &type, &request, &err) ||
        !send_zeros(source, fd, buf_span(&request), &err))
        print_message("a stream ended early: %s\n", err.message);
    source->serving--;
}

#define CURL "curl -sSf --resolve source.invalid:80:" EGRESS_ADDRESS " "
#define SOURCE "http://source.invalid/"

TEST(streams_flow_past_one_that_is_stalled)
{
    struct source source = {0};
    struct vm_options options = {.gateway = {serve, &source}, .to_be_saved = true};
    struct vm *vm = start_with(template, options);
    assert_prints(vm,
                  CURL SOURCE "100000 | (head -c 1 >stalled; sleep 9999) 2>&- &"
                              "until [ -s stalled ]; do sleep 0.2; done",
                  "");
    assert_prints(vm, CURL SOURCE "128 | wc -c", "8388608\n");
    assert_in_range(source.chunks_sent, 128, 128 + 512);

    /* A snapshot cuts the stalled one off, and a child can open new ones. */
    AUTO(snapshot) saved = save(vm);
    assert_int_equal(source.serving, 0);
    options.to_be_saved = false;
    AUTO(vm) child = start_with(saved, options);
    assert_prints(child, CURL SOURCE "2 | wc -c", "131072\n");
}

TEST(streams_past_the_cap_wait_their_turn)
{
    struct source source = {0};
    AUTO(vm) vm = start_with(template, (struct vm_options){.gateway = {serve, &source}});
    assert_prints(vm, CURL "-Z --parallel-immediate --parallel-max 80 '" SOURCE "1?[1-80]' | wc -c",
                  "5242880\n");
}

TEST(streams_are_closed_without_a_gateway)
{
    AUTO(vm) vm = start(template);
    assert_prints(vm, "! " CURL SOURCE "1 2>&-", "");
}

TEST(hog_of_output_is_cut_to_its_head_and_tail)
{
    AUTO(vm) vm = start(template);
    struct vm_command command = SHELL("echo first; head -c 4M /dev/zero; echo last");
    command.output_limit = KIB;
    AUTO_VM_RESULT result = run(vm, command);
    struct span output = buf_span(&result.output);
    assert_true(span_starts(output, "first\n") && span_ends(output, "last\n"));
    assert_true(output.len <= KIB && span_contains(output, "bytes cut"));
    assert_int_equal(result.output_bytes, 4 * MIB + 11);

    command.argv = (const char *[]){"yes", NULL};
    command.timeout_ms = 2 * SECOND_MS;
    AUTO_VM_RESULT endless = run(vm, command);
    assert_true(endless.timed_out && endless.output.len <= KIB);
}

TEST(hog_of_memory_is_killed_and_named)
{
    AUTO(vm) vm = start(template);
    AUTO_VM_RESULT result = run(vm, SHELL("exec tail /dev/zero"));
    assert_true(result.out_of_memory);
    assert_int_equal(result.exit_code, 137);
    AUTO_VM_RESULT next = run(vm, SHELL("true"));
    assert_false(next.out_of_memory || next.exit_code != 0);
}

TEST(hog_of_disk_is_named)
{
    AUTO(vm) vm = start(template);
    AUTO_VM_RESULT result = run(vm, SHELL("fallocate -l 1T hog; cat /dev/zero >more"));
    assert_true(result.out_of_disk && result.exit_code != 0);
    AUTO_VM_RESULT next = run(vm, SHELL("rm hog"));
    assert_false(next.out_of_disk || next.exit_code != 0);
}

TEST(hog_of_processes_ends_at_its_timeout)
{
    AUTO(vm) vm = start(template);
    struct vm_command command = SHELL("exec perl -e 'fork while 1'");
    command.timeout_ms = 8 * SECOND_MS;
    AUTO_VM_RESULT result = run(vm, command);
    assert_true(result.timed_out || result.out_of_memory);
    assert_prints(vm, "echo fine", "fine\n");
}

TEST(hog_of_processes_that_stays_keeps_later_commands_from_starting)
{
    /* Takes every slot, ends the shell that waits for it, and takes that slot too. */
    static const char hog[] = "perl -e 'while (1) { $child = fork;"
                              "  if (!defined $child) { kill 9, getppid; select $x, $x, $x, 0.1 }"
                              "  elsif ($child == 0) { sleep } }' & wait";
    AUTO(vm) vm = start(template);
    AUTO_VM_RESULT first = run(vm, SHELL(hog));
    struct deadline by = deadline_in(PATIENCE_MS);
    for (bool started = true; started; deadline_sleep(deadline_in(SECOND_MS))) {
        AUTO_VM_RESULT next = run(vm, SHELL(":"));
        started =
            next.exit_code != 127 || !span_contains(buf_span(&next.output), "cannot start sh");
        assert_false(deadline_passed(by));
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(run_gives_status_and_output_in_order),
        cmocka_unit_test(run_is_unprivileged_and_offline),
        cmocka_unit_test(run_carries_bytes_both_ways),
        cmocka_unit_test(run_can_be_stopped_by_its_reader),
        cmocka_unit_test(run_times_out_with_all_it_started_and_no_more),
        cmocka_unit_test(run_does_not_wait_for_a_process_that_keeps_its_output),
        cmocka_unit_test(files_are_bytes_and_keep_their_mode),
        cmocka_unit_test(files_are_refused_without_harm),
        cmocka_unit_test(fork_passes_state_down_and_never_sideways),
        cmocka_unit_test(fork_keeps_a_service_running),
        cmocka_unit_test(fork_has_the_right_time_and_its_own_randomness),
        cmocka_unit_test(fork_needs_a_vm_that_was_meant_for_it),
        cmocka_unit_test(life_ends_with_its_ttl),
        cmocka_unit_test(streams_flow_past_one_that_is_stalled),
        cmocka_unit_test(streams_past_the_cap_wait_their_turn),
        cmocka_unit_test(streams_are_closed_without_a_gateway),
        cmocka_unit_test(hog_of_output_is_cut_to_its_head_and_tail),
        cmocka_unit_test(hog_of_memory_is_killed_and_named),
        cmocka_unit_test(hog_of_disk_is_named),
        cmocka_unit_test(hog_of_processes_ends_at_its_timeout),
        cmocka_unit_test(hog_of_processes_that_stays_keeps_later_commands_from_starting),
    };
    fixture_open(argc, argv);
    return fixture_close(cmocka_run_group_tests(tests, NULL, NULL));
}
