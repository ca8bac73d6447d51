#include "guest/inputs/inputs.h"

#include <fts.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define FIRST_LETTER '@'
#define MODE_SUBMODULE 0160000

struct input {
    char *path;
    unsigned uses;
    bool is_folder; /* in the commit */
};

static int compare(const void *a, const void *b)
{
    return strcmp(((const struct input *)a)->path, ((const struct input *)b)->path);
}

static struct input *find(const struct inputs *inputs, struct span path)
{
    AUTO_FREE char *text = span_dup(path);
    struct input **found = tfind(&(struct input){.path = text}, &inputs->paths, compare);
    return found == NULL ? NULL : *found;
}

static void add(struct inputs *inputs, struct span path, unsigned uses, bool is_folder)
{
    struct input *input = xcalloc(1, sizeof *input);
    *input = (struct input){span_dup(path), uses, is_folder};
    if (tsearch(input, &inputs->paths, compare) == NULL)
        abort();
}

static struct span parent_of(struct span path)
{
    const char *slash = memrchr(path.data, '/', path.len);
    return span_head(path, slash == NULL ? 0 : (size_t)(slash - path.data));
}

bool inputs_survey(struct inputs *inputs, const char *root, struct error *err)
{
    AUTO_FREE char *top = xstrdup(root);
    FTS *walk = fts_open((char *[]){top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (walk == NULL)
        return error_errno(err, "cannot list %s", root);
    for (FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
        struct span path = span_of(entry->fts_path + strlen(root));
        span_skip(&path, "/");
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            inputs->unknown = "has a checkout that cannot be listed";
        else if (span_is(path, ".git"))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info != FTS_DP)
            add(inputs, path, 0, entry->fts_info == FTS_D);
    }
    fts_close(walk);
    return true;
}

void inputs_note(struct inputs *inputs, const char *path, enum input_use use)
{
    struct input *input = find(inputs, span_of(path));
    if (input != NULL) {
        input->uses |= use | USE_LOOKED;
        return;
    }
    const struct input *parent = find(inputs, parent_of(span_of(path)));
    if (parent != NULL && parent->is_folder)
        add(inputs, span_of(path), use | USE_LOOKED, false);
}

static void encode_one(const void *node, VISIT order, void *out)
{
    const struct input *input = *(const struct input *const *)node;
    if ((order != postorder && order != leaf) || input->uses == 0)
        return;
    buf_addf(out, "%c%s", FIRST_LETTER + (int)input->uses, input->path);
    buf_add_byte(out, '\0');
}

void inputs_encode(const struct inputs *inputs, struct buf *out)
{
    if (inputs->unknown == NULL)
        twalk_r(inputs->paths, encode_one, out);
    if (inputs->unknown == NULL && !out->overflowed)
        return;
    buf_truncate(out, 0);
    buf_addf(out, "%c%s", INPUTS_UNKNOWN,
             inputs->unknown != NULL ? inputs->unknown : "uses too many files");
}

void inputs_decode(struct inputs *inputs, struct span bytes)
{
    for (struct span record; span_take_field(&bytes, '\0', &record);) {
        if (record.len == 0 || record.data[0] <= FIRST_LETTER) {
            inputs->unknown = "cannot be followed";
            return;
        }
        add(inputs, span_tail(record, record.len - 1), (unsigned)(record.data[0] - FIRST_LETTER),
            false);
    }
}

static bool is_empty_blob(struct span id)
{
    return span_is(id, "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391") ||
           span_is(id, "473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813");
}

bool tree_change_take(struct span *diff, struct tree_change *out)
{
    struct span rest = *diff, head, field, path;
    if (!span_skip(&rest, ":") || !span_take_field(&rest, '\0', &head) ||
        !span_has_byte(rest, '\0') || !span_take_field(&rest, '\0', &path))
        return false;
    for (size_t i = 0; i < 4; i++) {
        if (!span_take_field(&head, ' ', &field))
            return false;
        if (i < 2)
            out->modes[i] = (unsigned)strtoul(field.data, NULL, 8);
        else
            out->empty[i - 2] = is_empty_blob(field);
    }
    out->path = path.data;
    *diff = rest;
    return true;
}

static bool has_use(const struct inputs *inputs, struct span path, enum input_use use)
{
    const struct input *input = find(inputs, path);
    return input != NULL && (input->uses & use) != 0;
}

static bool was_moved(const struct inputs *inputs, struct span path)
{
    for (; path.len > 0; path = parent_of(path)) {
        if (has_use(inputs, path, USE_MOVED))
            return true;
    }
    return false;
}

/* Such a change has git write other files than its own differently. */
static bool alters_checkout(const struct tree_change *change)
{
    struct span path = span_of(change->path);
    return span_is(path, ".gitattributes") || span_ends(path, "/.gitattributes") ||
           change->modes[0] == MODE_SUBMODULE || change->modes[1] == MODE_SUBMODULE;
}

bool inputs_are_touched(const struct inputs *inputs, const struct tree_change *change)
{
    struct span path = span_of(change->path);
    if (inputs->unknown != NULL || alters_checkout(change))
        return true;
    /* What has changed inside a folder has entries of its own. */
    if (S_ISDIR(change->modes[0]) && S_ISDIR(change->modes[1]))
        return false;
    if (has_use(inputs, path, USE_OPENED) || was_moved(inputs, path))
        return true;

    bool is_other_kind = change->modes[0] != change->modes[1];
    if (is_other_kind && has_use(inputs, parent_of(path), USE_LISTED))
        return true;
    bool looks_different =
        is_other_kind || S_ISLNK(change->modes[0]) || change->empty[0] != change->empty[1];
    return looks_different && has_use(inputs, path, USE_LOOKED);
}
