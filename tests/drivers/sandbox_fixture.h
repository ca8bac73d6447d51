/* sandbox_fixture.h: real VMs for cmocka tests. A driver takes its backend and
 * folders from GLOVEBOX_ settings, and the tests to run from its one argument. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/context/sandbox_settings.h"
#include "tests/unit/unit.h"

/* Only ends a test that hangs: a VM may be emulated inside an emulated host. */
#define PATIENCE_MS (20 * MINUTE_MS)

static struct settings *settings;
static struct sandbox *sandbox;
static struct snapshot *template;

static inline void fixture_open(int argc, char **argv)
{
    struct error err = {0};
    struct sandbox_options options;
    if (!settings_load(NULL, SETTINGS_ALL, &settings, &err) ||
        !sandbox_settings_load(settings, &options, &err) || !sandbox_contain(&err) ||
        !sandbox_open(&options, &sandbox, &err) ||
        !sandbox_template(sandbox, "default", &template, &err)) {
        fprintf(stderr, "%s\n", err.message);
        exit(2);
    }
    struct sandbox_facts facts;
    sandbox_describe(sandbox, &facts);
    puts(facts.summary);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
}

static inline int fixture_close(int failures)
{
    snapshot_free(template);
    sandbox_free(sandbox);
    settings_free(settings);
    return failures != 0;
}

static inline struct vm *start_with(struct snapshot *parent, struct vm_options options)
{
    struct error err = {0};
    struct vm *vm = NULL;
    options.start_by = deadline_in(PATIENCE_MS);
    options.ttl_ms = options.ttl_ms == 0 ? PATIENCE_MS : options.ttl_ms;
    assert_ok(vm_start(parent, &options, &vm, &err));
    return vm;
}

static inline struct vm *start(struct snapshot *parent)
{
    return start_with(parent, (struct vm_options){0});
}

static inline struct snapshot *save(struct vm *vm)
{
    struct error err = {0};
    struct snapshot *snapshot = NULL;
    assert_ok(vm_snapshot(vm, &snapshot, &err));
    return snapshot;
}

#define SHELL(script)                                                        \
    ((struct vm_command){.argv = (const char *[]){"sh", "-c", script, NULL}, \
                         .timeout_ms = PATIENCE_MS,                          \
                         .output_limit = 64 * KIB})

static inline struct vm_result run(struct vm *vm, struct vm_command command)
{
    struct error err = {0};
    struct vm_result result = {0};
    assert_ok(vm_run(vm, &command, &result, &err));
    return result;
}

/* The output of a script that must succeed, for the caller to free. */
static inline char *output_of(struct vm *vm, const char *script)
{
    AUTO_VM_RESULT result = run(vm, SHELL(script));
    if (result.exit_code != 0)
        fail_msg("`%s` exited with %d: %s", script, result.exit_code, buf_str(&result.output));
    return buf_take(&result.output);
}

#define assert_prints(vm, script, expected)              \
    do {                                                 \
        AUTO_FREE char *printed = output_of(vm, script); \
        assert_string_equal(printed, expected);          \
    } while (0)
