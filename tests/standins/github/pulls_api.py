"""Pull requests, with their reviews, comments and reactions."""

import re

from . import views
from .access import Refusal, found, invalid, with_id
from .routing import handles, page

BODY_MAX_CHARACTERS = 65536
FILES_MAX = 3000
DIFF_MAX_FILES = 300
STATES = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED"}
HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)


@handles("pulls/get", "pull_requests=read")
def get_pull(request, pull):
    if request.headers.get("Accept") != "application/vnd.github.diff":
        return 200, request.github.lag.shown(views.pull(pull))
    if len(list(pull.files(pull.head_sha))) > DIFF_MAX_FILES:
        raise Refusal(406, "Sorry, the diff exceeded the maximum number of files")
    return 200, pull.repo.git("diff", f"refs/heads/{pull.base}...{pull.head_sha}")


@handles("pulls/list", "pull_requests=read")
def list_pulls(request, repo):
    pulls = [p for p in repo.pulls if request.query.get("state", "open") in (p.state, "all")]
    pulls = pulls if request.query.get("direction") == "asc" else pulls[::-1]
    return 200, [views.pull(p) for p in page(request, pulls)]


@handles("pulls/list-files", "pull_requests=read")
def list_files(request, pull):
    return 200, page(request, list(pull.files(pull.head_sha))[:FILES_MAX])


def _checked_body(body):
    if not body or not body.strip():
        raise invalid({"resource": "Comment", "code": "missing_field", "field": "body"})
    if len(body) > BODY_MAX_CHARACTERS:
        raise invalid(f"Body is too long (maximum is {BODY_MAX_CHARACTERS} characters)")
    return body


def _hunks(file, side):
    for hunk in HUNK.findall(file.get("patch", "")):
        start, length = hunk[:2] if side == "LEFT" else hunk[2:]
        yield range(int(start), int(start) + int(length or 1))


def _check_anchor(pull, comment, files):
    if comment.get("line") in pull.unplaceable:
        raise invalid("Line could not be resolved")
    if comment["path"] not in files:
        raise invalid("Path could not be resolved")
    line, side = comment.get("line"), comment.get("side", "RIGHT")
    start = comment.get("start_line", line)
    if side not in ("LEFT", "RIGHT") or comment.get("start_side", side) != side:
        raise invalid("Side is not valid")
    if not any(line in hunk and start in hunk for hunk in _hunks(files[comment["path"]], side)):
        raise invalid("Line could not be resolved")
    if "start_line" in comment and start >= line:
        raise invalid("Start line must precede the end line")


def _refuse_if_pending(pull):
    if any(review["state"] == "PENDING" for review in pull.reviews):
        raise invalid("User can only have one pending review per pull request")


def _checked_commit(pull, commit):
    """A commit that a force-push has removed is no longer part of the pull request."""
    commits = pull.repo.git("rev-list", pull.head_sha, f"^refs/heads/{pull.base}").decode().split()
    if commit not in [pull.head_sha, *commits]:
        raise invalid("The commitOID is not part of the pull request")
    return commit


@handles("pulls/create-review", "pull_requests=write")
def create_review(request, pull):
    asked, bot = request.json, request.github.bot
    _refuse_if_pending(pull)
    commit = _checked_commit(pull, asked.get("commit_id", pull.head_sha))
    if asked.get("event") in ("COMMENT", "REQUEST_CHANGES"):
        _checked_body(asked.get("body"))
    comments = asked.get("comments", [])
    files = {file["filename"]: file for file in pull.files(commit)} if comments else {}
    for comment in comments:
        _checked_body(comment["body"])
        _check_anchor(pull, comment, files)

    review = pull.new_comment(asked.get("body", ""), bot, "pullrequestreview-")
    review |= {"commit_id": commit, "state": STATES.get(asked.get("event"), "PENDING")}
    pull.reviews.append(review)
    for comment in comments if review["state"] != "PENDING" else []:
        pull.comment_on_line(
            **comment, author=bot, commit_id=commit, pull_request_review_id=review["id"]
        )
    return 200, review


@handles("pulls/create-review-comment", "pull_requests=write")
def create_inline_comment(request, pull):
    comment = request.json
    _refuse_if_pending(pull)
    _checked_body(comment["body"])
    files = pull.files(_checked_commit(pull, comment["commit_id"]))
    _check_anchor(pull, comment, {file["filename"]: file for file in files})
    said = pull.comment_on_line(**comment, author=request.token.login or request.github.bot)
    if request.token.login:
        said.send_soon()
    return 201, pull.inline_comments[-1]


@handles("pulls/list-reviews", "pull_requests=read")
def list_reviews(request, pull):
    return 200, page(request, pull.reviews)


@handles("pulls/delete-pending-review", "pull_requests=write")
def delete_review(request, pull, review_id):
    review = with_id(pull.reviews, review_id)
    if review["state"] != "PENDING":
        raise invalid("Can not delete a non-pending pull request review")
    pull.reviews.remove(review)
    return 200, review


@handles("pulls/list-review-comments", "pull_requests=read")
def list_inline_comments(request, pull):
    return 200, page(request, pull.inline_comments)


@handles("pulls/create-reply-for-review-comment", "pull_requests=write")
def reply(request, pull, comment_id):
    first = with_id(pull.inline_comments, comment_id)
    _refuse_if_pending(pull)
    if "in_reply_to_id" in first:
        raise invalid("Replies to replies are not supported")
    pull.reply(first, _checked_body(request.json["body"]), request.github.bot)
    return 201, pull.inline_comments[-1]


@handles("pulls/update-review-comment", "pull_requests=write")
def update_inline_comment(request, repo, comment_id):
    comment = with_id([c for pull in repo.pulls for c in pull.inline_comments], comment_id)
    comment["body"] = _checked_body(request.json["body"])
    return 200, comment


@handles("issues/list-comments", "pull_requests=read")
def list_comments(request, pull):
    return 200, page(request, pull.comments)


@handles("issues/create-comment", "pull_requests=write")
def create_comment(request, pull):
    body = _checked_body(request.json["body"])
    said = pull.comment(body, request.token.login or request.github.bot)
    if request.token.login:
        said.send_soon()
    return 201, pull.comments[-1]


@handles("issues/update-comment", "pull_requests=write")
def update_comment(request, repo, comment_id):
    comment = with_id([c for pull in repo.pulls for c in pull.comments], comment_id)
    comment["body"] = _checked_body(request.json["body"])
    return 200, comment


def _react(request, pulls, comment_id):
    pull, reaction = found(pulls)[0], (int(comment_id), request.json["content"])
    is_new = reaction not in pull.reactions
    if is_new:
        pull.reactions.append(reaction)
    return 201 if is_new else 200, {"content": reaction[1], "user": views.user(request.github.bot)}


# Every comment here is on a pull request, so that permission decides.
@handles("reactions/create-for-issue-comment", "pull_requests=write")
def react_in_conversation(request, repo, comment_id):
    pulls = [p for p in repo.pulls for c in p.comments if str(c["id"]) == comment_id]
    return _react(request, pulls, comment_id)


@handles("reactions/create-for-pull-request-review-comment", "pull_requests=write")
def react_in_thread(request, repo, comment_id):
    pulls = [p for p in repo.pulls for c in p.inline_comments if str(c["id"]) == comment_id]
    return _react(request, pulls, comment_id)
