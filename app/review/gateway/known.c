#include "app/review/gateway/known.h"

static const char *const plugin_storage[] = {"https://plugins-artifacts.gradle.org", NULL};

/* The first sends on to one of the others, with a signed link. */
static const char *const distribution_storage[] = {
    "https://github.com/gradle/gradle-distributions/releases/download",
    "https://release-assets.githubusercontent.com",
    "https://objects.githubusercontent.com",
    NULL,
};

const struct known_registry known_registries[] = {
    {ECO_GRADLE, "https://plugins.gradle.org/m2", plugin_storage},
    {ECO_GRADLE_WRAPPER, "https://services.gradle.org/distributions", distribution_storage},
    /* Gradle gives up at a repository that refuses it, and many builds list this one first. */
    {ECO_GOOGLE_MAVEN, "https://dl.google.com/dl/android/maven2", NULL},
    {ECO_GOOGLE_MAVEN, "https://maven.google.com", NULL},
    {ECO_RUBYGEMS, "https://rubygems.org", NULL},
    {ECO_RUBYGEMS, "https://index.rubygems.org", NULL},
    {ECO_RUBYGEMS, "http://rubygems.org", NULL},
    {ECO_PACKAGIST, "https://repo.packagist.org", NULL},
    {ECO_COMPOSER, "https://getcomposer.org/download", NULL},
    {ECO_NUGET, "https://api.nuget.org", NULL},
    {0},
};
