#include "guest/plan/files/effects.h"

#include "guest/plan/files/shell.h"

/* A program may follow xargs, a pipe or a wrapper of the project's own. */
#define ANYWHERE "?(*[ /(])"
#define FIRST "?(+([!\\ ])/)"
#define REST "?([ =)]*)"

static const struct {
    const char *pattern;
    const char *effect; /* the first row that fits counts */
} known[] = {
    {"@(echo|printf) *", NULL},
    {ANYWHERE "@(playwright test|cypress run|karma start|wdio|testcafe)*", NEEDS_BROWSER},
    {"@(@(npm?(@*)|pnpm|yarn|yarn npm|bun) audit|aud|snyk test)" REST, NEEDS_NETWORK},
    {FIRST
     "@(twine upload|gh release|gh-pages|goreleaser release|semantic-release|release-it|np|"
     "vercel|@(netlify|wrangler|firebase|fly|flyctl) deploy|@(git|docker|podman|gem) push)" REST,
     PUBLISHES},
    {FIRST "@(npm|pnpm|yarn|bun|lerna|changeset|jsr|pkg-pr-new|vsce|cargo|poetry|pdm|uv|flit|hatch)"
           " ?(* )publish" REST,
     PUBLISHES},
    {"?(@(cat|nyc report|c8 report) *[|] )" FIRST "@(codecov|coveralls|goveralls)?(.js)" REST,
     UPLOADS},
    {ANYWHERE "@(eslint|xo|?(semi)standard|stylelint|tslint|oxlint|lint|ruff|golangci-lint|clippy|"
              "biome) ?(* )--fix?(-only)" REST,
     REPAIRS},
    {ANYWHERE "@(prettier|biome) ?(* )--@(write|apply|apply-unsafe)" REST, REPAIRS},
    {ANYWHERE "@(prettier|gofmt|gofumpt|goimports|shfmt|GOFMT[)]) ?(* )-w" REST, REPAIRS},
    {ANYWHERE "@(clang-format* -i|rubocop* -[aA])" REST, REPAIRS},
    /* These write unless they are told not to. */
    {"* --@(check|check-only|diff)" REST, NULL},
    {FIRST "@(@(go|$[(]GO[)]|cargo|deno|dprint) fmt|black|isort|ruff format|oxfmt)" REST, REPAIRS},
};

const char *effect_of(const char *plain)
{
    for (size_t i = 0; i < ARRAY_LEN(known); i++) {
        if (shell_matches(known[i].pattern, plain))
            return known[i].effect;
    }
    return NULL;
}

const char *effect_of_linter(const char *plain)
{
    if (shell_matches("* --@(fix|write|apply|apply-unsafe|in-place|autocorrect)" REST, plain))
        return REPAIRS;
    return effect_of(plain);
}
