"""Issues, which a test puts in `repo.issues` by number: their fields, or where they have moved."""

from .access import Refusal, found
from .routing import handles


@handles("issues/get", "issues=read")
def get_issue(request, repo, issue_number):
    issue = found(repo.issues.get(int(issue_number)))
    api = request.github.api_url
    if "moved_to" in issue:
        location = f"{api}/repositories/{issue['moved_to'].id}/issues/{issue_number}"
        raise Refusal(301, "Moved Permanently", {"Location": location})
    return 200, {"number": int(issue_number), "repository_url": f"{api}/repos/{repo.name}"} | issue
