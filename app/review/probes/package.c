/* The package probe: does the project still import, once it is packed and installed? */
#include <fnmatch.h>
#include <string.h>

#include "app/review/context/quote.h"
#include "app/review/observations/observation.h"
#include "app/review/plan/planner.h"
#include "app/review/probes/probing.h"
#include "app/review/repo/reader.h"
#include "base/path.h"
#include "base/text.h"

#define NOT_PUBLISHED 125
#define CAUSE_MAX_BYTES 200

static const struct publisher {
    const char *name; /* as guest/probes/package.py takes it */
    enum language language;
    const char *manifests[3]; /* the project has one of these, */
    const char *mark;         /* with this text, if it can be published */
    const char *settings;     /* a pattern of the files that say what goes in */
} publishers[] = {
    {"npm",
     LANGUAGE_SCRIPT,
     {"package.json"},
     "\"version\"",
     "@(package.json|.npmignore|.gitignore)"},
    {"python",
     LANGUAGE_PYTHON,
     {"pyproject.toml", "setup.py"},
     "setup",
     "@(pyproject.toml|setup.py|setup.cfg|MANIFEST.in)"},
};

static const char *manifest_of(const struct review *review, const struct publisher *publisher)
{
    for (const char *const *name = publisher->manifests; *name != NULL; name++) {
        AUTO_BUF text = BUF_INIT(MIB);
        struct error ignored = {0};
        if (reader_read(review->reader, review->tested[SIDE_HEAD], *name, &text, &ignored) &&
            (span_contains(buf_span(&text), publisher->mark) ||
             span_contains(buf_span(&text), "build-backend")))
            return *name;
    }
    return NULL;
}

/* An edit inside a file that imports nothing new cannot change what the package needs. */
static bool bears_on(const struct probing *probing, const struct publisher *publisher)
{
    const struct diff *diff = probing->review->diff;
    for (const struct diff_file *file = diff->files; file < diff->files + diff->file_count;
         file++) {
        if (fnmatch(publisher->settings, file->path, FNM_EXTMATCH) == 0)
            return true;
        if (language_of(file->path) != publisher->language)
            continue;
        if (file->status == DIFF_DELETED && !path_is_test(file->path))
            return true;
        if (strlist_has(&probing->sources, file->path) &&
            (file->status != DIFF_MODIFIED || diff_added_line(file, "import ") > 0 ||
             diff_added_line(file, "require(") > 0))
            return true;
    }
    return false;
}

static bool try_side(const struct probing *probing, const struct publisher *publisher,
                     enum side side, struct trial *out, struct error *err)
{
    AUTO_FREE char *command =
        xasprintf(PROBING_PYTHON "/package.py " PROBING_FOLDER " %s", publisher->name);
    AUTO(guest) guest = NULL;
    if (!planner_find_registries(probing->review, err) ||
        !probing_start(probing, side, &probing->sources, &guest, err))
        return false;
    struct outage outage = sides_run_online(probing->cell->context.sides, side, guest, command,
                                            probing_left_ms(probing), out);
    if (!probing_check_trial(probing, out, err))
        return false;
    if (out->ending == END_PASSED || out->exit_code == NOT_PUBLISHED)
        return true;
    if (outage_happened(&outage))
        return error_set(err, ERR_UNAVAILABLE, "%s", outage.cause);
    if (out->refused.len > 0)
        return error_set(err, ERR_REFUSED, "it needs %s, which is refused", out->refused.items[0]);
    return true;
}

/* The first line that names an error, else the last. */
static struct span cause_in(struct span output)
{
    struct span line = {0};
    output = span_trim(output);
    while (span_take_line(&output, &line) && output.len > 0 && !span_contains(line, "Error: ") &&
           !span_contains(line, "Error ["))
        continue;
    return text_head(span_trim(line), CAUSE_MAX_BYTES);
}

/* A dismissal holds while the title and the first paragraph stay, so that has the cause. */
static void add_finding(const struct probing *probing, const struct publisher *publisher,
                        const struct trial *head)
{
    AUTO_BUF body = BUF_INIT(16 * KIB);
    buf_add_str(&body, "The project was packed as it would be published, installed in an empty "
                       "place, and imported. That works on the base branch, and fails with this "
                       "change, though the tests pass in the checkout.");
    AUTO_FREE char *cause = quote_code(cause_in(span_of(head->output)));
    buf_addf(&body, " The cause: %s.", cause);
    probing_add_block(&body, span_of(head->output));
    const struct observation finding = {
        .kind = "package",
        .subject = publisher->name,
        .path = manifest_of(probing->review, publisher),
        .line = 1,
        .severity = SEVERITY_HIGH,
        .title = "The package would be published broken",
        .body = buf_str(&body),
    };
    observation_add(probing->results, probing->review->diff, &finding);
}

static bool try_both(const struct probing *probing, const struct publisher *publisher,
                     struct buf *summary, struct error *err)
{
    AUTO_TRIAL head = {0};
    AUTO_TRIAL base = {0};
    if (!try_side(probing, publisher, SIDE_HEAD, &head, err))
        return false;
    if (head.exit_code == NOT_PUBLISHED)
        return true;
    if (head.ending != END_PASSED && !try_side(probing, publisher, SIDE_BASE, &base, err))
        return false;
    buf_addf(summary, "%sthe %s package %s", summary->len > 0 ? "; " : "", publisher->name,
             head.ending == END_PASSED   ? "installs and imports"
             : base.ending == END_PASSED ? "no longer installs and imports"
                                         : "does not install and import, on base either");
    if (base.ending == END_PASSED)
        add_finding(probing, publisher, &head);
    return true;
}

bool probe_package(struct probing *probing, struct buf *summary, struct error *err)
{
    if (!settings_switch(probing->review->settings, "GATEWAY_REGISTRIES"))
        return true;
    for (const struct publisher *each = publishers; each < publishers + ARRAY_LEN(publishers);
         each++) {
        if (bears_on(probing, each) && manifest_of(probing->review, each) != NULL &&
            !try_both(probing, each, summary, err))
            return false;
    }
    return true;
}
