/* Where a review's results of base go, and when they go away. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/review/context/caches.h"
#include "base/fs.h"
#include "tests/unit/unit.h"

static struct error err;
static char key[] = "1";

static void keep(const char *data_dir, struct request_pull *pull, const char *name)
{
    AUTO_JSON values = json_pack("{ss ss}", "DATA_DIR", data_dir, "REVIEW_BASE_CACHE_HOURS", "1");
    AUTO(settings) settings = settings_import(values);
    const struct review_request request = {.cache_key = key, .pull = pull, .commanded = true};
    const struct review review = {.settings = settings, .request = &request};
    assert_ok(caches_keep_result(&review, name, span_of("{}"), &err));
}

static bool has(const char *data_dir, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/base-results/1/%s", data_dir, name);
    return access(path, F_OK) == 0;
}

static void age(const char *data_dir, const char *name)
{
    AUTO_FREE char *path = xasprintf("%s/base-results/1/%s", data_dir, name);
    const struct timespec then = {.tv_sec = (clock_unix_ms() - 2 * HOUR_MS) / SECOND_MS};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

TEST(what_a_pull_requests_review_keeps_is_never_shared)
{
    char folder[] = "/tmp/glovebox-caches-XXXXXX";
    assert_non_null(mkdtemp(folder));
    keep(folder, &(struct request_pull){.number = 7, .fork = true}, "a.json");
    keep(folder, &(struct request_pull){.number = 8}, "b.json");
    assert_true(has(folder, "pull-7/a.json") && has(folder, "pull-8/b.json"));
    assert_false(has(folder, "a.json") || has(folder, "b.json"));
    assert_ok(fs_remove_tree(folder, &err));
}

TEST(old_results_go_with_their_pull_requests_folder_but_plans_stay)
{
    static const char *const old[] = {"a.json",        "pull-7/a.json", "pull-7",
                                      "pull-8/a.json", "pull-8/a.plan", "pull-8"};
    char folder[] = "/tmp/glovebox-caches-XXXXXX";
    assert_non_null(mkdtemp(folder));
    keep(folder, NULL, "a.json");
    keep(folder, &(struct request_pull){.number = 7, .fork = true}, "a.json");
    keep(folder, &(struct request_pull){.number = 8, .fork = true}, "a.json");
    keep(folder, &(struct request_pull){.number = 8, .fork = true}, "a.plan");
    for (size_t i = 0; i < ARRAY_LEN(old); i++)
        age(folder, old[i]);

    keep(folder, NULL, "b.json");
    assert_false(has(folder, "a.json") || has(folder, "pull-7") || has(folder, "pull-8/a.json"));
    assert_true(has(folder, "b.json") && has(folder, "pull-8/a.plan"));
    assert_ok(fs_remove_tree(folder, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_a_pull_requests_review_keeps_is_never_shared),
        cmocka_unit_test(old_results_go_with_their_pull_requests_folder_but_plans_stay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
