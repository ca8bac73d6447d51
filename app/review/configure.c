#include "app/review/configure.h"

#include "app/review/config/policy.h"
#include "app/review/context/monitor.h"
#include "app/review/repo/reader.h"

static bool make_defaults(const struct review *review, struct config **out, struct error *err)
{
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    return monitor_read_defaults(review, &text, err) &&
           config_defaults_from(review->settings, buf_span(&text), out, err) &&
           policy_inherit(*out, review->request, err);
}

bool configure_defaults(struct review *review, struct error *err)
{
    return make_defaults(review, &review->config, err);
}

/* *path stays NULL if the branch has none. */
static bool read_config(const struct review *review, bool of_default_branch, const char **path,
                        struct buf *out, struct error *err)
{
    for (const char *const *each = monitor_config_paths; *each != NULL; each++) {
        bool found = review->reader != NULL && !of_default_branch
                         ? reader_read(review->reader, review->base_tip, *each, out, err)
                         : monitor_read_config(review, of_default_branch, *each, out, err);
        if (found)
            *path = *each;
        if (found || err->kind != ERR_NOT_FOUND)
            return found;
    }
    return true;
}

bool configure_from_base(struct review *review, struct error *err)
{
    const char *path = review->request->config_name;
    if (path != NULL)
        return config_apply(review->config, path, span_of(review->request->config_text), err);
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    if (!read_config(review, false, &path, &text, err))
        return error_wrap(err, "reading the config");
    return path == NULL || config_apply(review->config, path, buf_span(&text), err);
}

bool configure_from_default_branch(struct review *review, struct error *err)
{
    if (review->request->default_tip == NULL || review->request->commanded)
        return true;
    AUTO(config) ruling = NULL;
    AUTO_BUF text = BUF_INIT(CONFIG_MAX_BYTES);
    const char *path = NULL;
    if (!make_defaults(review, &ruling, err))
        return false;
    if (!read_config(review, true, &path, &text, err) ||
        (path != NULL && !config_apply(ruling, path, buf_span(&text), err)))
        return error_wrap(err, "the default branch's config");
    policy_follow_default_branch(review->config, ruling);
    return true;
}
