#include "app/cli/show/readiness.h"

#include <inttypes.h>
#include <stdlib.h>

#include "app/cli/show/summary.h"
#include "base/fs.h"
#include "base/text.h"

#define WHY_MAX_BYTES (4 * KIB)
#define OUTPUT_MAX_BYTES (2 * KIB)
#define OUTPUT_SHOWN_BYTES 400
#define SAVED_MAX_BYTES (64 * KIB)

#define IN_A_CLONE "In a clone, start from `glovebox plan --yaml >.github/glovebox.yml`, "

enum builds { BUILDS_UNKNOWN, BUILDS_YES, BUILDS_NO };

static const struct {
    const char *name;
    enum builds builds;
    const char *remedy; /* may be NULL */
} statuses[READINESS_COUNT] = {
    [READINESS_UNTRIED] = {"untried", BUILDS_UNKNOWN, NULL},
    [READINESS_READY] = {"ready", BUILDS_YES, NULL},
    [READINESS_PARTLY] = {"partly", BUILDS_YES,
                          "Mend what fails, or name only the checks that can pass in "
                          ".github/glovebox.yml."},
    [READINESS_RED] = {"red", BUILDS_YES,
                       IN_A_CLONE "and leave out tests that need the internet, secrets or Docker."},
    [READINESS_NO_BUILD] = {"no_build", BUILDS_NO, IN_A_CLONE "and mend that step."},
    [READINESS_NO_CHECKS] = {"no_checks", BUILDS_UNKNOWN,
                             "Name its tests under `checks` in .github/glovebox.yml."},
    [READINESS_ERROR] = {"error", BUILDS_UNKNOWN,
                         "Mend that, and try it again. `glovebox doctor` checks this host."},
    [READINESS_EMPTY] = {"empty", BUILDS_UNKNOWN, NULL},
    [READINESS_ARCHIVED] = {"archived", BUILDS_UNKNOWN, NULL},
    [READINESS_SUSPENDED] = {"suspended", BUILDS_UNKNOWN,
                             "Unsuspend the App in that account's settings on GitHub."},
    [READINESS_UNSERVED] = {"unserved", BUILDS_UNKNOWN,
                            "To serve that account, list it in GLOVEBOX_GITHUB_ALLOWED_ACCOUNTS."},
};

const char *readiness_name(enum readiness_status status)
{
    return statuses[status].name;
}

void readiness_release(struct readiness *readiness)
{
    free(readiness->why);
    free(readiness->output);
    free(readiness->commit);
    free(readiness->run_id);
    *readiness = (struct readiness){0};
}

bool readiness_is_bad(const struct readiness *readiness)
{
    enum readiness_status status = readiness->status;
    return status == READINESS_RED || status == READINESS_NO_BUILD ||
           status == READINESS_NO_CHECKS || status == READINESS_ERROR;
}

/* What became of the steps and checks, each as a few words. */
struct outcomes {
    struct buf why;
    size_t passed, failed;
    bool step_failed;
    const char *first_output;
};

static void add_outcome(struct outcomes *o, const char *name, bool passed, const char *output)
{
    buf_addf(&o->why, "%s%s %s", o->why.len > 0 ? ", " : "", name, passed ? "passes" : "fails");
    o->passed += passed;
    o->failed += !passed;
    if (!passed && o->first_output == NULL)
        o->first_output = output;
}

static void conclude(struct outcomes *o, struct readiness *out)
{
    if (o->step_failed)
        out->status = READINESS_NO_BUILD;
    else if (o->passed > 0)
        out->status = o->failed > 0 ? READINESS_PARTLY : READINESS_READY;
    else
        out->status = o->failed > 0 ? READINESS_RED : READINESS_NO_CHECKS;
    if (out->status == READINESS_NO_CHECKS)
        buf_add_str(&o->why, "nothing was found that tests it");
    out->why = buf_take(&o->why);
    struct span output = span_trim(span_of(o->first_output));
    out->output = output.len > 0 ? span_dup(text_tail(output, OUTPUT_MAX_BYTES)) : NULL;
}

void readiness_of_plan(const struct plan *plan, struct readiness *out)
{
    struct outcomes o = {.why = BUF_INIT(WHY_MAX_BYTES)};
    for (size_t i = 0; i < plan->step_count && !o.step_failed; i++) {
        const struct planned_step *step = &plan->steps[i];
        o.step_failed = step->outcome != NULL && !step->outcome->passed;
        if (o.step_failed)
            add_outcome(&o, step_name(step->name), false, step->outcome->output);
    }
    for (size_t i = 0; i < plan->check_count && !o.step_failed; i++) {
        const struct planned_check *check = &plan->checks[i];
        bool passed = check->outcome != NULL && check->outcome->passed;
        /* A review leaves such a one out. */
        if (check->extra && !passed)
            continue;
        add_outcome(&o, check->name, passed, check->outcome ? check->outcome->output : NULL);
        if (check->missing_tool != NULL)
            buf_addf(&o.why, " (the image lacks %s)", check->missing_tool);
    }
    conclude(&o, out);
}

void readiness_of_review(const struct report *report, struct readiness *out)
{
    struct outcomes o = {.why = BUF_INIT(WHY_MAX_BYTES)};
    for (size_t i = 0; i < report->check_count; i++) {
        const struct check_result *check = &report->checks[i];
        const struct check_side *base = check->base;
        if (base == NULL || base->runs == 0)
            continue;
        bool passed = base->failures < base->runs;
        if (check->step && passed)
            continue;
        o.step_failed |= check->step;
        add_outcome(&o, check->name, passed, base->output);
    }
    if (report->check_count == 0 || o.passed + o.failed > 0)
        conclude(&o, out);
}

static void put_text(json_t *object, const char *key, const char *text)
{
    if (text != NULL)
        json_put(object, key, json_text(span_of(text)));
}

json_t *readiness_to_json(const char *repository, const struct readiness *readiness)
{
    enum builds builds = statuses[readiness->status].builds;
    json_t *object = json_object();
    put_text(object, "repository", repository);
    put_text(object, "status", readiness_name(readiness->status));
    json_put(object, "builds",
             builds == BUILDS_UNKNOWN ? json_null() : json_boolean(builds == BUILDS_YES));
    put_text(object, "why", readiness->why);
    put_text(object, "remedy", statuses[readiness->status].remedy);
    put_text(object, "output", readiness->output);
    put_text(object, "commit", readiness->commit);
    put_text(object, "run", readiness->run_id);
    summary_put_time(object, "time", readiness->at_ms);
    return object;
}

/* The margin keeps a guest's lines from passing for ours. */
static void print_output(struct span output, FILE *to)
{
    struct span tail = text_tail(output, OUTPUT_SHOWN_BYTES), line;
    if (tail.len < output.len && span_has_byte(tail, '\n'))
        span_take_line(&tail, &line);
    AUTO_BUF safe = BUF_INIT(tail.len * 3);
    text_add_printable(&safe, tail);
    for (struct span rest = buf_span(&safe); span_take_line(&rest, &line);)
        fprintf(to, "    | %.*s\n", SPAN_ARG(line));
}

void readiness_print(const char *repository, int width, const struct readiness *readiness, FILE *to)
{
    AUTO_FREE char *row =
        xasprintf("%-*s  %-9s  %s", width, repository, readiness_name(readiness->status),
                  readiness->why != NULL ? readiness->why : "");
    AUTO_BUF safe = BUF_INIT(4 * WHY_MAX_BYTES);
    text_add_line(&safe, span_trim(span_of(row)));
    fprintf(to, "%s\n", buf_str(&safe));
    print_output(span_of(readiness->output), to);
    if (statuses[readiness->status].remedy != NULL)
        fprintf(to, "    %s\n", statuses[readiness->status].remedy);
}

static char *saved_path(const char *data_dir, int64_t repository_id)
{
    return xasprintf("%s/tried/%" PRId64 ".json", data_dir, repository_id);
}

bool readiness_save(const char *data_dir, int64_t repository_id, const struct readiness *readiness,
                    struct error *err)
{
    AUTO_FREE char *folder = xasprintf("%s/tried", data_dir);
    AUTO_FREE char *path = saved_path(data_dir, repository_id);
    AUTO_JSON saved = json_object();
    put_text(saved, "status", readiness_name(readiness->status));
    put_text(saved, "why", readiness->why);
    put_text(saved, "commit", readiness->commit);
    json_put_int(saved, "at_ms", readiness->at_ms);
    AUTO_BUF text = BUF_INIT(SAVED_MAX_BYTES);
    json_add_to_buf(&text, saved);
    return fs_make_dirs(folder, 0700, err) && fs_write(path, buf_span(&text), 0600, err);
}

void readiness_load(const char *data_dir, int64_t repository_id, struct readiness *out)
{
    AUTO_FREE char *path = saved_path(data_dir, repository_id);
    AUTO_BUF text = BUF_INIT(SAVED_MAX_BYTES);
    AUTO_JSON saved = NULL;
    struct error unreadable = {0};
    if (!fs_read(path, &text, &unreadable) || !json_parse(buf_span(&text), &saved, &unreadable))
        return;
    for (enum readiness_status status = 0; status < READINESS_COUNT; status++) {
        if (!json_is_at(saved, "status", readiness_name(status)))
            continue;
        *out = (struct readiness){.status = status,
                                  .why = codec_optional(json_str_at(saved, "why")),
                                  .commit = codec_optional(json_str_at(saved, "commit")),
                                  .at_ms = json_int_at(saved, "at_ms", 0)};
    }
}
