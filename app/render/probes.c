#include "app/render/probes.h"

static void add_uncovered(const struct page *page, const struct line_coverage *coverage)
{
    for (size_t i = 0; i < MIN_OF(coverage->uncovered_count, page->allow.items); i++) {
        const struct uncovered_file *file = &coverage->uncovered[i];
        AUTO_BUF lines = BUF_INIT(PAGE_SENTENCE_BYTES);
        uncovered_add_lines(file, &lines);
        buf_add_str(page->out, "  - No test runs ");
        page_add_place(page, span_of(file->path), file->line_count > 0 ? file->lines[0] : 0);
        if (file->line_count > 1)
            buf_addf(page->out, ": lines %s%s", buf_str(&lines),
                     lines.overflowed ? " and more" : "");
        buf_add_byte(page->out, '\n');
    }
}

static void add_survivors(const struct page *page, const struct report *report)
{
    for (size_t i = 0; i < MIN_OF(report->mutant_count, page->allow.items); i++) {
        const struct mutant *mutant = &report->mutants[i];
        if (!mutant->survived)
            continue;
        buf_add_str(page->out, "  - No test fails if ");
        page_add_place(page, span_of(mutant->path), mutant->line);
        buf_add_str(page->out, " becomes ");
        markdown_add_code(page->out, span_of(mutant->to), PAGE_SENTENCE_BYTES);
        buf_add_byte(page->out, '\n');
    }
}

void probes_add(const struct page *page, const struct report *report)
{
    size_t count = MIN_OF(report->probe_count, MIN_OF(page->allow.items, PROBE_COUNT));
    for (size_t i = 0; i < count; i++) {
        const struct probe_log *probe = &report->probes[i];
        buf_addf(page->out, "- Probe `%s`: ", probe_names[probe->name]);
        markdown_add_text(page->out, span_of(probe->summary), PAGE_SENTENCE_BYTES);
        buf_add_byte(page->out, '\n');
        if (probe->name == PROBE_COVERAGE && report->coverage != NULL)
            add_uncovered(page, report->coverage);
        if (probe->name == PROBE_MUTANTS)
            add_survivors(page, report);
    }
    buf_add_str(page->out, count > 0 ? "\n" : "");
}
