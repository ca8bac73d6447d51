/* .NET. */
#include "base/text.h"
#include "guest/plan/ecosystems/ecosystem.h"

static bool detect_dotnet(const struct tree *tree, struct project *project)
{
    /* `dotnet` will not choose among several, so the file is named. */
    AUTO_FREE char *relative = xasprintf("./%s", path_name(project->source));
    AUTO_BUF file = BUF_INIT(4 * KIB);
    text_add_shell_word(&file, span_of(relative));
    strlist_add(&project->programs, "dotnet");
    project->setup = xasprintf("dotnet restore %s", buf_str(&file));
    project->build = xasprintf("dotnet build --no-restore %s", buf_str(&file));
    AUTO_FREE char *test = xasprintf("dotnet test --no-build %s", buf_str(&file));
    if (tree_has_any(tree, project->folder, "*[Tt]est*.??proj"))
        project_add_check(project, "test", test);

    AUTO_JSON global = tree_json(tree, project->folder, "global.json");
    project_pin(project, "dotnet", json_span_at(global, "sdk.version"), "global.json");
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
     .prefer = "even",
     .env = "DOTNET_ROOT=" TOOLS_DIR "/dotnet/lib/dotnet DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1",
     .project_path = TOOLS_DIR "/dotnet/lib/dotnet",
     .project_env = "DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 DOTNET_ROLL_FORWARD=Major"},
    {0},
};

const struct project_kind dotnet_ecosystem = {
    ".NET",         {"*.sln", "*.slnx", "*.csproj", "*.fsproj"},
    detect_dotnet,  .toolchains = toolchains,
    .rules = rules, .compiles = true,
};
