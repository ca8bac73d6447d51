/* .NET. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/embed.h"
#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/files/version.h"

EMBED(dotnet_script, "guest/tools/toolchains/dotnet.sh")

#define ROOT TOOLS_DIR "/dotnet/lib/dotnet"
#define MAX_PROJECTS_READ 100
#define OLDEST_SDK 8 /* older ones are out of support, and it builds what they do */
#define OLDEST_FOR_SLNX 10

/* What a folder's project files say, with those below it. */
struct dotnet_facts {
    uint64_t newest; /* the 9 of net9.0, or 0 */
    bool has_tests;
    bool for_windows; /* as with net9.0-windows */
};

static uint64_t newest_framework(const char *text)
{
    uint64_t newest = 0;
    for (const char *at = text; (at = strstr(at, "<TargetFramework")) != NULL; at++) {
        struct span rest = span_before(span_head(span_of(at), KIB), "</");
        for (struct span skipped; span_take_field(&rest, 'n', &skipped);) {
            uint64_t number = 0;
            if (span_skip(&rest, "et") && span_take_decimal(&rest, &number) &&
                span_starts(rest, ".") && number < 100)
                newest = MAX_OF(newest, number);
        }
    }
    return newest;
}

static bool is_test_project(const char *path, const char *text)
{
    static const char *const signs[] = {
        "Microsoft.NET.Test.Sdk", "\"xunit", "\"MSTest", "\"NUnit", "\"TUnit",
        "<IsTestProject>true"};
    for (size_t i = 0; i < ARRAY_LEN(signs); i++) {
        if (strstr(text, signs[i]) != NULL)
            return true;
    }
    /* Its packages may be listed in a file that it imports. */
    return shell_matches("*@([Tt]est|Spec)?(s).??proj", path_name(path));
}

/* Without a solution, only the one project is built. */
static struct dotnet_facts read_projects(const struct tree *tree, const struct project *project,
                                         bool is_solution)
{
    struct dotnet_facts facts = {0};
    for (size_t i = 0, read = 0; i < tree->files->len; i++) {
        const char *path = tree->files->items[i];
        bool is_project =
            span_ends(span_of(path), "proj") && shell_matches("*.@(cs|fs|vb)proj", path);
        bool is_shared = strcmp(path_name(path), "Directory.Build.props") == 0;
        if (!is_shared && !(is_project && (is_solution || strcmp(path, project->source) == 0)))
            continue;
        AUTO_FREE char *text = tree_text(tree, "", ++read <= MAX_PROJECTS_READ ? path : "");
        facts.newest = MAX_OF(facts.newest, newest_framework(text));
        facts.for_windows |= strstr(text, ".0-windows") != NULL;
        facts.has_tests |= is_project && is_test_project(path, text);
    }
    return facts;
}

/* A version's hundreds are its band, which `rollForward` leaves only if it is told to. */
static void pin_from_global(struct project *project, const json_t *global, const char *source)
{
    struct span version = version_find(json_span_at(global, "sdk.version"));
    struct span policy = json_span_at(global, "sdk.rollForward");
    uint64_t rank = version_rank(version);
    if (rank == 0 || span_ends(policy, "ajor"))
        return;
    AUTO_FREE char *range =
        span_ends(policy, "eature") || span_ends(policy, "inor")
            ? xasprintf("~%.*s", SPAN_ARG(version))
            : xasprintf(">=%.*s <%" PRIu64 ".%" PRIu64 ".%" PRIu64, SPAN_ARG(version),
                        rank / 1000000, rank / 1000 % 1000, rank % 1000 / 100 * 100 + 100);
    pins_add(&project->pins, "dotnet", span_of(range), source);
}

/* Tests run on the SDK's own runtime, so it is the newest that a project is built for. */
static void pin_from_projects(struct project *project, const json_t *global, uint64_t newest)
{
    uint64_t asked = version_rank(version_find(json_span_at(global, "sdk.version"))) / 1000000;
    uint64_t oldest = span_ends(span_of(project->source), ".slnx") ? OLDEST_FOR_SLNX : OLDEST_SDK;
    AUTO_FREE char *series = xasprintf("%" PRIu64, MAX_OF(MAX_OF(newest, asked), oldest));
    if (newest > 0)
        pins_add(&project->pins, "dotnet", span_of(series), project->source);
}

/* `dotnet` runs with no other SDK than global.json's, and not each one is served. So the
 * nearest gets its name. */
static char *setup_command(const json_t *global, const char *file)
{
    struct span version = json_span_at(global, "sdk.version");
    if (version_find(version).len == 0 || !text_is_name(version, ".-"))
        return xasprintf("dotnet restore %s", file);
    return xasprintf("dotnet --version >/dev/null 2>&1 || ln -s " ROOT "/sdk/[0-9]* " ROOT
                     "/sdk/%.*s\n"
                     "dotnet restore %s",
                     SPAN_ARG(version), file);
}

/* Others, such as App.Samples.sln, are usually named after the main one. */
static void choose_solution(const struct tree *tree, struct project *project)
{
    for (size_t i = 0; i < tree->files->len; i++) {
        struct span name = span_of(tree->files->items[i]);
        if (name.len < strlen(project->source) && span_skip(&name, project->folder) &&
            !span_has_byte(name, '/') && span_ends(name, ".sln")) {
            free(project->source);
            project->source = xstrdup(tree->files->items[i]);
        }
    }
}

static bool detect_dotnet(const struct tree *tree, struct project *project)
{
    choose_solution(tree, project);
    bool is_solution = !span_ends(span_of(project->source), "proj");
    struct dotnet_facts facts = read_projects(tree, project, is_solution);
    const char *folder = tree_has(tree, project->folder, "global.json") ? project->folder : "";
    AUTO_FREE char *global_path = xasprintf("%sglobal.json", folder);
    AUTO_JSON global = tree_json(tree, "", global_path);
    pin_from_global(project, global, global_path);
    pin_from_projects(project, global, facts.newest);

    /* `dotnet` will not choose among several, so the file is named. */
    AUTO_FREE char *relative = xasprintf("./%s", path_name(project->source));
    AUTO_BUF file = BUF_INIT(4 * KIB);
    text_add_shell_word(&file, span_of(relative));
    buf_add_str(&file, facts.for_windows ? " -p:EnableWindowsTargeting=true" : "");
    strlist_add(&project->programs, "dotnet");
    project->setup = setup_command(global, buf_str(&file));
    /* The compiler's server would stay in the memory of every check's VM. */
    project->build =
        xasprintf("dotnet build --no-restore %s && dotnet build-server shutdown", buf_str(&file));
    const char *option = "";
    if (json_is_at(global, "test.runner", "Microsoft.Testing.Platform"))
        option = is_solution ? "--solution " : "--project ";
    AUTO_FREE char *test = xasprintf("dotnet test --no-build %s%s", option, buf_str(&file));
    if (facts.has_tests)
        project_add_check(project, "test", test);
    return true;
}

static const struct command_rule rules[] = {
    {"dotnet test?( *)", ROLE_TEST, "it is built from its own project files"},
    {"dotnet @(restore|build)?( *)", ROLE_BUILD, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"dotnet", .aliases = "dotnet-sdk dotnet-core", .programs = "dotnet",
     .action = "actions/setup-dotnet", .input = "dotnet-version", .package = "dotnet", .series = 1,
     .prefer = "even", .script = dotnet_script, .aside = true, .env = "DOTNET_ROOT=" ROOT,
     .project_path = ROOT,
     /* The first four keep it from calls that the gateway would refuse. MSBuild takes the
      * last two as properties. The prefix orders the reports by framework. */
     .project_env = "DOTNET_CLI_TELEMETRY_OPTOUT=1 TESTINGPLATFORM_TELEMETRY_OPTOUT=1 "
                    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true "
                    "NUGET_CERT_REVOCATION_MODE=offline DOTNET_GENERATE_ASPNET_CERTIFICATE=false "
                    "DOTNET_NOLOGO=1 DOTNET_ROLL_FORWARD=Major MSBUILDDISABLENODEREUSE=1 "
                    "NuGetAudit=false "
                    "VSTestLogger=trx%3BLogFilePrefix=results"},
    {0},
};

const struct project_kind dotnet_ecosystem = {
    ".NET",         {"*.sln", "*.slnx", "*.csproj", "*.fsproj", "*.vbproj"},
    detect_dotnet,  .toolchains = toolchains,
    .rules = rules, .compiles = true,
};
