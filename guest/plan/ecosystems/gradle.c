/* Gradle. */
#include <string.h>

#include "base/embed.h"
#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/ecosystems/jvm.h"
#include "guest/plan/files/version.h"

EMBED(init_script, "guest/tools/toolchains/init.gradle")
EMBED(jdk_script, "guest/tools/toolchains/gradle-jdk.sh")

#define WRAPPER "gradle/wrapper/gradle-wrapper.properties"
#define CATALOG "gradle/libs.versions.toml"
#define DAEMON "gradle/gradle-daemon-jvm.properties"
#define MAX_SCRIPTS_READ 100

/* Plug-ins download as their tasks run, so setup runs all that leads up to the tests. */
#define FETCH                                                                        \
    "--no-daemon --no-scan --no-build-cache -Dorg.gradle.configuration-cache=false " \
    "-Dorg.gradle.unsafe.isolated-projects=false test fetchAll"

/* What the build's scripts say, in all its modules. */
struct gradle_facts {
    bool names_jdk;
    bool is_android;
    bool has_tests;
};

/* The JDKs that compile and run the tests need not be the one that Gradle runs on. Each is
 * known by a program that only a JDK has, and that no command is likely to run. */
static const struct toolchain toolchains[] = {
    {"gradle", .programs = "gradle", .needs = "java", .package = "gradle", .without = "*",
     .series = 1},
    {"gradle-jdk", .programs = "jlink", .package = "openjdk", .series = 1, .aside = true,
     .script = jdk_script},
    {"gradle-jdk-2", .programs = "jdeps", .package = "openjdk", .series = 1, .aside = true,
     .script = jdk_script},
    {0},
};

static void want_jdk(struct project *project, struct span release, const char *source)
{
    for (const struct toolchain *jdk = &toolchains[1]; release.len > 0 && jdk->name != NULL;
         jdk++) {
        const struct pin *pin = pins_find(&project->pins, jdk->name);
        if (pin != NULL && !span_is(release, pin->range))
            continue;
        pins_add(&project->pins, jdk->name, release, source);
        strlist_add_once(&project->programs, jdk->programs);
        return;
    }
}

static void read_script(const struct tree *tree, const char *path, struct project *project,
                        struct gradle_facts *facts)
{
    static const char *const markers[] = {"JavaLanguageVersion.of(", "JavaLanguageVersion.of(\"",
                                          "jvmToolchain(", NULL};
    AUTO_FREE char *text = tree_text(tree, "", path);
    facts->names_jdk |=
        strstr(text, "JavaLanguageVersion") != NULL || strstr(text, "jvmToolchain") != NULL;
    facts->is_android |= strstr(text, "compileSdk") != NULL;
    want_jdk(project, jvm_release_after(text, markers), path);
}

static struct gradle_facts read_scripts(const struct tree *tree, struct project *project)
{
    struct gradle_facts facts = {0};
    for (size_t i = 0, read = 0; i < tree->files->len; i++) {
        const char *path = tree->files->items[i];
        struct span name = span_of(path);
        if (!span_skip(&name, project->folder))
            continue;
        facts.has_tests |= path_is_test(name.data) || span_contains(name, "Test/");
        if ((span_ends(name, ".gradle") || span_ends(name, ".gradle.kts")) &&
            ++read <= MAX_SCRIPTS_READ)
            read_script(tree, path, project, &facts);
    }
    return facts;
}

/* A script that names a JDK often takes its number from here. */
static void read_catalog(const struct tree *tree, struct project *project)
{
    static const char *const keys[] = {"jdk", "javaToolchain", "java-toolchain", "java"};
    AUTO_JSON catalog = tree_toml(tree, project->folder, CATALOG);
    AUTO_FREE char *source = xasprintf("%s" CATALOG, project->folder);
    const char *release = NULL;
    for (size_t i = 0; release == NULL && i < ARRAY_LEN(keys); i++)
        release = json_string_value(json_object_get(json_at(catalog, "versions"), keys[i]));
    want_jdk(project, span_of(release), source);
}

/* Gradle does not run on a JDK that is much newer than itself. */
static void pin_java(const struct tree *tree, struct project *project, struct span gradle)
{
    static const char *const javas[][2] = {
        {"<5", "8"}, {"<7.3", "11"}, {"<8.5", "17"}, {"<9.1", ">=17 <=21"}, {">=9.1", ">=17"}};
    static const char *const markers[] = {"toolchainVersion=", NULL};
    AUTO_FREE char *daemon = tree_text(tree, project->folder, DAEMON);
    project_pin(project, "java", jvm_release_after(daemon, markers), DAEMON);
    for (size_t i = 0; gradle.len > 0 && i < ARRAY_LEN(javas); i++) {
        if (!version_is_outside(gradle, span_of(javas[i][0])))
            project_pin(project, "java", span_of(javas[i][1]), WRAPPER);
    }
}

static bool detect_gradle(const struct tree *tree, struct project *project)
{
    const char *folder = project->folder;
    if (tree_has(tree, folder, "pom.xml"))
        return false;
    /* Few releases are served as a toolchain. The script is often not marked as executable. */
    bool has_wrapper = tree_has(tree, folder, "gradlew") &&
                       tree_has(tree, folder, "gradle/wrapper/gradle-wrapper.jar");
    const char *gradle = has_wrapper ? "bash gradlew" : "gradle";
    strlist_add_all(&project->programs, "java", has_wrapper ? "bash" : "gradle", NULL);
    project->setup = xasprintf("mkdir -p ~/.gradle/init.d\n"
                               "cat >~/.gradle/init.d/glovebox.gradle <<'END'\n%.*sEND\n%s " FETCH,
                               SPAN_ARG(init_script()), gradle);

    struct gradle_facts facts = read_scripts(tree, project);
    AUTO_FREE char *test = xasprintf("%s --no-daemon --offline --continue test", gradle);
    if (facts.has_tests)
        project_add_check(project, "test", test);
    if (facts.is_android)
        strlist_addf(&project->notes, "`%s` has modules for Android, whose SDK is not fetched.",
                     project->source);
    AUTO_FREE char *properties = tree_text(tree, folder, WRAPPER);
    struct span version = version_find(span_of(strstr(properties, "/gradle-")));
    project_pin(project, "gradle", version, WRAPPER);
    pin_java(tree, project, version);
    if (facts.names_jdk && tree_has(tree, folder, CATALOG))
        read_catalog(tree, project);
    project->workspace = true;
    return true;
}

static const struct command_rule rules[] = {
    {"@(gradle|?(bash |sh )?(./)gradlew) ?(* )@(*[tT]est*|check|build)?( *)", ROLE_TEST,
     "Gradle downloads as it goes"},
    {"@(gradle|?(bash |sh )?(./)gradlew)?( *)", ROLE_BUILD, NULL},
    {0},
};

const struct project_kind gradle_ecosystem = {
    "Gradle",       {"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"},
    detect_gradle,  .toolchains = toolchains,
    .rules = rules, .compiles = true,
};
