/* Parses git's output on standard input, and prints all that was understood. */
#include <stdio.h>
#include <unistd.h>

#include "app/review/repo/diff.h"
#include "base/io.h"
#include "base/text.h"

static json_t *hex(struct span bytes)
{
    AUTO_BUF text = BUF_INIT(bytes.len * 2);
    text_add_hex(&text, bytes);
    return json_string(buf_str(&text));
}

static void add_details(json_t *entry, const struct diff_file *file)
{
    json_put(entry, "path_hex", hex(span_of(file->path)));
    json_put_bool(entry, "binary", file->binary);
    json_put_bool(entry, "too_large", file->too_large);
    json_put(entry, "lines", json_array());
    json_put(entry, "covered", json_array());
    for (size_t i = 0; i < file->hunk_count; i++) {
        for (size_t j = 0; j < file->hunks[i].line_count; j++) {
            const struct diff_line *line = &file->hunks[i].lines[j];
            json_push(entry, "lines",
                      json_pack("[i i o b]", (int)line->old_line, (int)line->new_line,
                                hex(line->text), line->unterminated));
        }
    }
    for (uint32_t line = 0; line < 200; line++) {
        if (diff_covers(file, line, line))
            json_push(entry, "covered", json_integer(line));
    }
}

int main(int argc, char **argv)
{
    struct error err = {0};
    AUTO_BUF text = BUF_INIT(64 * MIB);
    AUTO(diff) diff = NULL;
    bool cut = argc > 1 && span_is(span_of(argv[1]), "--cut");
    if (!io_read_all(STDIN_FILENO, DEADLINE_NEVER, &text, &err) ||
        !diff_parse(buf_span(&text), cut, &diff, &err)) {
        fprintf(stderr, "%s\n", err.message);
        return 2;
    }
    AUTO(report) report = report_new();
    diff_report(diff, report);
    AUTO_JSON encoded = codec_encode(&report_shape, report);
    json_t *files = json_at(encoded, "files");
    for (size_t i = 0; i < diff->file_count; i++)
        add_details(json_array_get(files, i), &diff->files[i]);
    return json_dumpf(files, stdout, 0) == 0 ? 0 : 2;
}
