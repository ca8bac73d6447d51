#include "guest/results/formats/parse.h"

#include <stdlib.h>

#include "base/text.h"
#include "guest/results/formats/format.h"
#include "guest/results/formats/junit.h"
#include "guest/results/formats/trx.h"

#define MAX_LINE (64 * KIB)

/* Those whose lines are least likely to be something else come first. */
static const struct format *const formats[] = {
    &format_go_json,
    &format_pytest,
    &format_ctest,
    &format_meson,
    &format_surefire,
    &format_gradle,
    &format_bun,
    &format_phpunit,
    &format_vstest,
    &format_minitest,
    &format_test_unit,
    &format_rspec,
    &format_testing_platform,
    &format_rust,
    &format_unittest,
    &format_go_text,
    &format_jest,
    &format_vitest,
    &format_node,
    &format_tap,
    &format_automake,
    &format_unity,
    &format_mocha,
};

#define FORMAT_COUNT ARRAY_LEN(formats)

struct format_readers {
    void *states[FORMAT_COUNT];
    struct test_list lists[FORMAT_COUNT];
    size_t last; /* which took the last line, or FORMAT_COUNT */
};

static bool offer(struct format_readers *readers, size_t i, struct span line)
{
    return formats[i]->read(readers->states[i], line, &readers->lists[i]);
}

static void read_line(struct format_readers *readers, struct span line)
{
    if (readers->last < FORMAT_COUNT && offer(readers, readers->last, line))
        return;
    size_t i = 0;
    while (i < FORMAT_COUNT && (i == readers->last || !offer(readers, i, line)))
        i++;
    readers->last = i;
}

static void read_output(struct format_readers *readers, struct span output)
{
    AUTO_BUF printable = BUF_INIT(3 * MAX_LINE + 1);
    for (struct span line; span_take_line(&output, &line);) {
        line = text_head(line, MAX_LINE);
        if (name_is_plain(line)) {
            read_line(readers, line);
            continue;
        }
        /* A carriage return becomes the end of a line. */
        buf_truncate(&printable, 0);
        text_add_printable(&printable, text_skip_bom(line));
        buf_add_byte(&printable, '\n');
        for (struct span rest = buf_span(&printable); span_take_line(&rest, &line);)
            read_line(readers, line);
    }
}

/* Tests are not listed twice. But if the reports hold fewer than the output, then some
 * run of that runner wrote none, and twice is better than not at all. */
static void drop_reported(struct test_list *list, const struct reported *reported)
{
    if (reported->reports == 0 || reported->failed < list->named.failed ||
        reported->passed < list->named.passed + list->unnamed.passed)
        return;
    test_list_drop(list, MARK_PASSED);
    test_list_drop(list, MARK_FAILED);
    test_list_drop(list, MARK_SKIPPED);
}

static enum producer read_report(struct span report, struct test_list *out)
{
    if (!trx_is_report(report))
        return junit_read(report, out);
    trx_read(report, out);
    return PRODUCER_DOTNET;
}

void parse_results(struct span output, const struct span *reports, size_t count,
                   struct test_list *out)
{
    struct reported reported[PRODUCER_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        AUTO_TEST_LIST list = {0};
        enum producer producer = read_report(reports[i], &list);
        reported[producer].reports++;
        reported[producer].passed += list.named.passed;
        reported[producer].failed += list.named.failed;
        test_list_move(out, &list);
    }

    struct format_readers readers = {.last = FORMAT_COUNT};
    for (size_t i = 0; i < FORMAT_COUNT; i++)
        readers.states[i] = xcalloc(1, formats[i]->size);
    read_output(&readers, output);
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        const struct format *format = formats[i];
        const struct reported *own = &reported[format->producer];
        if (format->finish != NULL)
            format->finish(readers.states[i], own, &readers.lists[i]);
        if (format->producer != PRODUCER_OTHER)
            drop_reported(&readers.lists[i], own);
        test_list_move(out, &readers.lists[i]);
        free(readers.states[i]);
    }
}
