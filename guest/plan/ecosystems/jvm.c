/* The JDK, and Maven. */
#include "guest/plan/ecosystems/jvm.h"

#include <string.h>

#include "guest/plan/ecosystems/ecosystem.h"

/* Surefire downloads its runner only when it is about to run tests. So go that far, and ask for
 * a method that no test has, in classes of any name. Real faults show in the build. */
#define UP_TO_TESTS                                               \
    "'-Dtest=*#none' -Dsurefire.failIfNoSpecifiedTests=false "    \
    "'-Dit.test=*#none' -Dfailsafe.failIfNoSpecifiedTests=false " \
    "-Dit.failIfNoSpecifiedTests=false "                          \
    "-DfailIfNoTests=false -Dmaven.test.failure.ignore"
#define QUIETLY "--batch-mode --quiet "

/* A module may fail here, as where Javadoc wants the internet. A second run then reaches the
 * modules that depend on it. A project may also fail a run with no test, so a third passes the
 * tests by, for the later phases. */
static char *fetch_for(const char *command, const char *program, bool goes_on)
{
    AUTO_FREE char *second =
        shell_add_option(command, program, QUIETLY "--fail-never " UP_TO_TESTS);
    if (!goes_on)
        return TAKE(second);
    AUTO_FREE char *first =
        shell_add_option(command, program, QUIETLY "--fail-at-end " UP_TO_TESTS);
    AUTO_FREE char *third = shell_add_option(command, program, QUIETLY "--fail-never -DskipTests");
    return xasprintf("%s || { %s; %s; }", first, second, third);
}

struct span jvm_release_after(const char *text, const char *const *markers)
{
    for (; *markers != NULL; markers++) {
        const char *at = strstr(text, *markers);
        if (at == NULL)
            continue;
        at += strlen(*markers);
        at += span_starts(span_of(at), "1.") ? 2 : 0;
        if (strspn(at, "0123456789") > 0)
            return span_bytes(at, strspn(at, "0123456789"));
    }
    return span_of(NULL);
}

static bool detect_maven(const struct tree *tree, struct project *project)
{
    static const char *const markers[] = {"<maven.compiler.release>", "<java.version>",
                                          "<maven.compiler.target>", "<release>", NULL};
    AUTO_FREE char *pom = tree_text(tree, project->folder, "pom.xml");
    /* A module may need another's jar, which `test` does not make. */
    bool modules = strstr(pom, "<module>") != NULL;
    strlist_add_all(&project->programs, "mvn", "java", NULL);
    project->setup = fetch_for(modules ? "mvn package" : "mvn test", "mvn", modules);
    project->build = xasprintf("mvn --batch-mode --quiet --offline %s",
                               modules ? "-DskipTests package" : "test-compile");
    project_add_check(project, "test",
                      modules ? "mvn --batch-mode --offline --fail-at-end package"
                              : "mvn --batch-mode --offline --fail-at-end test");
    project_pin_at_least(project, "java", jvm_release_after(pom, markers), "pom.xml");
    return true;
}

static void adapt_maven(const struct tree *tree, struct ci_task *task)
{
    const char *program = span_starts(span_of(task->plain), "mvn") ? "mvn" : "./mvnw";
    if (task->role != ROLE_TEST)
        return;
    if (task->whole) {
        task->obstacle = "Maven downloads as it goes";
        return;
    }
    AUTO_FREE char *pom = tree_text(tree, task->folder, "pom.xml");
    bool goes_on = strstr(pom, "<module>") != NULL ||
                   shell_matches("* @(verify|package|install|[a-z]*([! ]):*)?( *)", task->plain);
    task->fetch = fetch_for(task->text, program, goes_on);
    ci_task_rewrite(task, shell_add_option(task->text, program, "--offline --fail-at-end"));
}

static const struct command_rule maven_rules[] = {
    {"@(mvn|./mvnw) @(-v|--version)", ROLE_NOISE, NULL},
    /* A later command may need the jars that this installs. */
    {"@(mvn|./mvnw) @(*install*-DskipTests|*-DskipTests*install)*", ROLE_OTHER, NULL},
    {"@(mvn|./mvnw) *-D@(skipTests|maven.test.skip)?(=true)?( *)", ROLE_BUILD, NULL},
    {"@(mvn|./mvnw) ?(* )@(-X|--debug|site|*coveralls*|*sonar*)?( *)", ROLE_TEST,
     "it reports more than the tests"},
    {"@(mvn|./mvnw) ?(* )@(-Dtest=[!!]|-pl [!!-]|--projects [!!-])*", ROLE_TEST, NARROWED},
    {"@(mvn|./mvnw) ?(* )@(test|verify|package|install)?( *)", ROLE_TEST, NULL},
    {"@(mvn|./mvnw)?( *)", ROLE_BUILD, NULL},
    {0},
};

static const struct toolchain toolchains[] = {
    {"java", .aliases = "jdk openjdk", .programs = "java javac ./mvnw",
     .version_option = "-fullversion", .files = ".java-version", .action = "actions/setup-java",
     .input = "java-version", .package = "openjdk", .series = 1, .prefer = "java-lts",
     .env = "JAVA_HOME="},
    /* Debian builds Maven with older libraries, which cannot load some plug-ins. */
    {"maven", .aliases = "mvn", .programs = "mvn", .needs = "java", .package = "maven",
     .without = "*", .series = 2, .ages_fast = true},
    {0},
};

const struct project_kind maven_ecosystem = {
    "Maven", {"pom.xml"}, detect_maven, toolchains, maven_rules, adapt_maven, .compiles = true,
};
