/* The sandbox at the command of bench_sandbox.py: a JSON request on each line of
 * standard input, and a JSON answer to each. VMs form a stack. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "app/review/context/sandbox_settings.h"
#include "base/fs.h"
#include "tests/bench/sandbox/bare_vmm.h"

static struct sandbox *sandbox;
static struct snapshot *parent; /* the template, until a VM is saved */
static struct vm **vms;
static size_t vm_count;
static double last_saved_at_ms;

/* A template has booted and run a command by the time that it is saved. */
__typeof__(vm_snapshot) real_vm_snapshot __asm__("__real_vm_snapshot");
__typeof__(vm_snapshot) timed_vm_snapshot __asm__("__wrap_vm_snapshot");

bool timed_vm_snapshot(struct vm *vm, struct snapshot **out, struct error *err)
{
    last_saved_at_ms = timing_now_ms();
    return real_vm_snapshot(vm, out, err);
}

static bool run(struct vm *vm, const struct vm_command *command, struct error *err)
{
    AUTO_VM_RESULT result = {0};
    return vm_run(vm, command, &result, err) &&
           (result.exit_code == 0 || error_set(err, ERR_INVALID, "status %d: %s", result.exit_code,
                                               buf_str(&result.output)));
}

static bool use_template(struct timing *timing, struct error *err)
{
    double began = timing_now_ms();
    snapshot_free(TAKE(parent));
    bool ok = sandbox_template(sandbox, "default", &parent, err);
    timing->finished_ms = last_saved_at_ms - began;
    return ok;
}

static bool create(const json_t *request, const struct vm_command *command, struct timing *timing,
                   struct error *err)
{
    struct vm_options options = {.start_by = deadline_in(MINUTE_MS),
                                 .ttl_ms = HOUR_MS,
                                 .to_be_saved = json_true_at(request, "to_be_saved")};
    double began = timing_now_ms();
    struct vm **vm = ARRAY_PUSH(vms, vm_count);
    if (!vm_start(parent, &options, vm, err))
        return false;
    timing->answered_ms = timing_now_ms() - began;
    bool ok = run(*vm, command, err);
    timing->finished_ms = timing_now_ms() - began;
    return ok;
}

static bool run_in_all(const struct vm_command *command, struct error *err)
{
    for (size_t i = 0; i < vm_count; i++) {
        if (!run(vms[i], command, err))
            return false;
    }
    return true;
}

static bool obey(const json_t *request, struct timing *timing, struct error *err)
{
    const char *script = json_str_at(request, "script");
    const char *input_file = json_str_at(request, "input");
    AUTO_BUF input = BUF_INIT(GIB);
    if (input_file != NULL && !fs_read(input_file, &input, err))
        return false;
    const char *const argv[] = {script == NULL ? "true" : "sh", "-ec", script, NULL};
    struct vm_command command = {
        .argv = argv, .input = buf_span(&input), .timeout_ms = HOUR_MS, .output_limit = 900};

    if (json_is_at(request, "do", "template"))
        return use_template(timing, err);
    if (json_is_at(request, "do", "create"))
        return create(request, &command, timing, err);
    if (json_is_at(request, "do", "bare"))
        return bare_vmm_run(parent, &command, timing, err);
    if (json_is_at(request, "do", "run_in_all"))
        return run_in_all(&command, err);
    if (json_is_at(request, "do", "save") && vm_count > 0) {
        snapshot_free(TAKE(parent));
        return vm_snapshot(vms[--vm_count], &parent, err);
    }
    if (!json_is_at(request, "do", "destroy"))
        return error_set(err, ERR_INVALID, "no such request");
    while (vm_count > 0)
        vm_free(vms[--vm_count]);
    return true;
}

static double cpu_seconds(int whose)
{
    struct rusage used;
    getrusage(whose, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

static bool serve(struct error *err)
{
    struct sandbox_facts facts;
    sandbox_describe(sandbox, &facts);
    puts(facts.summary);
    for (char line[4 * KIB]; fflush(stdout) == 0 && fgets(line, sizeof line, stdin) != NULL;) {
        AUTO_JSON request = NULL;
        struct timing timing = {0};
        if (!json_parse(span_of(line), &request, err) || !obey(request, &timing, err))
            return false;
        printf("{\"answered_ms\":%f,\"finished_ms\":%f,\"cpu_seconds\":%f}\n", timing.answered_ms,
               timing.finished_ms, cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN));
    }
    return true;
}

int main(void)
{
    struct error err = {0};
    AUTO(settings) settings = NULL;
    struct sandbox_options options;
    if (settings_load(NULL, SETTINGS_ALL, &settings, &err) &&
        sandbox_settings_load(settings, &options, &err) && sandbox_contain(&err) &&
        sandbox_open(&options, &sandbox, &err) &&
        sandbox_reserve(sandbox, 1, deadline_in(MINUTE_MS), &err) && serve(&err))
        return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
