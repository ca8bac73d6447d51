/* Prints the tables of docs/operators/settings.md. `make docs` puts them in the page. */
#include <stdio.h>

#include "app/settings/settings.h"

static void print_default(const struct setting *row)
{
    if (row->fallback != NULL)
        printf("`%s`", row->fallback);
    else
        fputs(row->computed != NULL ? row->computed : "None", stdout);
}

static void print_users(const struct setting *row)
{
    static const struct {
        unsigned user;
        const char *name;
    } processes[] = {
        {FOR_WEB, "web"}, {FOR_WORKER, "worker"}, {FOR_SIGNER, "signer"}, {FOR_REVIEW, "review"}};
    const char *before = "";
    for (size_t i = 0; i < ARRAY_LEN(processes); i++) {
        if ((row->users & processes[i].user) != 0) {
            printf("%s%s", before, processes[i].name);
            before = ", ";
        }
    }
    if (before[0] == '\0')
        fputs("the command", stdout);
}

static void print_row(const struct setting *row)
{
    AUTO_FREE char *form = setting_form(row);
    printf("| `" SETTINGS_PREFIX "%s` | %s | ", row->name, row->secret ? "a secret" : form);
    print_default(row);
    fputs(" | ", stdout);
    print_users(row);
    printf(" | %s |\n", row->about);
}

int main(void)
{
    for (const struct setting_group *group = setting_groups; group->title != NULL; group++) {
        printf("\n## %s\n\n| Setting | Takes | Default | Read by | Meaning |\n| --- | --- | --- | "
               "--- | --- |\n",
               group->title);
        for (const struct setting *row = group->settings; row->name != NULL; row++)
            print_row(row);
    }
    return 0;
}
