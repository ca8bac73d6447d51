#include "app/review/repo/listing.h"
#include "tests/unit/unit.h"

#define ID "0123456789abcdef0123456789abcdef01234567"
#define OID ID "0123456789abcdef01234567"

TEST(each_kind_of_line_gives_its_parts_and_the_last_may_hold_anything)
{
    struct listed_file file;
    assert_true(listing_parse_file(span_of("160000 commit " ID "\ta b\tc"), &file));
    assert_true(span_is(file.type, "commit") && span_is(file.id, ID) &&
                span_is(file.path, "a b\tc"));

    struct listed_submodule module;
    assert_true(listing_parse_submodule(span_of(ID "\tname\ta b\t../url"), &module));
    assert_true(span_is(module.commit, ID) && span_is(module.name, "name") &&
                span_is(module.path, "a b") && span_is(module.url, "../url"));

    struct listed_lfs_file lfs;
    assert_true(listing_parse_lfs_file(span_of(OID " 12 a b"), &lfs));
    assert_true(span_is(lfs.oid, OID) && lfs.size == 12 && span_is(lfs.path, "a b"));

    struct listed_match match;
    assert_true(listing_parse_match(span_of("a.c:7:b ? c : d"), &match));
    assert_true(span_is(match.path, "a.c") && match.line == 7 && span_is(match.text, "b ? c : d"));
}

TEST(an_id_or_a_number_that_is_none_is_refused)
{
    assert_false(listing_parse_file(span_of("100644 blob --all\ta"), &(struct listed_file){0}));
    assert_false(
        listing_parse_submodule(span_of("main\ta\ta\turl"), &(struct listed_submodule){0}));
    assert_false(listing_parse_lfs_file(span_of(ID " 12 a"), &(struct listed_lfs_file){0}));
    assert_false(listing_parse_match(span_of("a.c:4294967296:b"), &(struct listed_match){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_line_gives_its_parts_and_the_last_may_hold_anything),
        cmocka_unit_test(an_id_or_a_number_that_is_none_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
