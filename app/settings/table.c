#include "app/settings/table.h"

#include <fnmatch.h>

#include "base/text.h"

#define DAY_S 86400
#define TIB (KIB * GIB)
#define MOST_TOKENS UINT64_C(1000000000000)
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct setting general[] = {
    {"DATA_DIR", SETTING_PATH, FOR_WEB | FOR_WORKER | FOR_REVIEW | FOR_RUNS,
     .computed = "`$XDG_STATE_HOME/glovebox`, else `~/.local/state/glovebox`",
     .about = "The database, templates and caches"},
    {"IMAGE_DIR", SETTING_PATH, FOR_WORKER | FOR_REVIEW,
     .computed = "`images` beside the program if that exists, as after `make image`; else in the "
                 "data folder",
     .about = "Guest images"},
    {"IMAGE_MIRROR", SETTING_TEXT, 0, .computed = "mmdebstrap's, with security updates",
     .about = "For `image build`: a Debian mirror's URL, or the absolute path of a `sources.list`. "
              "A URL alone brings no security updates. Credentials belong in the file, since other "
              "users can see a command line"},
    {"PROXY", SETTING_TEXT, FOR_WORKER | FOR_REVIEW | FOR_SETUP, .secret = true,
     .about = "An outbound proxy, as `http://HOST:PORT`. Loopback never uses it, and only an image "
              "build reads `https_proxy`"},
    {"NO_PROXY", SETTING_LIST, FOR_WORKER | FOR_REVIEW | FOR_SETUP,
     .about = "More hosts to reach directly"},
    {"CA_FILE", SETTING_PATH, FOR_WORKER | FOR_REVIEW | FOR_SETUP,
     .about = "PEM certificates to trust as well as the system's. TLS is always verified"},
    {"LOG_LEVEL", SETTING_CHOICE, FOR_WEB | FOR_STATUS | FOR_WORKER | FOR_REVIEW,
     .fallback = "info", .choices = CHOICES("debug", "info", "warn", "error"),
     .about = "How much the service logs"},
    {"DATABASE_URL", SETTING_TEXT, FOR_WEB | FOR_WORKER | FOR_RUNS, .secret = true,
     .about = "`postgresql://USER:PASSWORD@HOST/DATABASE`, with any of libpq's parameters. Without "
              "it, SQLite in the data folder"},
    {"GIT_TOKEN", SETTING_TEXT, 0, .secret = true,
     .about = "For `glovebox review --repo URL` on a private repository. It never enters a guest"},
    {0},
};

static const struct setting receiving[] = {
    {"LISTEN", SETTING_TEXT, FOR_WEB | FOR_STATUS, .fallback = "127.0.0.1:8080",
     .about = "`HOST:PORT`, `[IPV6]:PORT`, or `:PORT` for every interface. With port 0 the log "
              "names the one taken. `--role worker` listens only if this is set, and serves only "
              "the `GET` routes"},
    {"TLS_CERT", SETTING_PATH, FOR_WEB | FOR_STATUS,
     .about = "The file with the certificate's chain, in PEM form. Without it, plain HTTP"},
    {"TLS_KEY", SETTING_PATH, FOR_WEB | FOR_STATUS,
     .about = "The file with its key, in PEM form without a passphrase"},
    {"GITHUB_WEBHOOK_SECRET", SETTING_TEXT, FOR_WEB | FOR_SETUP, .secret = true,
     .about =
         "The secret that GitHub signs deliveries with. The web role does not start without it"},
    {"GITHUB_WEBHOOK_SECRET_PREVIOUS", SETTING_TEXT, FOR_WEB | FOR_SETUP, .secret = true,
     .about = "A second secret that is accepted, while you change the first"},
    {0},
};

static const struct setting github[] = {
    {"GITHUB_APP_ID", SETTING_NUMBER, FOR_WORKER | FOR_SIGNER | FOR_SETUP, .min = 1,
     .max = INT64_MAX, .about = "The App's numeric id"},
    {"GITHUB_PRIVATE_KEY", SETTING_TEXT, FOR_SIGNER | FOR_SETUP, .secret = true,
     .about = "Its key, in PEM form and without a passphrase"},
    {"GITHUB_URL", SETTING_URL, FOR_WORKER | FOR_SETUP, .fallback = "https://github.com",
     .about = "The web and git host"},
    {"GITHUB_API_URL", SETTING_URL, FOR_WORKER | FOR_SETUP,
     .computed = "`https://api.HOST` for github.com and `*.ghe.com`, else `GITHUB_URL/api/v3`",
     .about = "The REST API"},
    {"GITHUB_SUBMODULES", SETTING_LIST, FOR_WORKER,
     .about = "Which repositories may fetch which private submodule: `acme/app=acme/lib` or "
              "`acme/*=acme/lib`"},
    {"GITHUB_ALLOWED_ACCOUNTS", SETTING_LIST, FOR_WORKER | FOR_SETUP,
     .about = "The users and organizations that are served besides the App's owner. `*` serves "
              "anyone who installs it, at your cost"},
    {"GITHUB_DEPENDENCY_BOTS", SETTING_LIST, FOR_WORKER,
     .fallback = "dependabot[bot], renovate[bot], depfu[bot], pre-commit-ci[bot]",
     .about =
         "Authors whose pull requests get the checks but no model, and wait behind all others"},
    {0},
};

static const struct setting worker[] = {
    {"WORKER_REVIEWS", SETTING_NUMBER, FOR_WORKER, .fallback = "2", .min = 1, .max = 256,
     .about = "Reviews that this worker runs at once. They share `SANDBOX_MAX_VMS`"},
    {"WORKER_SETTLE_SECONDS", SETTING_NUMBER, FOR_WORKER, .fallback = "5", .max = 3600,
     .about = "The wait before a review starts, in case another push or a label follows"},
    {"WORKER_ATTEMPTS", SETTING_NUMBER, FOR_WORKER, .fallback = "12", .min = 1, .max = 1000,
     .about = "Attempts at each step of a job"},
    {"WORKER_LEASE_SECONDS", SETTING_NUMBER, FOR_WORKER, .fallback = "120", .min = 5, .max = 3600,
     .about =
         "How long a dead worker's jobs wait. Keep it above 30, the time-out of a write to GitHub"},
    {"WORKER_DRAIN_SECONDS", SETTING_NUMBER, FOR_WORKER, .fallback = "60", .max = DAY_S,
     .about = "How long running jobs may go on after SIGTERM"},
    {"WORKER_REVIEW_SECONDS", SETTING_NUMBER, FOR_WORKER, .fallback = "14400", .min = 1,
     .max = 7 * DAY_S,
     .about = "A backstop: the worker ends a review process that has run this long, whatever its "
              "own limits"},
    {"WORKER_CATCH_UP_SECONDS", SETTING_NUMBER, FOR_WORKER, .fallback = "300", .max = DAY_S,
     .about = "How often to ask GitHub for missed deliveries. 0 never asks"},
    {"RETENTION_DAYS", SETTING_NUMBER, FOR_WORKER, .fallback = "30", .min = 1, .max = 36500,
     .about = "How long finished runs, and the findings of an idle pull request, are kept"},
    {0},
};

static const struct setting reviews[] = {
    {"DEFAULT_CONFIG", SETTING_PATH, FOR_REVIEW,
     .about = "A file of defaults for every repository's config"},
    {"LOCKED_KEYS", SETTING_LIST, FOR_REVIEW,
     .about = "Keys of the config, such as `forks`, that only that file can set"},
    {"REVIEW_TIMEOUT", SETTING_NUMBER, FOR_REVIEW, .fallback = "3600", .min = 10, .max = DAY_S,
     .about = "Seconds for a whole review, not counting its wait for room to start VMs. No VM "
              "outlives that"},
    {"REVIEW_COMMAND_TIMEOUT", SETTING_NUMBER, FOR_REVIEW, .fallback = "1800", .min = 1,
     .max = DAY_S, .about = "The most seconds that a config's `timeout` can give a command"},
    {"REVIEW_REPEAT_SECONDS", SETTING_NUMBER, FOR_REVIEW, .fallback = "600", .max = DAY_S,
     .about = "Run time, on each side, for telling whether a check has become flaky. The runs "
              "that blame or an excuse needs are made even past it"},
    {"REVIEW_PROBE_SECONDS", SETTING_NUMBER, FOR_REVIEW, .fallback = "300", .max = DAY_S,
     .about = "Time for each probe, and never more than an eighth of what the review has left. 0 "
              "turns them off"},
    {"REVIEW_AGENTS_WAIT", SETTING_SWITCH, FOR_REVIEW, .fallback = "0",
     .about = "Start the agents only when the checks and probes have ended. That takes longer, "
              "but no token is spent on a review that an outage then ends"},
    {"REVIEW_BASE_CACHE_HOURS", SETTING_NUMBER, FOR_REVIEW, .fallback = "24", .max = 8760,
     .about = "How long results of base are kept. 0 keeps none"},
    {"REVIEW_LAYER_HOURS", SETTING_NUMBER, FOR_REVIEW, .fallback = "24", .max = 8760,
     .about =
         "How long toolchains, and a base after its `setup`, are kept as layers. 0 keeps none"},
    {"REVIEW_LAYER_DISK", SETTING_SIZE, FOR_REVIEW,
     .computed = "A quarter of the data folder's file system", .min = MIB, .max = KIB * TIB,
     .about = "A limit on the disk that all kept layers take. The oldest go first"},
    {0},
};

static const struct setting model[] = {
    {"LLM_PROVIDER", SETTING_CHOICE, FOR_REVIEW,
     .choices = CHOICES("anthropic", "openai", "openai-compatible"),
     .about = "Without one, a review only builds and tests"},
    {"LLM_MODEL", SETTING_TEXT, FOR_REVIEW, .about = "The model's name. Required with a provider"},
    {"LLM_FALLBACK_MODEL", SETTING_TEXT, FOR_REVIEW,
     .about = "Another model of the same server. It takes over a conversation after a refusal or "
              "an outage"},
    {"LLM_URL", SETTING_URL, FOR_REVIEW, .computed = "The provider's; none for `openai-compatible`",
     .about = "The base that the vendor's SDK takes"},
    {"LLM_API_KEY", SETTING_TEXT, FOR_REVIEW, .secret = true,
     .about = "Optional for `openai-compatible`"},
    {"LLM_KEY_HEADER", SETTING_CHOICE, FOR_REVIEW, .fallback = "authorization",
     .choices = CHOICES("authorization", "api-key", "x-api-key"),
     .about = "The header that carries the key"},
    {"LLM_HEADERS", SETTING_TEXT, FOR_REVIEW, .secret = true,
     .about = "More headers, as `Name: value`. Put each on a line, or join them with `;`"},
    {"LLM_AWS_CREDENTIALS", SETTING_TEXT, FOR_REVIEW, .secret = true,
     .about =
         "In place of a key, for Bedrock: the JSON that `aws configure export-credentials` prints"},
    {"LLM_AWS_REGION", SETTING_TEXT, FOR_REVIEW, .about = "The region that those sign for"},
    {"LLM_CACHE_MARKS", SETTING_CHOICE, FOR_REVIEW, .fallback = "auto",
     .choices = CHOICES("auto", "on", "off"),
     .about = "Whether requests mark what to cache. `auto` goes by the model's name"},
    {"LLM_CONTEXT_TOKENS", SETTING_NUMBER, FOR_REVIEW,
     .computed = "200000; 128000 for `openai-compatible`", .min = 8000, .max = 2000000,
     .about = "The model's context. Diffs and tool results are sized by it"},
    {"LLM_OUTPUT_TOKENS", SETTING_NUMBER, FOR_REVIEW,
     .computed = "32000; 8000 for `openai-compatible`; a quarter of the context if that is less",
     .min = 16, .max = 128000, .about = "The cap on one reply, reasoning included"},
    {"LLM_OUTPUT_FIELD", SETTING_CHOICE, FOR_REVIEW, .fallback = "max_completion_tokens",
     .choices = CHOICES("max_completion_tokens", "max_tokens"),
     .about = "The cap's name in Chat Completions. Ollama needs `max_tokens`"},
    {"LLM_EFFORT", SETTING_CHOICE, FOR_REVIEW, .computed = "The model's",
     .choices = CHOICES("none", "minimal", "low", "medium", "high", "xhigh", "max"),
     .about = "How hard the model thinks, where it has that level"},
    {"LLM_CONCURRENCY", SETTING_NUMBER, FOR_REVIEW, .fallback = "4", .min = 1, .max = 64,
     .about = "Conversations at once, in one review"},
    {"LLM_RETRIES", SETTING_NUMBER, FOR_REVIEW, .fallback = "4", .max = 100,
     .about = "Retries of one request. Those after a rate limit do not count"},
    {"LLM_RETRY_SECONDS", SETTING_NUMBER, FOR_REVIEW, .fallback = "180", .max = DAY_S,
     .about = "The most that one request's retries may wait in all"},
    {"LLM_IDLE_SECONDS", SETTING_NUMBER, FOR_REVIEW, .fallback = "300", .min = 1, .max = DAY_S,
     .about = "The longest silence from the server before a request is given up"},
    {"LLM_PRICE_INPUT", SETTING_PRICE, FOR_REVIEW,
     .about = "With this and the next, each review shows its cost"},
    {"LLM_PRICE_OUTPUT", SETTING_PRICE, FOR_REVIEW, .about = "For the model's replies"},
    {"LLM_PRICE_CACHED", SETTING_PRICE, FOR_REVIEW, .computed = "A tenth of the input price",
     .about = "For tokens read from the cache"},
    {"LLM_PRICE_CACHE_WRITE", SETTING_PRICE, FOR_REVIEW, .computed = "1.25 times the input price",
     .about = "For tokens written to it"},
    {0},
};

static const struct setting budgets[] = {
    {"BUDGET_AGENT_TOKENS", SETTING_NUMBER, FOR_REVIEW, .fallback = "2000000", .min = 1,
     .max = MOST_TOKENS,
     .about = "Tokens for one conversation: an agent on one part of the change, or the sceptic "
              "in one sitting"},
    {"BUDGET_AGENT_TURNS", SETTING_NUMBER, FOR_REVIEW, .fallback = "40", .min = 1, .max = 10000,
     .about = "Replies of the model in one conversation"},
    {"BUDGET_AGENT_SECONDS", SETTING_NUMBER, FOR_REVIEW, .fallback = "900", .min = 1, .max = DAY_S,
     .about = "Seconds for one conversation, not counting the host's runs of reproducers"},
    {"BUDGET_REVIEW_TOKENS", SETTING_NUMBER, FOR_REVIEW, .fallback = "8000000", .min = 1,
     .max = MOST_TOKENS, .about = "Tokens for all conversations of a review"},
    {"BUDGET_REVIEW_TURNS", SETTING_NUMBER, FOR_REVIEW, .fallback = "500", .min = 1, .max = 100000,
     .about = "Replies of the model in all conversations of a review"},
    {"BUDGET_REVIEW_SECONDS", SETTING_NUMBER, FOR_REVIEW, .fallback = "2400", .min = 1,
     .max = DAY_S,
     .about = "Seconds for all conversations of a review, and never more than nine tenths of "
              "the time that it has left"},
    {"BUDGET_REVIEW_PARTS", SETTING_NUMBER, FOR_REVIEW, .fallback = "8", .min = 1, .max = 100,
     .about = "The parts of a large change that are read"},
    {"BUDGET_DAILY_TOKENS", SETTING_NUMBER, FOR_WORKER, .fallback = "50000000", .max = MOST_TOKENS,
     .about = "Input and output tokens a day for each repository"},
    {"BUDGET_DAILY_FORK_TOKENS", SETTING_NUMBER, FOR_WORKER, .fallback = "10000000",
     .max = MOST_TOKENS, .about = "Tokens a day for a repository's pull requests from forks"},
    {"BUDGET_DAILY_AUTHOR_TOKENS", SETTING_NUMBER, FOR_WORKER,
     .computed = "A quarter of the forks' budget", .max = MOST_TOKENS,
     .about = "The part of that which one author can spend without a maintainer's command"},
    {0},
};

static const struct setting sandbox[] = {
    {"SANDBOX_BACKEND", SETTING_CHOICE, FOR_REVIEW, .fallback = "auto",
     .choices = CHOICES("auto", "firecracker", "qemu"),
     .about = "`auto` takes Firecracker if it and KVM are there"},
    {"SANDBOX_FIRECRACKER", SETTING_PATH, FOR_REVIEW, .computed = "From `PATH`",
     .about = "The absolute path of the binary"},
    {"SANDBOX_ALLOW_EMULATION", SETTING_SWITCH, FOR_REVIEW, .fallback = "0",
     .about = "Permits QEMU without KVM. That is slow, and no security boundary"},
    {"SANDBOX_CPUS", SETTING_NUMBER, FOR_REVIEW, .computed = "2, or 1 on a host with one", .min = 1,
     .max = 32, .about = "For each VM"},
    {"SANDBOX_MEMORY", SETTING_SIZE, FOR_REVIEW, .fallback = "2G", .min = 256 * MIB, .max = TIB,
     .about = "For each VM"},
    {"SANDBOX_DISK", SETTING_SIZE, FOR_REVIEW, .fallback = "20G", .min = 64 * MIB, .max = TIB,
     .about = "Each VM's scratch disk. It is sparse"},
    {"SANDBOX_LARGEST_CPUS", SETTING_NUMBER, FOR_REVIEW, .computed = "The host's, up to 8",
     .min = 1, .max = 32, .about = "The most that a repository's `vm` can ask for"},
    {"SANDBOX_LARGEST_MEMORY", SETTING_SIZE, FOR_REVIEW,
     .computed = "A third of what all VMs may have", .min = 256 * MIB, .max = TIB,
     .about = "The same for memory. A VM with twice `SANDBOX_MEMORY` counts as two"},
    {"SANDBOX_LARGEST_DISK", SETTING_SIZE, FOR_REVIEW, .computed = "Twice `SANDBOX_DISK`",
     .min = 64 * MIB, .max = TIB, .about = "The same for the disk"},
    {"SANDBOX_MAX_VMS", SETTING_NUMBER, FOR_REVIEW,
     .computed = "What fits in 3/4 of the memory, at most 4 for each CPU", .min = 3, .max = 4096,
     .about = "VMs at once. One review holds 3"},
    {"SANDBOX_MAX_MEMORY", SETTING_SIZE, FOR_REVIEW, .min = 768 * MIB, .max = KIB * TIB,
     .about = "A limit on the memory of all VMs and all QEMU snapshots together. At least 3 times "
              "`SANDBOX_MEMORY`"},
    {"SANDBOX_MAX_SNAPSHOT_DISK", SETTING_SIZE, FOR_REVIEW,
     .computed = "Half of the data folder's file system", .min = MIB, .max = KIB * TIB,
     .about = "A limit on the disk held by the snapshots of running reviews"},
    {"SANDBOX_CGROUP", SETTING_TEXT, FOR_REVIEW, .computed = "The one that systemd delegates",
     .about = "A cgroup v2 folder with no processes, in which each VMM gets a cgroup"},
    {0},
};

static const struct setting gateway[] = {
    {"GATEWAY_REGISTRIES", SETTING_SWITCH, FOR_REVIEW, .fallback = "1",
     .about = "Whether `setup` can reach package registries"},
    {"GATEWAY_NPM_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The package manager's",
     .about = "The npm registry, or `off`"},
    {"GATEWAY_PYPI_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The package manager's",
     .about = "The Python index, with its `/simple`, or `off`"},
    {"GATEWAY_GO_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The package manager's",
     .about = "The Go module proxy, or `off`"},
    {"GATEWAY_CRATES_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The package manager's",
     .about = "The sparse crates index, or `off`"},
    {"GATEWAY_MAVEN_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The package manager's",
     .about = "The Maven repository, or `off`"},
    {"GATEWAY_CONDA_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The installer's",
     .about = "The conda-forge channel, for toolchains. With `off`, the image's are used"},
    {"GATEWAY_GRADLE_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "Gradle's repository of plug-ins, or `off`"},
    {"GATEWAY_GRADLE_WRAPPER_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "The folder of Gradle's distributions, which `gradlew` downloads, or `off`"},
    {"GATEWAY_GOOGLE_MAVEN_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "Google's Maven repository, or `off`"},
    {"GATEWAY_RUBYGEMS_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "The RubyGems server, or `off`"},
    {"GATEWAY_PACKAGIST_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "Composer's repository, or `off`"},
    {"GATEWAY_COMPOSER_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "The folder that holds `latest-stable/composer.phar`, or `off`"},
    {"GATEWAY_NUGET_URL", SETTING_TEXT, FOR_REVIEW, .computed = "The public one",
     .about = "The folder that holds NuGet's `v3/index.json`, or `off`"},
    {"GATEWAY_GITHUB_URL", SETTING_TEXT, FOR_REVIEW, .computed = "github.com",
     .about = "A mirror of github.com's public repositories and release files, or `off`"},
    {"GATEWAY_ALLOW", SETTING_LIST, FOR_REVIEW,
     .about = "More URL prefixes, such as git servers, browsers and prebuilt binaries"},
    {"GATEWAY_CACHE_SIZE", SETTING_SIZE, FOR_REVIEW, .fallback = "10G", .max = KIB * TIB,
     .about = "The size of the download cache. 0 turns it off"},
    {"GATEWAY_PRIVATE", SETTING_LIST, FOR_REVIEW,
     .about = "The names of private registries, each of which has the settings below"},
    {"GATEWAY_PRIVATE_*_URL", SETTING_URL, FOR_REVIEW, .about = "Its prefix"},
    {"GATEWAY_PRIVATE_*_TOKEN", SETTING_TEXT, FOR_REVIEW, .secret = true,
     .about = "A bearer token"},
    {"GATEWAY_PRIVATE_*_CREDENTIALS", SETTING_TEXT, FOR_REVIEW, .secret = true,
     .about = "`user:password`, in the token's place"},
    {"GATEWAY_PRIVATE_*_REPOSITORIES", SETTING_LIST, FOR_REVIEW,
     .about = "Who may use it: `owner/name`, `owner/*`, or `*`, which also covers a local path "
              "given to `glovebox review`"},
    {"GATEWAY_PRIVATE_*_PACKAGES", SETTING_LIST, FOR_REVIEW,
     .about = "Which packages they may read: prefixes of the decoded path below the URL, or `*`"},
    {0},
};

const struct setting_group setting_groups[] = {
    {"General", general},       {"Receiving webhooks", receiving},
    {"The GitHub App", github}, {"The worker", worker},
    {"Reviews", reviews},       {"The model", model},
    {"Budgets", budgets},       {"The sandbox", sandbox},
    {"The gateway", gateway},   {0},
};

const struct setting *setting_find(struct span name)
{
    AUTO_FREE char *wanted = span_dup(name);
    for (const struct setting_group *group = setting_groups; group->title != NULL; group++) {
        for (const struct setting *row = group->settings; row->name != NULL; row++) {
            if (fnmatch(row->name, wanted, 0) == 0)
                return row;
        }
    }
    return NULL;
}

/* Whether `name` is `full` with some of its words left out. */
static bool is_shortened(const char *name, const char *full)
{
    struct span typed = span_of(name), rest = span_of(full), word, wanted;
    while (span_take_field(&typed, '_', &wanted)) {
        AUTO_FREE char *text = span_dup(wanted);
        do {
            if (!span_take_field(&rest, '_', &word))
                return false;
        } while (!span_is(word, text));
    }
    return true;
}

const char *setting_nearest(const char *name)
{
    AUTO_FREE const char **names = NULL;
    size_t count = 0;
    const char *longer = NULL;
    for (const struct setting_group *group = setting_groups; group->title != NULL; group++) {
        for (const struct setting *row = group->settings; row->name != NULL; row++) {
            *ARRAY_PUSH(names, count) = row->name;
            if (longer == NULL && is_shortened(name, row->name))
                longer = row->name;
        }
    }
    *ARRAY_PUSH(names, count) = NULL;
    return longer != NULL ? longer : text_nearest(name, names);
}
