#include "app/github/app/anchors.h"

#include <inttypes.h>

struct filter {
    const json_t *comments;
    json_t *kept;
};

/* Reads the new side of "@@ -1,2 +3,4 @@". */
static bool read_hunk_header(struct span line, uint64_t *start, uint64_t *count)
{
    struct span old_side;
    *count = 1;
    return span_skip(&line, "@@ -") && span_take_field(&line, '+', &old_side) &&
           span_take_decimal(&line, start) &&
           (!span_skip(&line, ",") || span_take_decimal(&line, count));
}

bool anchors_is_in_one_hunk(const json_t *comment, struct span patch)
{
    int64_t line = json_int_at(comment, "line", 0);
    uint64_t first = (uint64_t)json_int_at(comment, "start_line", line);
    uint64_t start = 0;
    uint64_t count = 0;
    for (struct span text; span_take_line(&patch, &text);) {
        if (read_hunk_header(text, &start, &count) && first >= start &&
            (uint64_t)line - start < count)
            return true;
    }
    return false;
}

static bool keep_those_in(void *context, json_t *file)
{
    struct filter *filter = context;
    size_t i;
    json_t *comment;
    json_array_foreach (filter->comments, i, comment) {
        if (json_equal(json_at(comment, "path"), json_at(file, "filename")) &&
            anchors_is_in_one_hunk(comment, json_span_at(file, "patch")))
            json_array_append(filter->kept, comment);
    }
    return true;
}

bool anchors_filter(struct github_repo *repo, int64_t pull, const json_t *comments, json_t **out,
                    struct error *err)
{
    AUTO_FREE char *path = xasprintf("/pulls/%" PRId64 "/files?per_page=100", pull);
    AUTO_JSON kept = json_array();
    struct filter filter = {comments, kept};
    struct github_call call = {.path = path, .scope = SCOPE_PULLS_WRITE};
    if (!github_list(github_repo_client(repo), &call, NULL, keep_those_in, &filter, err))
        return error_wrap(err, "listing the changed files");
    *out = TAKE(kept);
    return true;
}
