#include "app/review/checks/removals.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "app/review/checks/counts.h"
#include "base/path.h"

struct removals {
    /* Each counts how many more times the diff removes a thing than it adds it. */
    json_t *words;
    json_t *identifiers;
    json_t *pairs;      /* of neighbouring words */
    json_t *test_words; /* in test files, and in the paths of deleted files */

    json_t *edited;  /* the words and pairs of each line that a test file loses */
    json_t *deleted; /* the names of files, without their folders */
    bool touch_tests;
    bool touch_examples; /* those in documentation, which may be run as tests */
};

static bool is_word_byte(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

/* "_" parts words too, since Go puts it for the spaces in a subtest's name. */
static bool take_word(struct span *text, struct span *word)
{
    while (text->len > 0 && !is_word_byte(text->data[0]))
        span_take(text, 1, word);
    size_t len = 0;
    while (len < text->len && is_word_byte(text->data[len]))
        len++;
    return len > 0 && span_take(text, len, word);
}

static void count_words(json_t *counts, struct span text, int amount)
{
    for (struct span word; take_word(&text, &word);)
        counts_add(counts, word, amount);
}

static void count_identifiers(json_t *counts, struct span text, int amount)
{
    for (size_t start = 0, end = 0; start < text.len; start = ++end) {
        while (end < text.len && (is_word_byte(text.data[end]) || text.data[end] == '_'))
            end++;
        if (end > start)
            counts_add(counts, span_bytes(text.data + start, end - start), amount);
    }
}

static char *pair_of(struct span first, struct span second)
{
    return xasprintf("%.*s %.*s", SPAN_ARG(first), SPAN_ARG(second));
}

static void count_pairs(json_t *counts, struct span text, int amount)
{
    struct span last = {0};
    for (struct span word; take_word(&text, &word); last = word) {
        AUTO_FREE char *pair = pair_of(last, word);
        counts_add(counts, span_of(pair), amount);
    }
}

static void count_line(struct removals *removals, const struct diff_line *line, const char *path,
                       bool in_test)
{
    bool is_removed = line->mark == '-';
    int amount = is_removed ? 1 : -1;
    removals->touch_examples |=
        is_removed && (span_contains(line->text, "```") || span_contains(line->text, ">>>"));
    if (path_is_prose(path) && !in_test)
        return;
    count_words(removals->words, line->text, amount);
    count_identifiers(removals->identifiers, line->text, amount);
    count_pairs(removals->pairs, line->text, amount);
    if (in_test)
        count_words(removals->test_words, line->text, amount);
    if (in_test && is_removed) {
        count_words(removals->edited, line->text, 1);
        count_pairs(removals->edited, line->text, 1);
    }
}

static void count_file(struct removals *removals, const struct diff_file *file)
{
    const char *old_path = file->old_path != NULL ? file->old_path : file->path;
    bool in_test = path_is_test(old_path) || path_is_test(file->path);
    /* The tests of a renamed file are not removed: they must turn up under new names. */
    bool is_gone = file->status == DIFF_DELETED;
    if (is_gone) {
        /* Of any file: the tests of Rust, and doctests, are named after source files. */
        count_words(removals->test_words, span_of(old_path), 1);
        counts_add(removals->deleted, test_own_name(old_path), 1);
    }
    removals->touch_tests |= in_test && (is_gone || file->deletions > 0);

    for (size_t h = 0; h < file->hunk_count; h++) {
        const struct diff_hunk *hunk = &file->hunks[h];
        for (size_t i = 0; i < hunk->line_count; i++) {
            if (hunk->lines[i].mark != ' ')
                count_line(removals, &hunk->lines[i], file->path, in_test);
        }
    }
}

struct removals *removals_new(const struct diff *diff)
{
    struct removals *removals = xcalloc(1, sizeof *removals);
    *removals = (struct removals){
        .words = json_object(),
        .identifiers = json_object(),
        .pairs = json_object(),
        .test_words = json_object(),
        .edited = json_object(),
        .deleted = json_object(),
    };
    for (size_t i = 0; i < diff->file_count; i++)
        count_file(removals, &diff->files[i]);
    return removals;
}

void removals_free(struct removals *removals)
{
    if (removals == NULL)
        return;
    json_decref(removals->words);
    json_decref(removals->test_words);
    json_decref(removals->pairs);
    json_decref(removals->identifiers);
    json_decref(removals->edited);
    json_decref(removals->deleted);
    free(removals);
}

bool removals_touch_tests(const struct removals *removals)
{
    return removals->touch_tests;
}

json_t *removals_words_of(const struct tests *tests)
{
    json_t *words = json_object();
    for (size_t i = 0; i < tests->count; i++)
        count_words(words, span_of(tests->items[i].name), 1);
    return words;
}

/* The words side by side, as in `fn adds_two()` or `it("adds two")`. */
static bool has_phrase(const json_t *counts, struct span phrase)
{
    struct span last, word;
    if (!take_word(&phrase, &last))
        return false;
    bool is_lone = true;
    for (; take_word(&phrase, &word); last = word, is_lone = false) {
        AUTO_FREE char *pair = pair_of(last, word);
        if (counts_get(counts, span_of(pair)) <= 0)
            return false;
    }
    return !is_lone || counts_get(counts, last) > 0;
}

/* Outside test files, a line that is only edited is more likely the code under test. */
static bool takes_name(const struct removals *removals, struct span name)
{
    return has_phrase(removals->edited, name) || has_phrase(removals->pairs, name) ||
           counts_get(removals->identifiers, name) > 0;
}

/* Rust's "src/lib.rs - Sum::add", and pytest's "pkg.sum::pkg.sum.add". */
static bool is_example(const char *name)
{
    return strstr(name, ".rs -") != NULL || span_has_byte(test_own_name(name), '.');
}

/* A word that sets it apart from all that are left, as that of its file or its class does. */
static bool takes_mark(const json_t *taken, const json_t *left, struct span name)
{
    for (struct span word; take_word(&name, &word);) {
        if (counts_get(left, word) == 0 && counts_get(taken, word) > 0)
            return true;
    }
    return false;
}

/* Such a name says only where in a list the test stood, or what one case of it was given. */
static bool is_one_of_many(const char *name)
{
    return span_ends(span_of(name), "]") || test_without_place(name).len < strlen(name) ||
           test_is_numbered(test_own_name(name));
}

bool removals_explain(const struct removals *removals, const json_t *left, const char *name)
{
    struct span own = test_own_name(name);
    if (takes_name(removals, own) || counts_get(removals->deleted, own) > 0)
        return true;
    if (takes_mark(removals->test_words, left, span_of(name)) ||
        takes_mark(removals->words, NULL, span_of(strchr(name, '['))))
        return true;
    return (removals->touch_examples && is_example(name)) ||
           (removals->touch_tests && is_one_of_many(name));
}
