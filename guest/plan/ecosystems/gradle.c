/* Gradle. */
#include <string.h>

#include "guest/plan/ecosystems/ecosystem.h"
#include "guest/plan/ecosystems/jvm.h"
#include "guest/plan/files/version.h"

/* Gradle resolves a configuration only when a task uses it. */
#define GRADLE_FETCH                                                                        \
    "echo 'allprojects { tasks.register(\"fetchAll\") { def all = project.configurations; " \
    "doLast { all.toList().findAll { it.canBeResolved }.each { c -> "                       \
    "try { c.resolve() } catch (ignored) {} } } } }' >/tmp/fetch.gradle && "                \
    "gradle --no-daemon --no-configuration-cache --init-script /tmp/fetch.gradle fetchAll"

static bool detect_gradle(const struct tree *tree, struct project *project)
{
    static const char wrapper[] = "gradle/wrapper/gradle-wrapper.properties";
    static const char *const markers[] = {"JavaLanguageVersion.of(", "jvmToolchain(", NULL};
    static const char *const scripts[] = {"build.gradle.kts", "build.gradle", NULL};
    if (tree_has(tree, project->folder, "pom.xml"))
        return false;
    strlist_add_all(&project->programs, "gradle", "java", NULL);
    project->setup = xstrdup(GRADLE_FETCH);
    project->build = xstrdup("gradle --no-daemon --offline testClasses");
    project_add_check(project, "test", "gradle --no-daemon --offline --continue test");

    AUTO_FREE char *properties = tree_text(tree, project->folder, wrapper);
    project_pin(project, "gradle", version_find(span_of(strstr(properties, "/gradle-"))), wrapper);
    const char *script = tree_first(tree, project->folder, scripts);
    if (script != NULL) {
        AUTO_FREE char *text = tree_text(tree, project->folder, script);
        project_pin(project, "java", jvm_release_after(text, markers), script);
    }
    return true;
}

static const struct command_rule gradle_rules[] = {
    {"@(gradle|./gradlew) ?(* )@(*[tT]est*|check|build)?( *)", ROLE_TEST,
     "Gradle downloads as it goes"},
    {"@(gradle|./gradlew)?( *)", ROLE_BUILD, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"gradle", .programs = "gradle", .needs = "java", .package = "gradle", .without = "*",
     .series = 1},
    {0},
};

const struct project_kind gradle_ecosystem = {
    "Gradle",
    {"settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"},
    detect_gradle,
    .toolchains = toolchains,
    .rules = gradle_rules,
    .compiles = true,
};
