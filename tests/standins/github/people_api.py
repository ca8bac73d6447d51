"""What a person does through the API, with a token from `github.person_token`.

Unlike a test's own steps, these send their deliveries by themselves.
"""

import base64

from . import views
from .access import Refusal, found, invalid
from .routing import handles


@handles("repos/get", "metadata=read")
def get_repository(request, repo):
    return 200, views.repository(repo)


@handles("git/create-ref", "contents=write")
def create_branch(request, repo):
    ref, sha = request.json["ref"], request.json["sha"]
    if repo.commit_id(ref):
        raise invalid("Reference already exists")
    branch = ref.removeprefix("refs/heads/")
    repo.source.git("branch", branch, sha)
    return 201, {"ref": ref, "object": {"type": "commit", "sha": repo.push(branch)}}


@handles("git/delete-ref", "contents=write")
def delete_branch(request, repo, ref):
    found(repo.commit_id(f"refs/{ref}"))
    repo.git("update-ref", "-d", f"refs/{ref}")
    return 204, b""


@handles("repos/create-or-update-file-contents", "contents=write")
def put_file(request, repo, path):
    branch = request.json["branch"]
    old = repo.blob_id(f"{found(repo.commit_id(branch))}:{path}")
    if old != request.json.get("sha"):
        raise Refusal(409 if "sha" in request.json else 422, '"sha" is not that of the file')
    files = {path: base64.b64decode(request.json["content"])}
    repo.source.commit(files, request.json["message"], branch=branch)
    sha = repo.push(branch)
    for pull in repo.pulls:
        if pull.head == branch and pull.state == "open":
            pull.sync().send_soon()
    return 200 if old else 201, {"content": None, "commit": {"sha": sha}}


@handles("pulls/create", "pull_requests=write")
def create_pull(request, repo):
    pull = repo.open_pull(**request.json, author=request.token.login)
    pull.event("opened").send_soon()
    return 201, views.pull(pull)


@handles("pulls/update", "pull_requests=write")
def update_pull(request, pull):
    assert request.json == {"state": "closed"}, "the stand-in can only close one"
    pull.close().send_soon()
    return 200, views.pull(pull)


def _reactions(request, repo, comment_id):
    bot = views.user(request.github.bot)
    reactions = [reaction for pull in repo.pulls for reaction in pull.reactions]
    return 200, [{"content": what, "user": bot} for to, what in reactions if str(to) == comment_id]


handles("reactions/list-for-issue-comment", "pull_requests=read")(_reactions)
handles("reactions/list-for-pull-request-review-comment", "pull_requests=read")(_reactions)
