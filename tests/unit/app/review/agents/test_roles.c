#include "app/review/agents/roles.h"
#include "tests/unit/unit.h"

struct sample {
    enum diff_status status;
    size_t additions, deletions;
    bool were_named;
};

/* Who reads one file of code, and what falls to correctness. */
static void assert_readers(struct sample sample, const char *expected)
{
    static const char *const names[] = {"correctness", "security", "architecture", "bloat"};
    struct diff_file file = {
        .status = sample.status, .additions = sample.additions, .deletions = sample.deletions};
    struct piece piece = {.file = &file, .kind = FILE_CODE};
    const struct change change = {.pieces = &piece, .piece_count = 1};
    const struct part part = {0, 1};
    AUTO_REVIEWERS all = {.were_named = sample.were_named};
    for (size_t i = 0; i < ARRAY_LEN(names); i++)
        assert_true(reviewers_add(&all, names[i], NULL));

    AUTO_BUF role = BUF_INIT(16 * KIB);
    roles_describe(&all, &all.items[0], &change, part, &role);
    AUTO_BUF got = BUF_INIT(KIB);
    for (size_t i = 0; i < all.count; i++) {
        if (roles_has_work(&all, &all.items[i], &change, part))
            buf_addf(&got, "%c", names[i][0]);
    }
    buf_add_str(&got, span_contains(buf_span(&role), "breaks outside itself") ? " +design" : "");
    buf_add_str(&got, span_contains(buf_span(&role), "Report too needless") ? " +bloat" : "");
    assert_string_equal(buf_str(&got), expected);
}

TEST(the_ground_of_a_role_with_too_little_to_do_falls_to_correctness)
{
    assert_readers((struct sample){DIFF_ADDED, 149, 0, false}, "cs +design +bloat");
    assert_readers((struct sample){DIFF_ADDED, 150, 0, false}, "csa +bloat");
    assert_readers((struct sample){DIFF_ADDED, 200, 0, false}, "csab");
    assert_readers((struct sample){DIFF_MODIFIED, 200, 0, false}, "csb +design");
    assert_readers((struct sample){DIFF_MODIFIED, 200, 200, false}, "csa +bloat");
}

TEST(agents_that_a_maintainer_names_read_a_small_change)
{
    assert_readers((struct sample){DIFF_MODIFIED, 1, 1, true}, "csab");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_ground_of_a_role_with_too_little_to_do_falls_to_correctness),
        cmocka_unit_test(agents_that_a_maintainer_names_read_a_small_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
