/* cmd_setup.c: `glovebox setup` creates the GitHub App. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "app/cli/command.h"
#include "app/cli/setup/browser.h"
#include "app/cli/setup/manifest.h"
#include "app/cli/setup/output.h"
#include "app/github/api/hosts.h"
#include "base/crypto.h"
#include "base/text.h"
#include "base/url.h"

#define NAME_MAX_BYTES 34
#define URL_MAX_BYTES (2 * KIB)
#define SECRET_SIZE 41

/* The file that packaging/glovebox.service reads. */
#define UNIT_SETTINGS "/etc/glovebox/glovebox.env"

static const char help[] =
    "Usage: glovebox setup [--url URL] [OPTION]...\n"
    "\n"
    "Creates a GitHub App with the permissions that glovebox needs, and saves its\n"
    "settings and key with mode 0600. It needs a browser, on any machine.\n"
    "For GitHub Enterprise Server, set GLOVEBOX_GITHUB_URL first.\n"
    "\n"
    "  --url URL      where GitHub will reach this service; asked for if absent\n"
    "  --org NAME     the organization that owns the App; else your own account\n"
    "  --name NAME    the App's name, which you can still change on GitHub\n"
    "  --public       let accounts other than its owner install it\n"
    "  --rulesets     also ask for Commit statuses, so that an organization's\n"
    "                 ruleset can require the check from this App\n"
    "  --output FILE  the settings file to create or add to (glovebox.env)\n"
    "  --port PORT    the port on 127.0.0.1 for the browser; else any free one\n";

struct choices {
    const char *url;
    const char *organization;
    const char *name;
    const char *output;
    const char *port;
    bool is_public;
    bool for_rulesets;
};

/* False once the complaint has been printed. */
static bool read_options(int argc, char **argv, struct choices *c)
{
    static const struct option options[] = {
        {"url", required_argument, NULL, 'u'},  {"org", required_argument, NULL, 'o'},
        {"name", required_argument, NULL, 'n'}, {"output", required_argument, NULL, 'f'},
        {"port", required_argument, NULL, 'p'}, {"public", no_argument, NULL, 'a'},
        {"rulesets", no_argument, NULL, 'r'},   {0},
    };
    for (int option; (option = command_next_option(argc, argv, options)) != -1;) {
        if (option == 'u')
            c->url = optarg;
        else if (option == 'o')
            c->organization = optarg;
        else if (option == 'n')
            c->name = optarg;
        else if (option == 'f')
            c->output = optarg;
        else if (option == 'a')
            c->is_public = true;
        else if (option == 'r')
            c->for_rulesets = true;
        else if (option == 'p')
            c->port = optarg;
        else
            return false;
    }
    if (optind < argc)
        command_fail(EXIT_USAGE, "unexpected argument %s", argv[optind]);
    return optind == argc;
}

/* NULL for an empty answer. Only for a terminal, which gives one line to each read. */
static char *ask(const char *question)
{
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    fprintf(stderr, "%s: ", question);
    struct span answer =
        getline(&line, &size, stdin) > 0 ? span_trim(span_of(line)) : span_of(NULL);
    return answer.len > 0 ? span_dup(answer) : NULL;
}

static bool make_webhook_url(const char *given, char **out, struct error *err)
{
    if (given == NULL)
        return error_set(err, ERR_INVALID, "--url must say where GitHub will reach this service");
    AUTO_FREE char *whole =
        xasprintf("%s%s", span_contains(span_of(given), "://") ? "" : "https://", given);
    AUTO_URL url = {0};
    if (span_of(given).len > URL_MAX_BYTES || !text_is_utf8(span_of(given)) ||
        !url_parse(whole, &url, err) || url.userinfo != NULL || url.query != NULL)
        return error_set(err, ERR_INVALID, "--url must be like https://glovebox.example.com");
    struct span path = span_of(url.path);
    while (span_ends(path, "/"))
        path.len--;
    *out = xasprintf("%s%.*s%s", url.origin, SPAN_ARG(path),
                     span_ends(path, "/webhook") ? "" : "/webhook");
    return true;
}

static bool check_choices(const struct choices *c, uint64_t *port, struct error *err)
{
    if (!span_to_number(span_of(c->port), UINT16_MAX, port))
        return error_set(err, ERR_INVALID, "--port must be a number up to 65535");
    if (c->organization != NULL && !text_is_name(span_of(c->organization), "-_"))
        return error_set(err, ERR_INVALID, "--org must be an organization's name, as in its URL");
    if (c->name != NULL && span_trim(span_of(c->name)).len == 0)
        return error_set(err, ERR_INVALID, "--name must not be empty");
    if (span_of(c->name).len > NAME_MAX_BYTES)
        return error_set(err, ERR_INVALID, "--name must fit in %d bytes", NAME_MAX_BYTES);
    return true;
}

static void show_instructions(const struct browser *browser, const char *page)
{
    AUTO_BUF encoded = BUF_INIT(MIB);
    crypto_add_base64(&encoded, span_of(page));
    fprintf(
        stderr,
        "First sign in to GitHub in your browser, since a sign-in on the way loses the form.\n\n"
        "If your browser is on another machine, copy this into its address bar:\n\n"
        "data:text/html;base64,%s\n\n"
        "It will end at a page on 127.0.0.1 that does not load. Paste that address here.\n\n"
        "If your browser is on this machine, just open %s\n",
        buf_str(&encoded), browser_page_url(browser));
}

static bool save(const struct output *output, const json_t *app, struct error *err)
{
    const char *secret = json_str_at(app, "webhook_secret");
    char made_up[SECRET_SIZE];
    crypto_random_id(made_up, sizeof made_up);
    bool is_usable = span_of(secret).len > 0 && !text_has_control(span_of(secret));
    if (!output_save(output, json_int_at(app, "id", 0), json_span_at(app, "pem"),
                     is_usable ? secret : made_up, err))
        return error_wrap(err, "the App exists, but must be deleted or given a new key on GitHub");
    if (!is_usable)
        printf("GitHub chose no webhook secret. Copy the one in %s to the App's settings page.\n",
               output->env_path);
    return true;
}

static void show_next_steps(const struct output *output, const char *install_url)
{
    AUTO_BUF url = BUF_INIT(MIB);
    AUTO_BUF file = BUF_INIT(MIB);
    text_add_line(&url, span_of(install_url));
    text_add_shell_word(&file, span_of(output->env_path));
    bool for_unit = span_is(span_of(output->env_path), UNIT_SETTINGS);
    AUTO_FREE char *call =
        xasprintf("%sglovebox --env-file %s", for_unit ? "sudo -u glovebox " : "", buf_str(&file));
    AUTO_FREE char *serve =
        for_unit ? xstrdup("sudo systemctl enable --now glovebox") : xasprintf("%s serve", call);
    printf("Created the App. Its settings are in %s, and its key in %s.\n\n"
           "1. Install it on your repositories: %s\n"
           "2. %s image build\n"
           "3. %s doctor\n"
           "4. %s\n",
           output->env_path, output->key_path, buf_str(&url), call, call, serve);
}

static bool is_loopback(const char *address)
{
    AUTO_URL url = {0};
    struct error ignored = {0};
    return url_parse(address, &url, &ignored) && url_is_loopback(&url);
}

/* GitHub honours a code for an hour, so a failure is worth another try by the user. */
static bool obtain_app(struct browser *browser, const char *page, const char *api_url,
                       struct http_options http, json_t **app, struct error *err)
{
    for (struct deadline by = deadline_in(HOUR_MS);;) {
        AUTO_SECRET code = NULL;
        if (!browser_await_code(browser, page, by, &code, err))
            return false;
        if (manifest_convert(api_url, http, code, app, err))
            return true;
        fprintf(stderr, "%s\nTo try again, reload that page or paste its address.\n", err->message);
        browser_finish(browser, "That did not work. The terminal says why.\n", NULL);
    }
}

static bool create(const struct choices *c, const struct output *output, struct error *err)
{
    AUTO_FREE char *webhook_url = NULL;
    AUTO_FREE char *web_url = NULL;
    AUTO_FREE char *api_url = NULL;
    AUTO(browser) browser = NULL;
    uint64_t port = 0;
    struct http_options http = settings_http(output->settings);
    if (!make_webhook_url(c->url, &webhook_url, err) || !check_choices(c, &port, err) ||
        !github_hosts(output->settings, &web_url, &api_url, err))
        return false;
    if (is_loopback(webhook_url) && !is_loopback(web_url))
        return error_set(err, ERR_INVALID,
                         "GitHub cannot reach %s, and refuses it. Give --url a public "
                         "address, such as a tunnel's",
                         webhook_url);
    if (!browser_new((unsigned)port, &browser, err) || !manifest_try_api(api_url, http, err))
        return false;

    /* A name must be unique across all of GitHub. */
    char suffix[5];
    crypto_random_id(suffix, sizeof suffix);
    AUTO_FREE char *name = c->name != NULL ? xstrdup(c->name) : xasprintf("glovebox-%s", suffix);
    AUTO_FREE char *page = manifest_page(
        &(struct manifest){web_url, c->organization, name, webhook_url, c->is_public,
                           c->for_rulesets, browser_return_url(browser), browser_state(browser)});
    show_instructions(browser, page);

    AUTO_JSON app = NULL;
    if (!obtain_app(browser, page, api_url, http, &app, err) || !save(output, app, err))
        return false;
    AUTO_FREE char *install_url =
        xasprintf("%.*s/installations/new", SPAN_ARG(json_span_at(app, "html_url")));
    if (!manifest_await_page(install_url, http))
        printf("GitHub does not show the App's page yet. If it says 404, reload it in a minute.\n");
    browser_finish(browser, "The App is created. Go back to the terminal.\n", install_url);
    show_next_steps(output, install_url);
    return true;
}

static int run(const struct settings *settings, int argc, char **argv)
{
    struct choices c = {.output = "glovebox.env", .port = "0"};
    AUTO_OUTPUT output = {0};
    struct error err = {0};
    if (!read_options(argc, argv, &c))
        return EXIT_USAGE;
    if (!output_prepare(c.output, settings, &output, &err))
        return command_fail(EXIT_USAGE, "%s", err.message);

    AUTO_FREE char *url = NULL;
    AUTO_FREE char *organization = NULL;
    if (c.url == NULL && isatty(STDIN_FILENO))
        c.url = url = ask("The URL at which GitHub will reach this service");
    if (url != NULL && c.organization == NULL)
        c.organization = organization = ask("The organization to own the App (empty for yourself)");
    return create(&c, &output, &err) ? 0 : command_fail(EXIT_USAGE, "%s", err.message);
}

static const struct command setup = {
    .name = "setup", .summary = "create the GitHub App", .help = help, .run = run};
COMMAND(setup);
