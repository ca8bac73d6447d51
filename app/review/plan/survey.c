#include "app/review/plan/survey.h"

#include <string.h>

#include "app/review/context/guest.h"
#include "app/review/context/quote.h"
#include "app/review/context/record.h"
#include "app/review/plan/version.h"
#include "app/review/repo/reader.h"
#include "base/embed.h"

#define CONFIG_FILE ".github/glovebox.yml"
#define OTHER_IMAGE                                                                        \
    "Build an image that has it with `glovebox image build`, and name that under `image` " \
    "in " CONFIG_FILE "."
#define PROBE_TIMEOUT_MS (3 * MINUTE_MS)
#define MAX_ATTRIBUTE_FILES 10
#define LFS_POINTER "^version https://git-lfs\\.github\\.com/spec/v1$"

EMBED(probe_tools_script, "guest/tools/probe-tools.sh")

static bool read_base_tip(void *context, const char *path, struct buf *out)
{
    const struct review *const *review = context;
    struct error err = {0};
    if (reader_read((*review)->reader, (*review)->base_tip, path, out, &err))
        return true;
    record_note((*review)->record, "Detection could not read `%s`: %s.", path, err.message);
    return false;
}

static bool uses_lfs(const struct review *review, const struct strlist *files)
{
    for (size_t i = 0, tried = 0; i < files->len && tried < MAX_ATTRIBUTE_FILES; i++) {
        if (strcmp(path_name(files->items[i]), ".gitattributes") != 0)
            continue;
        tried++;
        AUTO_BUF text = BUF_INIT(MIB);
        struct error ignored = {0};
        if (reader_read(review->reader, review->commits[SIDE_HEAD], files->items[i], &text,
                        &ignored) &&
            span_contains(buf_span(&text), "filter=lfs"))
            return true;
    }
    return false;
}

static void find_lfs_files(const struct review *review, struct strlist *paths)
{
    AUTO_BUF matches = BUF_INIT(256 * KIB);
    struct error ignored = {0};
    if (!reader_search(review->reader, review->commits[SIDE_HEAD], LFS_POINTER, NULL, &matches,
                       &ignored))
        return;
    struct span rest = buf_span(&matches);
    for (struct span line; span_take_line(&rest, &line);) {
        static const char first_line[] = ":1:version ";
        const char *end = memmem(line.data, line.len, first_line, sizeof first_line - 1);
        if (end != NULL)
            strlist_add_span(paths, span_head(line, (size_t)(end - line.data)));
    }
}

/* The gateway serves this one repository, and git's protocol only. */
static bool note_unfetched(const struct review *review, struct strlist *gaps, struct error *err)
{
    AUTO_STRLIST files = {0};
    AUTO_STRLIST submodules = {0};
    AUTO_STRLIST lfs_files = {0};
    if (!reader_list(review->reader, review->commits[SIDE_HEAD], &files, &submodules, err))
        return false;
    if (uses_lfs(review, &files))
        find_lfs_files(review, &lfs_files);
    if (submodules.len > 0) {
        AUTO_FREE char *names = quote_names(&submodules);
        strlist_addf(gaps,
                     "Submodules are not fetched, so the contents of %s were unavailable. An empty "
                     "folder there does not mean that code is missing.",
                     names);
    }
    if (lfs_files.len > 0) {
        AUTO_FREE char *names = quote_names(&lfs_files);
        strlist_addf(gaps,
                     "Git LFS files are not fetched, so the contents of %s were unavailable: the "
                     "checkout has only their pointers.",
                     names);
    }
    return true;
}

/* The names are our own, never a repository's. */
static void add_probes(const struct project *project, struct strlist *questions)
{
    for (size_t i = 0; i < project->tools.len; i++)
        strlist_addf(questions, "has:%s", project->tools.items[i]);
    for (size_t i = 0; i < project->pin_count; i++) {
        AUTO_FREE char *question = xasprintf("version:%s", project->pins[i].tool);
        if (!strlist_has(questions, question))
            strlist_add(questions, question);
    }
}

/* In a VM with no checkout, so the answer is the image's alone. */
static bool probe_image(const struct review *review, const struct detection *found,
                        struct vm_result *answer, struct error *err)
{
    AUTO_STRLIST argv = {0};
    strlist_add_all(&argv, "sh", "-c", probe_tools_script().data, "sh", NULL);
    size_t fixed = argv.len;
    for (size_t i = 0; i < found->count; i++)
        add_probes(&found->projects[i], &argv);
    if (argv.len == fixed)
        return true;
    const struct vm_command command = {
        .argv = strlist_vector(&argv),
        .env = strlist_vector(&review->config->env),
        .timeout_ms = PROBE_TIMEOUT_MS,
        .output_limit = 16 * KIB,
    };
    AUTO(guest) guest = NULL;
    return guest_start(review, review->fetched, TIER_TASK, "tools", &guest, err) &&
           vm_run(guest_vm(guest), &command, answer, err);
}

static struct span probed(struct span answer, const char *tool)
{
    for (struct span line; span_take_line(&answer, &line);) {
        if (span_skip(&line, tool) && span_skip(&line, " "))
            return line;
    }
    return span_of(NULL);
}

static void compare_with_image(const struct project *project, struct span answer,
                               struct strlist *missing, struct strlist *gaps)
{
    bool named = false;
    for (size_t i = 0; i < project->tools.len; i++) {
        const char *tool = project->tools.items[i];
        if (!span_is(probed(answer, tool), "missing"))
            continue;
        strlist_add(missing, tool);
        if (!named)
            strlist_addf(gaps, "The %s project needs `%s`, which the image lacks. " OTHER_IMAGE,
                         project->ecosystem, tool);
        named = true;
    }
    for (size_t i = 0; i < project->pin_count; i++) {
        const struct pin *pin = &project->pins[i];
        struct span version = version_find(probed(answer, pin->tool));
        if (version_is_outside(version, span_of(pin->range)))
            strlist_addf(gaps, "`%s` asks for %s `%s`, but the image has %.*s. " OTHER_IMAGE,
                         pin->source, pin->tool, pin->range, SPAN_ARG(version));
    }
}

static void note_undetected(const struct config *config, const struct detection *found,
                            const struct plan *plan, struct strlist *gaps)
{
    if (!detection_has_tests(found) && !config->checks_given)
        strlist_addf(gaps,
                     "No %s were detected, so no tests ran. Name them in " CONFIG_FILE
                     ", for example `checks: {test: ./run-tests.sh}`.",
                     plan->check_count == 0 ? "checks" : "checks but a linter");
    if (found->passed_over.len > 0) {
        AUTO_FREE char *names = quote_names(&found->passed_over);
        strlist_addf(gaps,
                     "There seem to be further projects in %s, which were not run. To run them, "
                     "write `setup` and `checks` in " CONFIG_FILE ".",
                     names);
    }
}

bool survey_plan(const struct review *review, struct plan *out, struct strlist *gaps,
                 struct error *err)
{
    const struct config *config = review->config;
    AUTO_DETECTION found = {0};
    if (config->setup == NULL || config->build == NULL || !config->checks_given) {
        AUTO_STRLIST files = {0};
        if (!reader_list(review->reader, review->base_tip, &files, NULL, err))
            return false;
        const struct tree tree = {.files = &files, .read = read_base_tip, .context = &review};
        detect(&tree, config->checks_given, &found);
    }

    AUTO_VM_RESULT answer = {0};
    if (!note_unfetched(review, gaps, err) || !probe_image(review, &found, &answer, err))
        return false;
    AUTO_STRLIST missing = {0};
    for (size_t i = 0; i < found.count; i++)
        compare_with_image(&found.projects[i], buf_span(&answer.output), &missing, gaps);
    plan_compose(config, &found, &missing, out);
    note_undetected(config, &found, out, gaps);
    return true;
}
