#include "app/github/api/needs.h"

json_t *github_needed_permissions(void)
{
    json_t *permissions = json_object();
    json_put_str(permissions, "checks", "write");
    json_put_str(permissions, "contents", "read");
    json_put_str(permissions, "issues", "read");
    json_put_str(permissions, "merge_queues", "read");
    json_put_str(permissions, "metadata", "read");
    json_put_str(permissions, "pull_requests", "write");
    return permissions;
}

json_t *github_needed_events(void)
{
    AUTO_STRLIST events = {0};
    strlist_add_all(&events, "check_run", "check_suite", "issue_comment", "merge_group",
                    "pull_request", "pull_request_review_comment", "push", NULL);
    return json_from_strlist(&events);
}
