#include "app/review/agents/text/sections.h"

#include <ctype.h>

#define HEADING_MAX_BYTES 200

/* In both, a space marks the edge of a word. */
static const char *const beside_the_point[] = {
    " setup ",
    " set up ",
    " setting up ",
    " install ",
    " installing ",
    " installation ",
    " getting started ",
    " get started ",
    " quick start ",
    " quickstart ",
    " prerequisites ",
    " development environment ",
    " dev environment ",
    " cloning ",
    " forking ",
    " code of conduct ",
    " license ",
    " licence ",
    " cla ",
    " reporting bugs ",
    " reporting issues ",
    " bug reports ",
    " feature requests ",
    " releasing ",
    " release process ",
    " getting help ",
    " table of contents ",
    NULL,
};
static const char *const to_the_point[] = {
    " style",        " convention", " rule",     " guideline", " standard",
    " architecture", " review",     " security", " test",      NULL,
};

static bool mentions(struct span heading, const char *const *phrases)
{
    heading = span_head(heading, HEADING_MAX_BYTES);
    AUTO_BUF words = BUF_INIT(HEADING_MAX_BYTES + 2);
    buf_add_byte(&words, ' ');
    for (size_t i = 0; i < heading.len; i++) {
        unsigned char byte = (unsigned char)heading.data[i];
        buf_add_byte(&words, isalnum(byte) ? (char)tolower(byte) : ' ');
    }
    buf_add_byte(&words, ' ');
    while (*phrases != NULL && !span_contains(buf_span(&words), *phrases))
        phrases++;
    return *phrases != NULL;
}

/* 0 unless the line is a heading. */
static size_t heading_level(struct span line)
{
    size_t level = 0;
    while (span_skip(&line, "#"))
        level++;
    return span_starts(line, " ") ? level : 0;
}

void sections_add_for_review(struct buf *out, struct span markdown, bool with_code)
{
    size_t skipped_level = 0; /* of the section that is being left out */
    bool in_code = false;
    for (struct span line; span_take_line(&markdown, &line);) {
        bool is_fence = span_starts(span_trim(line), "```") || span_starts(span_trim(line), "~~~");
        in_code ^= is_fence;
        size_t level = in_code ? 0 : heading_level(line);
        if (level > 0 && (level <= skipped_level || mentions(line, to_the_point)))
            skipped_level = 0;
        /* The first level is the title of the whole guide. */
        if (level > 1 && skipped_level == 0 && mentions(line, beside_the_point) &&
            !mentions(line, to_the_point))
            skipped_level = level;
        if (skipped_level > 0 || (!with_code && (in_code || is_fence)))
            continue;
        buf_add(out, line);
        buf_add_byte(out, '\n');
    }
}
