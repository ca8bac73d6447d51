#include "guest/plan/tools.h"

#include <string.h>

#include "base/embed.h"
#include "base/text.h"
#include "guest/plan/ecosystems/services.h"
#include "guest/plan/files/version.h"

#define PACKAGES_DIR TOOLS_DIR "/packages"
#define OTHER_IMAGE                                                                        \
    "Build an image that has it with `glovebox image build`, and name that under `image` " \
    "in .github/glovebox.yml."

EMBED(install_tools_script, "guest/tools/install-tools.py")
EMBED(requirements_script, "guest/tools/requirements.py")
EMBED(postgresql_script, "guest/tools/services/start-postgresql.sh")
EMBED(mysql_script, "guest/tools/services/start-mysql.sh")
EMBED(redis_script, "guest/tools/services/start-redis.sh")

struct provision {
    struct plan_draft *draft;
    json_t *env;
    json_t *tools;
    struct buf wishes;                 /* the installer's arguments */
    struct strlist commands;           /* that follow it */
    struct strlist first, front, back; /* of PATH */
};

/* The installer is Python, and gets its library with pip. */
static bool can_use_conda(const struct plan_draft *draft)
{
    if (!json_true_at(draft->request, "conda") || !draft->installed->has("pip3"))
        return false;
    struct span python = draft->installed->version(toolchain_named(span_of("python")));
    return python.len > 0 && !version_is_outside(python, span_of(">=3.10"));
}

static bool is_installed(const struct plan_draft *draft, const struct toolchain *tool)
{
    AUTO_FREE char *program = span_dup(span_before(span_of(tool->programs), " "));
    return draft->installed->has(program);
}

static bool can_fetch(const struct plan_draft *draft, const struct toolchain *tool)
{
    if (tool->origin == FROM_CONDA)
        return can_use_conda(draft);
    const struct toolchain *needed = toolchain_named(span_of(tool->needs));
    return json_true_at(draft->request, "registries") &&
           (is_installed(draft, needed) || can_use_conda(draft));
}

bool tools_can_provide(const struct plan_draft *draft, const char *program)
{
    const struct toolchain *tool = toolchain_of_program(span_of(program));
    return draft->installed->has(program) || (tool != NULL && can_fetch(draft, tool));
}

/* "temurin-21.0.2+13", "ruby-3.3" and "lts/iron" name a version too. */
static struct span plain_range(const struct pin *pin)
{
    static const char *const node_series[][2] = {{"lts/fermium", "14"},  {"lts/gallium", "16"},
                                                 {"lts/hydrogen", "18"}, {"lts/iron", "20"},
                                                 {"lts/jod", "22"},      {"lts/krypton", "24"}};
    struct span range = span_of(pin == NULL ? NULL : pin->range);
    for (size_t i = 0; i < ARRAY_LEN(node_series); i++) {
        if (span_is_nocase(range, node_series[i][0]))
            return span_of(node_series[i][1]);
    }
    struct span vendor = span_before(range, "-");
    if (vendor.len < range.len && version_rank(vendor) == 0 && text_is_name(vendor, ""))
        range = span_tail(range, range.len - vendor.len - 1);
    return span_before(range, "+");
}

static bool names_current(const struct pin *pin)
{
    return shell_matches("@(stable|latest|lts|lts/[*]|node)", pin->range);
}

static bool must_be_exact(const struct plan_draft *draft, const struct toolchain *tool)
{
    const json_t *names = json_at(draft->request, "exact");
    for (size_t i = 0; i < json_array_size(names); i++) {
        if (toolchain_named(span_of(json_string_value(json_array_get(names, i)))) == tool)
            return pins_find(&draft->pins, tool->name) != NULL;
    }
    return false;
}

/* True if any later release would do, as for ">=18" and, of Go, "1.x". */
static bool is_open(const struct toolchain *tool, struct span range)
{
    return version_is_floor(range) ||
           (tool->series == 2 && !version_is_outside(span_of("1.999.0"), range));
}

static bool image_will_do(const struct plan_draft *draft, const struct toolchain *tool,
                          const struct pin *pin)
{
    if (!is_installed(draft, tool))
        return false;
    AUTO_FREE char *spec = version_for_conda(plain_range(pin));
    if (must_be_exact(draft, tool) && (spec == NULL || draft->installed->version(tool).len == 0))
        return false;
    /* "stable" moves on, and an image does not. */
    bool open = spec == NULL || is_open(tool, plain_range(pin));
    bool moving = pin != NULL && spec == NULL && tool->origin == FROM_CONDA;
    if (open && (tool->ages_fast || moving) && can_fetch(draft, tool) &&
        !json_true_at(draft->request, "prefer_image"))
        return false;
    return spec == NULL || !version_is_outside(draft->installed->version(tool), plain_range(pin));
}

/* False for what would be replaced by the current release, such as a nightly. */
static bool can_ask_for(const struct toolchain *tool, const struct pin *pin)
{
    AUTO_FREE char *spec = version_for_conda(plain_range(pin));
    if (tool->origin != FROM_CONDA)
        return text_is_name(span_of(pin->range), ".-");
    return spec != NULL || names_current(pin);
}

static void set_variables(json_t *env, const char *entries)
{
    struct span rest = span_of(entries);
    for (struct span entry, name; span_take_field(&rest, ' ', &entry);) {
        span_take_field(&entry, '=', &name);
        AUTO_FREE char *key = span_dup(name);
        json_put(env, key, json_text(entry));
    }
}

static json_t *words_of(const char *list)
{
    json_t *words = json_array();
    struct span rest = span_of(list);
    for (struct span word; span_take_field(&rest, ' ', &word);)
        json_array_append_new(words, json_text(word));
    return words;
}

static void add_wish(struct provision *p, const json_t *wish)
{
    AUTO_BUF text = BUF_INIT(16 * KIB);
    json_add_to_buf(&text, wish);
    buf_add_str(&p->wishes, " \\\n  ");
    text_add_shell_word(&p->wishes, buf_span(&text));
}

static void fetch_from_conda(struct provision *p, const struct toolchain *tool,
                             const struct pin *pin)
{
    AUTO_FREE char *folder = xasprintf(TOOLS_DIR "/%s", tool->name);
    AUTO_FREE char *spec = version_for_conda(plain_range(pin));
    AUTO_JSON wish = json_pack("{ss so si}", "folder", folder, "packages", words_of(tool->package),
                               "series", (int)tool->series);
    json_put_str(wish, "range", spec);
    json_put_str(wish, "oldest", tool->oldest);
    if (must_be_exact(p->draft, tool))
        json_put_bool(wish, "exact", true);
    /* The oldest that fits is the safest only where the project sets no upper limit. */
    if (!span_is(span_of(tool->prefer), "oldest") ||
        (spec != NULL && version_is_floor(plain_range(pin))))
        json_put_str(wish, "prefer", tool->prefer);
    if (tool->without != NULL)
        json_put(wish, "without", words_of(tool->without));
    add_wish(p, wish);
    if (pin != NULL && !can_ask_for(tool, pin))
        strlist_addf(&p->draft->notes, "`%s` asks for %s `%s`. The current stable release is used.",
                     pin->source, tool->name, pin->range);
    /* A database's folder has programs, such as openssl, that must not hide the image's. */
    bool behind = service_of_tool(tool->name) != NULL && !is_installed(p->draft, tool);
    if (!tool->aside)
        strlist_addf(behind ? &p->back : &p->front, "%s/bin", folder);
    set_variables(p->env, tool->env);
}

static void fetch_from_registry(struct provision *p, const struct toolchain *tool,
                                const struct pin *pin)
{
    struct span version = span_of(pin == NULL ? NULL : pin->range);
    if (!text_is_name(version, ".-") || span_is(version, "latest"))
        version = span_of(NULL);
    if (tool->origin == FROM_PYPI) {
        /* In an environment of its own, so that its dependencies are not the project's. */
        strlist_addf(&p->commands,
                     "python3 -m venv --without-pip " TOOLS_DIR "/%s\n"
                     "python3 -m pip --python " TOOLS_DIR "/%s/bin/python install --quiet "
                     "--no-compile '%s%s%.*s%s'\n"
                     "mkdir -p ~/.local/bin\nln -sf " TOOLS_DIR "/%s/bin/%s* ~/.local/bin",
                     tool->name, tool->name, tool->package, version.len > 0 ? "==" : "",
                     SPAN_ARG(span_before(version, ".x")), version.len > 0 ? ".*" : "", tool->name,
                     tool->name);
        return;
    }
    bool berry = strcmp(tool->name, "yarn") == 0 && version.len > 0 && !span_starts(version, "1");
    /* Bun's program is put in place by a script, which a recent npm wants to be allowed. */
    const char *options = strcmp(tool->name, "bun") == 0 ? " --allow-scripts=bun" : "";
    strlist_addf(&p->commands,
                 "npm install --global --prefix ~/.local --no-audit --no-fund %s%s%.*s%s",
                 berry ? "@yarnpkg/cli-dist" : tool->package, version.len > 0 ? "@" : "",
                 SPAN_ARG(version), options);
}

static void run_script(struct provision *p, const struct toolchain *tool, const struct pin *pin)
{
    struct span version = plain_range(pin);
    if (!text_is_name(version, ".-"))
        version = span_of("");
    strlist_addf(&p->commands, "(\nset -- '%.*s'\n%.*s)", SPAN_ARG(version),
                 SPAN_ARG(tool->script()));
}

static void note_shortfall(struct plan_draft *draft, const struct toolchain *tool,
                           const struct pin *pin)
{
    if (is_installed(draft, tool) && pin != NULL)
        strlist_addf(&draft->notes, "`%s` asks for %s `%s`, but the image has %.*s. " OTHER_IMAGE,
                     pin->source, tool->name, pin->range,
                     SPAN_ARG(draft->installed->version(tool)));
    else if (!is_installed(draft, tool))
        strlist_addf(&draft->notes, "The image lacks %s, and it cannot be fetched. " OTHER_IMAGE,
                     tool->name);
}

/* A check that is named for a version must not run on another. */
static void stop_checks(struct plan_draft *draft, const char *tool, struct span version)
{
    AUTO_FREE char *missing = xasprintf("%s %.*s", tool, SPAN_ARG(version));
    for (size_t i = 0; i < json_array_size(draft->checks); i++)
        json_put(json_array_get(draft->checks, i), "missing_tool", json_text(span_of(missing)));
}

static void stop_checks_of_unknown_tools(struct plan_draft *draft)
{
    const json_t *names = json_at(draft->request, "exact");
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        const json_t *version = json_object_get(json_at(draft->request, "tools"), name);
        if (name != NULL && toolchain_named(span_of(name)) == NULL)
            stop_checks(draft, name, span_of(json_string_value(version)));
    }
}

static void provide(struct provision *p, const struct toolchain *tool)
{
    const struct pin *pin = pins_find(&p->draft->pins, tool->name);
    bool fetched = !image_will_do(p->draft, tool, pin);
    set_variables(p->env, tool->project_env);
    if (tool->project_path != NULL)
        strlist_add_once(&p->first, tool->project_path);
    bool exact = must_be_exact(p->draft, tool);
    if (fetched && (!can_fetch(p->draft, tool) || (exact && !can_ask_for(tool, pin)))) {
        note_shortfall(p->draft, tool, pin);
        if (exact)
            stop_checks(p->draft, tool->name, span_of(pin->range));
        return;
    }
    json_t *entry = json_pack("{ss sb}", "name", tool->name, "fetched", fetched);
    if (pin != NULL) {
        json_put(entry, "version", json_text(span_of(pin->range)));
        json_put(entry, "source", json_text(span_of(pin->source)));
    }
    json_array_append_new(p->tools, entry);
    if (fetched) {
        strlist_add_once(&p->draft->steps[DRAFT_TOOLS].sources,
                         pin == NULL ? "default" : pin->source);
        if (tool->origin == FROM_CONDA)
            fetch_from_conda(p, tool, pin);
        else if (tool->origin != FROM_SCRIPT)
            fetch_from_registry(p, tool, pin);
        if (tool->script != NULL)
            run_script(p, tool, pin);
    }
    if (pin != NULL && strcmp(pin->source, DRAFT_CONFIG) == 0)
        set_variables(p->env, tool->config_env);
}

/* What is linked against them finds them by its run path. LD_LIBRARY_PATH would put
 * them in the place of the image's own libraries, for every program. */
static void provide_packages(struct provision *p)
{
    const struct strlist *packages = &p->draft->packages;
    if (packages->len == 0)
        return;
    if (!can_use_conda(p->draft)) {
        strlist_addf(&p->draft->notes,
                     "System packages, such as `%s`, cannot be fetched. " OTHER_IMAGE,
                     packages->items[0]);
        strlist_release(&p->draft->packages);
        return;
    }
    AUTO_JSON wish =
        json_pack("{ss so}", "folder", PACKAGES_DIR, "packages", json_from_strlist(packages));
    add_wish(p, wish);
    strlist_add_once(&p->draft->steps[DRAFT_TOOLS].sources, "packages");
    strlist_add(&p->back, PACKAGES_DIR "/bin");
    set_variables(p->env, "CPATH=" PACKAGES_DIR "/include LIBRARY_PATH=" PACKAGES_DIR "/lib "
                          "LD_RUN_PATH=" PACKAGES_DIR "/lib CMAKE_PREFIX_PATH=" PACKAGES_DIR " "
                          "LDFLAGS=-Wl,-rpath," PACKAGES_DIR "/lib "
                          "PKG_CONFIG_PATH=" PACKAGES_DIR "/lib/pkgconfig");
}

static bool is_mentioned(const struct plan_draft *draft, const char *path)
{
    for (size_t stage = DRAFT_SETUP; stage < DRAFT_STAGES; stage++) {
        for (size_t i = 0; i < draft->steps[stage].commands.len; i++) {
            if (strstr(draft->steps[stage].commands.items[i], path) != NULL)
                return true;
        }
    }
    return false;
}

/* A plan stands alone, so it carries the scripts that its commands use. */
static void write_helpers(const struct provision *p, struct buf *script)
{
    const struct {
        const char *path;
        struct span text;
    } helpers[] = {
        {TOOLS_DIR "/install-tools.py", install_tools_script()},
        {TOOLS_DIR "/requirements.py", requirements_script()},
        {TOOLS_DIR "/start-postgresql.sh", postgresql_script()},
        {TOOLS_DIR "/start-mysql.sh", mysql_script()},
        {TOOLS_DIR "/start-redis.sh", redis_script()},
    };
    for (size_t i = 0; i < ARRAY_LEN(helpers); i++) {
        if (i == 0 ? p->wishes.len > 0 : is_mentioned(p->draft, helpers[i].path))
            buf_addf(script, "cat >%s <<'END_OF_FILE'\n%.*sEND_OF_FILE\n", helpers[i].path,
                     SPAN_ARG(helpers[i].text));
    }
}

static void set_path(const struct provision *p)
{
    const struct strlist *own = &p->first;
    if (own->len + p->front.len + p->back.len == 0)
        return;
    AUTO_BUF path = BUF_INIT(SHELL_MAX_BYTES);
    for (size_t i = 0; i < own->len; i++)
        buf_addf(&path, "%s:", own->items[i]);
    for (size_t i = 0; i < p->front.len; i++)
        buf_addf(&path, "%s:", p->front.items[i]);
    buf_add(&path, json_span_at(p->draft->request, "path"));
    for (size_t i = 0; i < p->back.len; i++)
        buf_addf(&path, ":%s", p->back.items[i]);
    json_put(p->env, "PATH", json_text(buf_span(&path)));
}

void tools_add_step(struct plan_draft *draft, json_t *env, json_t *tools)
{
    struct provision p = {draft, env, tools, .wishes = BUF_INIT(SHELL_MAX_BYTES)};
    const struct toolchain *tool = NULL;
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        if (tool->needs != NULL && strlist_has(&draft->wanted, tool->name))
            strlist_add_once(&draft->wanted, tool->needs);
    }
    for (size_t i = 0; (tool = toolchain_at(i)) != NULL; i++) {
        if (strlist_has(&draft->wanted, tool->name))
            provide(&p, tool);
    }
    stop_checks_of_unknown_tools(draft);
    provide_packages(&p);
    set_path(&p);

    AUTO_BUF script = BUF_INIT(4 * SHELL_MAX_BYTES);
    write_helpers(&p, &script);
    if (p.wishes.len > 0)
        buf_addf(&script, "python3 " TOOLS_DIR "/install-tools.py%s\nhash -r\n",
                 buf_str(&p.wishes));
    for (size_t i = 0; i < p.commands.len; i++)
        buf_addf(&script, "%s\n", p.commands.items[i]);
    /* Away from the checkout, whose .npmrc or pip.conf is for its own dependencies. */
    if (script.len > 0)
        strlist_addf(&draft->steps[DRAFT_TOOLS].commands,
                     "mkdir -p " TOOLS_DIR "\ncd " TOOLS_DIR "\n%.*s",
                     SPAN_ARG(span_trim(buf_span(&script))));
    buf_release(&p.wishes);
    strlist_release(&p.commands);
    strlist_release(&p.first);
    strlist_release(&p.front);
    strlist_release(&p.back);
}
