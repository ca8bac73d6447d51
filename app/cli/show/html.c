#include "app/cli/show/html.h"

#include "base/embed.h"
#include "base/text.h"

EMBED(style, "app/cli/show/page.css")

/* A second guard: should any markup slip through, it can neither run nor load. */
static const char page_head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'\">\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n";

void html_begin(FILE *to, struct span title)
{
    fputs(page_head, to);
    html_element(to, "title", "", title);
    fprintf(to, "<style>\n%.*s</style>\n", SPAN_ARG(style()));
}

void html_text(FILE *to, struct span text)
{
    AUTO_BUF safe = BUF_INIT(text.len * 3);
    text_add_printable(&safe, text);
    for (size_t i = 0; i < safe.len; i++) {
        if (span_has_byte(span_of("<>&\"'"), safe.data[i]))
            fprintf(to, "&#%d;", safe.data[i]);
        else
            fputc(safe.data[i], to);
    }
}

void html_element(FILE *to, const char *tag, const char *attributes, struct span text)
{
    if (text.len == 0)
        return;
    fprintf(to, "<%s%s>", tag, attributes);
    html_text(to, text);
    fprintf(to, "</%s>\n", tag);
}

void html_block(FILE *to, const char *heading, struct span text)
{
    if (text.len > 0)
        html_element(to, "h4", "", span_of(heading));
    html_element(to, "pre", "", text);
}

static bool is_one_of(struct span word, const char *words)
{
    struct span rest = span_of(words);
    AUTO_FREE char *wanted = span_dup(span_head(word, 32));
    for (struct span one; span_take_field(&rest, ' ', &one);) {
        if (span_is(one, wanted))
            return true;
    }
    return false;
}

void html_badge(FILE *to, struct span word)
{
    const char *attributes = " class=badge";
    if (is_one_of(word, "completed passed fixed"))
        attributes = " class='badge good'";
    else if (is_one_of(word, "failed broken timed_out high regression reproduced"))
        attributes = " class='badge bad'";
    else if (is_one_of(word, "partial flaky already_failing not_run medium"))
        attributes = " class='badge mixed'";
    html_element(to, "span", attributes, word);
}
