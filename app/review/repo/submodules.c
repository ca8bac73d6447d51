#include "app/review/repo/submodules.h"

#include <stdlib.h>
#include <string.h>

#include "app/review/config/config.h"
#include "app/review/context/quote.h"
#include "app/review/context/record.h"
#include "app/review/repo/listing.h"
#include "app/review/repo/reader.h"
#include "app/review/repo/submodule_url.h"
#include "base/embed.h"
#include "base/text.h"

#define STORE GUEST_WORK "/submodules.git"
#define MAX_LIST_BYTES MIB
#define MAX_SUBMODULES 200 /* on one side, at all depths */
#define MAX_NAMED_GAPS 5

EMBED(submodules_script, "guest/tools/submodules.sh")

struct submodule {
    char *commit;
    char *path;   /* from the top of the checkout */
    char *module; /* as gateway_add_local_submodule() takes it */
    char *url;    /* NULL if it names no server */
};

/* One side's, in the order found. Those inside a submodule follow once it has arrived. */
struct submodules {
    struct submodule *items;
    size_t count;
};

struct walk {
    struct guest *guest;
    const struct review *review;
    struct parts *parts;
    struct strlist arrived;   /* each a commit and its URL */
    struct strlist tip_urls;  /* that the tip's own .gitmodules names */
    struct strlist base_urls; /* and those of base's, at any depth */
};

static void submodules_release(struct submodules *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].commit);
        free(list->items[i].path);
        free(list->items[i].module);
        free(list->items[i].url);
    }
    free(list->items);
}
#define AUTO_SUBMODULES __attribute__((cleanup(submodules_release))) struct submodules

static void add_listed(struct span line, const struct submodule *parent, struct submodules *out)
{
    struct listed_submodule listed;
    if (!listing_parse_submodule(line, &listed))
        return;
    bool is_top = parent->path == NULL;
    *ARRAY_PUSH(out->items, out->count) = (struct submodule){
        .commit = span_dup(listed.commit),
        .path = is_top ? span_dup(listed.path)
                       : xasprintf("%s/%.*s", parent->path, SPAN_ARG(listed.path)),
        .module = is_top ? span_dup(listed.name)
                         : xasprintf("%s/modules/%.*s", parent->module, SPAN_ARG(listed.name)),
        .url = submodule_url_resolve(parent->url, listed.url),
    };
}

/* The repository itself is a parent with no path. It is a copy, since `out` may hold it. */
static bool list_inside(const struct walk *walk, struct submodule parent, struct submodules *out,
                        struct error *err)
{
    const char *git_dir = parent.path == NULL ? REVIEW_GIT_DIR : STORE;
    const char *const arguments[] = {STORE, "list", git_dir, parent.commit, PARTS_SCRATCH, NULL};
    AUTO_BUF text = BUF_INIT(MAX_LIST_BYTES);
    if (!guest_tool(walk->guest, submodules_script(), arguments, NULL, err) ||
        !vm_read_file(guest_vm(walk->guest), PARTS_SCRATCH, &text, err))
        return false;
    struct span rest = buf_span(&text);
    for (struct span line; span_take_line(&rest, &line);)
        add_listed(line, &parent, out);
    return true;
}

static bool list_top(const struct walk *walk, const char *commit, struct submodules *out,
                     struct error *err)
{
    AUTO_FREE char *copy = xstrdup(commit);
    struct submodule top = {.commit = copy, .url = walk->review->request->source.url};
    return list_inside(walk, top, out, err);
}

static bool is_among(const struct strlist *urls, const char *url)
{
    for (size_t i = 0; i < urls->len; i++) {
        if (submodule_url_equal(urls->items[i], url))
            return true;
    }
    return false;
}

/* The URL under which the request has a token for it, or NULL. */
static const char *url_with_token(const struct walk *walk, const char *url)
{
    const struct request_source *source = &walk->review->request->source;
    if (!review_request_is_trusted(walk->review->request) || !is_among(&walk->tip_urls, url))
        return NULL;
    for (size_t i = 0; i < source->submodule_count; i++) {
        if (submodule_url_equal(source->submodules[i].url, url))
            return source->submodules[i].url;
    }
    return NULL;
}

/* ERR_INVALID if git fails. Any other error is the sandbox's. */
static bool fetch_from(const struct walk *walk, const char *url, const struct submodule *module,
                       struct error *err)
{
    const char *const arguments[] = {STORE, "fetch", url, module->commit, NULL};
    bool fetched = guest_tool(walk->guest, submodules_script(), arguments, NULL, err);
    AUTO_FREE char *upstream = gateway_git_failure(walk->review->gateway);
    if (fetched || err->kind != ERR_INVALID)
        return fetched;
    if (upstream == NULL)
        return error_set(err, ERR_INVALID,
                         "its repository lacks the commit %.12s, or it is too large",
                         module->commit);
    if (strstr(upstream, "private") == NULL && strstr(upstream, "denied") == NULL)
        return error_set(err, ERR_INVALID, "%s", upstream);
    return error_set(err, ERR_INVALID,
                     "its repository is private, or does not exist. A private one must be in the "
                     "base branch's .gitmodules and in GLOVEBOX_GITHUB_SUBMODULES, and a fork "
                     "needs a maintainer's `/glovebox review`");
}

static bool fetch_remote(const struct walk *walk, const struct submodule *module, struct error *err)
{
    const struct review *review = walk->review;
    AUTO_FREE char *url = NULL;
    if (module->url == NULL)
        return error_set(err, ERR_INVALID, "its URL names no server");
    /* After a conflict, base is an old commit of the author's choice. */
    const struct strlist *known = review->merged ? &walk->base_urls : &walk->tip_urls;
    if (!review_request_is_trusted(review->request) && !is_among(known, module->url))
        return error_set(err, ERR_INVALID,
                         "the base branch does not use its repository, so a change from a fork "
                         "needs a maintainer's `/glovebox review`");
    const char *listed = url_with_token(walk, module->url);
    if (!gateway_add_submodule(review->gateway, listed != NULL ? listed : module->url,
                               listed != NULL, &url, err)) {
        err->kind = ERR_INVALID;
        return false;
    }
    return fetch_from(walk, url, module, err);
}

static bool fetch_one(struct walk *walk, const struct submodule *module, struct error *err)
{
    AUTO_FREE char *pin = xasprintf("%s %.*s", module->commit, SPAN_ARG(span_of(module->url)));
    if (strlist_has(&walk->arrived, pin))
        return true;
    record_progress(walk->review->record, "Fetching the submodule %s", module->path);
    AUTO_FREE char *local = NULL;
    bool is_here = gateway_add_local_submodule(walk->review->gateway, module->module, &local, err);
    if (!(is_here && fetch_from(walk, local, module, err)) && !fetch_remote(walk, module, err))
        return false;
    strlist_add(&walk->arrived, pin);
    return true;
}

static void add_gap(const struct walk *walk, enum side side, const struct submodule *module,
                    const char *why)
{
    struct parts *parts = walk->parts;
    AUTO_FREE char *name = quote_code(span_of(module->path));
    AUTO_FREE char *phrase = xasprintf("the submodule %s at %.12s", name, module->commit);
    AUTO_FREE char *sentence =
        xasprintf("The submodule %s was not fetched, so its contents were unavailable, not "
                  "missing: %s.",
                  name, why);
    if (parts->missing[side].len < MAX_NAMED_GAPS)
        strlist_add_once(&parts->gaps, sentence);
    strlist_add(&parts->missing[side], phrase);
}

static void note_url(struct walk *walk, enum side side, const char *url)
{
    if (url == NULL || is_among(&walk->base_urls, url))
        return;
    strlist_add_once(side == SIDE_BASE ? &walk->base_urls : &walk->parts->new_sources, url);
}

/* Those that git's own `submodule update` would pass over too, such as one with no URL. */
static bool add_unlisted(const struct walk *walk, enum side side, const struct submodules *listed,
                         const char *why, struct error *err)
{
    AUTO_STRLIST paths = {0};
    if (!reader_list(walk->review->reader, walk->review->tested[side], NULL, &paths, err))
        return false;
    for (size_t i = 0; i < paths.len; i++) {
        bool is_listed = false;
        for (size_t m = 0; m < listed->count && !is_listed; m++)
            is_listed = strcmp(listed->items[m].path, paths.items[i]) == 0;
        if (is_listed)
            continue;
        AUTO_FREE char *name = quote_code(span_of(paths.items[i]));
        AUTO_FREE char *sentence = xasprintf(
            "The submodule %s was not fetched, so its contents were unavailable: %s.", name, why);
        if (walk->parts->gaps.len < MAX_NAMED_GAPS)
            strlist_add_once(&walk->parts->gaps, sentence);
    }
    return true;
}

static bool fetch_side(struct walk *walk, enum side side, struct error *err)
{
    AUTO_SUBMODULES list = {0};
    if (!list_top(walk, walk->review->tested[side], &list, err) ||
        !add_unlisted(walk, side, &list, ".gitmodules does not ask for it", err))
        return false;
    for (size_t i = 0; i < list.count; i++) {
        const struct submodule *module = &list.items[i];
        note_url(walk, side, module->url);
        if (i >= MAX_SUBMODULES) {
            add_gap(walk, side, module, "there are too many");
            break;
        }
        if (fetch_one(walk, module, err)) {
            if (!list_inside(walk, *module, &list, err))
                return false;
        } else if (err->kind == ERR_INVALID || err->kind == ERR_TOO_BIG) {
            add_gap(walk, side, module, err->message);
        } else {
            return false;
        }
    }
    return true;
}

static bool fetch_both(struct walk *walk, struct error *err)
{
    AUTO_SUBMODULES of_tip = {0};
    if (!walk->review->config->submodules)
        return add_unlisted(walk, SIDE_HEAD, &of_tip, "the config says `submodules: false`", err);
    if (!list_top(walk, walk->review->base_tip, &of_tip, err))
        return false;
    for (size_t i = 0; i < of_tip.count; i++) {
        if (of_tip.items[i].url != NULL)
            strlist_add(&walk->tip_urls, of_tip.items[i].url);
    }
    return fetch_side(walk, SIDE_BASE, err) && fetch_side(walk, SIDE_HEAD, err);
}

bool submodules_fetch(struct guest *guest, struct parts *parts, struct error *err)
{
    struct walk walk = {.guest = guest, .review = guest_review(guest), .parts = parts};
    bool ok = fetch_both(&walk, err);
    parts->has_submodules = walk.arrived.len > 0;
    strlist_release(&walk.arrived);
    strlist_release(&walk.tip_urls);
    strlist_release(&walk.base_urls);
    return ok;
}

bool submodules_populate(struct guest *guest, struct error *err)
{
    const char *const arguments[] = {STORE, "populate", REVIEW_CHECKOUT, NULL};
    return guest_tool(guest, submodules_script(), arguments, NULL, err);
}
