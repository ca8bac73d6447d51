/* cmd_repos.c: `glovebox repos`. It writes nothing to GitHub or to the database. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "app/cli/command.h"
#include "app/cli/repos_try.h"
#include "app/github/app/accounts.h"
#include "app/review/stages.h"
#include "app/store/work/runs.h"
#include "app/worker/runs/submodule_tokens.h"
#include "base/log.h"
#include "base/path.h"
#include "base/thread.h"

static const char help[] =
    "Usage: glovebox repos [--try] [--json] [NAME...]\n"
    "\n"
    "Lists the repositories that the App serves: whether each builds, and if not, why and\n"
    "what to do. It goes by the latest try or review. Nothing is posted on GitHub.\n"
    "\n"
    "  --try   build and check each default branch now, in microVMs\n"
    "  --json  print JSON\n"
    "  NAME    only these: acme/shop, shop or 'acme/lib-*'\n"
    "\n"
    "Exit status: 0 done, 1 a repository passes no check under --try, 2 could not list them.\n";

struct survey_row {
    const struct github_installed *installed;
    struct readiness readiness;
};

struct survey {
    const struct settings *settings;
    bool try, json;
    struct github_app *app;
    struct github_installed_list installed;
    struct survey_row *rows; /* those that were asked for */
    size_t count;
    int name_width;
    pthread_mutex_t printing;
};

static void survey_release(struct survey *s)
{
    for (size_t i = 0; i < s->count; i++)
        readiness_release(&s->rows[i].readiness);
    free(s->rows);
    github_installed_release(&s->installed);
    github_app_free(s->app);
}

static bool matches(const char *pattern, const char *repository)
{
    const char *name = strchr(pattern, '/') != NULL ? repository : path_name(repository);
    return fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static bool matches_any(char **patterns, const char *repository)
{
    for (char **pattern = patterns; *pattern != NULL; pattern++) {
        if (matches(*pattern, repository))
            return true;
    }
    return patterns[0] == NULL;
}

static bool check_pattern(const struct survey *s, const char *pattern, struct error *err)
{
    for (size_t i = 0; i < s->installed.count; i++) {
        if (matches(pattern, s->installed.items[i].name))
            return true;
    }
    return error_set(err, ERR_NOT_FOUND, "the App serves no repository like %s", pattern);
}

static enum readiness_status status_on_github(const struct github_installed *installed)
{
    if (installed->unserved)
        return READINESS_UNSERVED;
    if (installed->suspended)
        return READINESS_SUSPENDED;
    return installed->archived ? READINESS_ARCHIVED : READINESS_UNTRIED;
}

static bool list(struct survey *s, char **patterns, struct error *err)
{
    AUTO_STRLIST accounts = {0};
    if (!github_app_new(s->settings, &s->app, err) || !accounts_load(s->settings, &accounts, err))
        return false;
    if (!github_list_installed(s->app, &accounts, &s->installed, err))
        return false;
    for (char **pattern = patterns; *pattern != NULL; pattern++) {
        if (!check_pattern(s, *pattern, err))
            return false;
    }
    for (size_t i = 0; i < s->installed.count; i++) {
        const struct github_installed *installed = &s->installed.items[i];
        if (!matches_any(patterns, installed->name))
            continue;
        *ARRAY_PUSH(s->rows, s->count) =
            (struct survey_row){installed, {.status = status_on_github(installed)}};
        s->name_width = MAX_OF(s->name_width, (int)strlen(installed->name));
    }
    return true;
}

/* A try can take long, so each is shown as soon as it is known. */
static void show_row(struct survey *s, const struct survey_row *row)
{
    if (s->json)
        return;
    LOCKED(&s->printing);
    readiness_print(row->installed->name, s->name_width, &row->readiness, stdout);
    fflush(stdout);
}

static void try_row(void *context, size_t index)
{
    struct survey *s = context;
    struct survey_row *row = &s->rows[index];
    if (row->readiness.status == READINESS_UNTRIED) {
        struct error err = {0};
        repos_try(s->settings, s->app, row->installed, &row->readiness);
        if (!readiness_save(settings_get(s->settings, "DATA_DIR"), row->installed->id,
                            &row->readiness, &err))
            log_warn("remembering the result: %s", err.message);
    }
    show_row(s, row);
}

static bool try_all(struct survey *s, struct error *err)
{
    if (!settings_check(s->settings, "WORKER_", err) || !stages_check_settings(s->settings, err) ||
        !submodule_tokens_check(s->settings, err))
        return false;
    thread_for_each(s->count, (size_t)settings_number(s->settings, "WORKER_REVIEWS"), try_row, s);
    return true;
}

/* Takes the latest review's word, if that is newer than the latest try. */
static bool recall_review(struct db *db, struct survey_row *row, struct error *err)
{
    AUTO_RUN run = {0};
    if (!runs_latest_result(db, row->installed->id, row->installed->default_branch, &run, err))
        return false;
    if (run.report == NULL || run.started_ms < row->readiness.at_ms)
        return true;
    struct readiness seen = {.at_ms = run.started_ms};
    readiness_of_review(run.report, &seen);
    if (seen.status == READINESS_UNTRIED)
        return true;
    seen.commit = codec_optional(run.report->merged ? run.report->base_tip : run.report->base);
    seen.run_id = xstrdup(run.id);
    readiness_release(&row->readiness);
    row->readiness = seen;
    return true;
}

static bool recall_all(struct survey *s, struct error *err)
{
    AUTO(db) db = NULL;
    if (!db_open(s->settings, &work_schema, DB_READ, &db, err) && err->kind != ERR_NOT_FOUND)
        return false;
    for (size_t i = 0; i < s->count; i++) {
        struct survey_row *row = &s->rows[i];
        if (row->readiness.status == READINESS_UNTRIED) {
            readiness_load(settings_get(s->settings, "DATA_DIR"), row->installed->id,
                           &row->readiness);
            if (db != NULL && !recall_review(db, row, err))
                return false;
        }
        show_row(s, row);
    }
    return true;
}

static void print_counts(const struct survey *s)
{
    size_t counts[READINESS_COUNT] = {0};
    for (size_t i = 0; i < s->count; i++)
        counts[s->rows[i].readiness.status]++;
    const char *before = "\n";
    for (enum readiness_status status = 0; status < READINESS_COUNT; status++) {
        if (counts[status] == 0)
            continue;
        printf("%s%zu %s", before, counts[status], readiness_name(status));
        before = ", ";
    }
    if (s->count == 0)
        puts("The App is installed on no repository. `glovebox doctor` gives the link.");
    else
        puts(counts[READINESS_UNTRIED] > 0 ? ". `glovebox repos --try` tries them." : ".");
}

static void print_json(const struct survey *s)
{
    AUTO_JSON all = json_array();
    for (size_t i = 0; i < s->count; i++)
        json_array_append_new(all,
                              readiness_to_json(s->rows[i].installed->name, &s->rows[i].readiness));
    command_print_json(all);
}

static int run_repos(const struct settings *settings, int argc, char **argv)
{
    static const struct option options[] = {
        {"try", no_argument, NULL, 't'}, {"json", no_argument, NULL, 'j'}, {0}};
    __attribute__((cleanup(survey_release))) struct survey s = {
        .settings = settings, .printing = PTHREAD_MUTEX_INITIALIZER};
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == '?')
            return EXIT_USAGE;
        s.try |= option == 't';
        s.json |= option == 'j';
    }
    struct error err = {0};
    if (!list(&s, argv + optind, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);
    if (!(s.try ? try_all : recall_all)(&s, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);
    (s.json ? print_json : print_counts)(&s);

    for (size_t i = 0; i < s.count && s.try; i++) {
        if (readiness_is_bad(&s.rows[i].readiness))
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}

static const struct command command = {
    .name = "repos",
    .summary = "show which of the App's repositories build",
    .help = help,
    .run = run_repos,
};
COMMAND(command);
