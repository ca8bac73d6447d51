"""The stand-in refuses what GitHub refuses. Other tests prove little if it does not."""

import base64
import contextlib
import hmac
import http.client
import json
import time
from urllib.parse import parse_qs

import jwt
import pytest
from standins.github import keys

REPO = "/repos/acme/widgets"


@pytest.fixture
def ask(github):
    """Gives the status of one request, made with every permission unless told otherwise."""
    everything = github.issue_token(github.installation, github.permissions).secret

    def ask(method, path, body=None, bearer=everything, **headers):
        usual = {"User-Agent": "test", "Authorization": f"Bearer {bearer}"}
        headers = usual | {name.replace("_", "-"): value for name, value in headers.items()}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", github.port)) as peer:
            text = json.dumps(body) if isinstance(body, dict) else body
            peer.request(method, path, text, headers)
            return peer.getresponse().status

    return ask


def signed(github, key=None, algorithm="RS256", **changes):
    now = int(time.time())
    claims = {"iss": github.app_id, "iat": now - 60, "exp": now + 540} | changes
    return jwt.encode(claims, key or keys.app_key(), algorithm)


def test_malformed_requests_are_refused(github, pull, ask):
    assert ask("GET", f"{REPO}/pulls/1") == 200
    assert ask("GET", f"{REPO}/pulls/1", User_Agent="") == 403
    assert ask("GET", f"{REPO}/pulls/1", X_GitHub_Api_Version="1999-01-01") == 400
    assert ask("GET", f"{REPO}/pulls/1/") == 404
    assert ask("POST", f"{REPO}/issues/1/comments", "{") == 400
    assert not github.violations
    assert ask("POST", f"{REPO}/issues/1/comments", {"body": "x", "bdoy": "x"}) == 422
    assert ask("POST", f"{REPO}/issues/comments/1/reactions", {"content": "wave"}) == 422
    assert len(github.violations) == 2
    github.violations.clear()


def test_only_a_sound_jwt_speaks_for_the_app(github, pull, ask):
    now = int(time.time())
    assert ask("GET", "/app", bearer=signed(github)) == 200
    for wrong in [
        {"key": keys.new_rsa_key()},
        {"key": "secret", "algorithm": "HS256"},
        {"iss": 1},
        {"iat": now + 300},
        {"exp": now - 1},
        {"exp": now + 900},
    ]:
        assert ask("GET", "/app", bearer=signed(github, **wrong)) == 401, wrong
    assert ask("GET", "/app") == ask("GET", f"{REPO}/pulls/1", bearer=signed(github)) == 401

    mint = f"/app/installations/{github.installation.id}/access_tokens"
    for wider in [{"permissions": {"contents": "write"}}, {"repository_ids": [1]}]:
        assert ask("POST", mint, wider, signed(github)) == 422


def test_git_needs_a_token_that_may_read_contents(github, pull, ask):
    def status(service, **permissions):
        token = github.issue_token(github.installation, permissions).secret
        basic = base64.b64encode(f"x-access-token:{token}".encode()).decode()
        path = f"/acme/widgets.git/info/refs?service={service}"
        return ask("GET", path, Authorization=f"Basic {basic}" if permissions else "")

    assert status("git-upload-pack", contents="read") == 200
    assert status("git-upload-pack", checks="write") == 403
    assert status("git-receive-pack", contents="read") == 403
    assert status("git-upload-pack") == 401


def test_one_flaw_refuses_a_whole_review(pull, ask):
    good = {"path": "a.c", "line": 10, "body": "x"}

    def review(*comments, **changes):
        body = {"event": "COMMENT", "body": "x", "comments": [good, *comments]} | changes
        return ask("POST", f"{REPO}/pulls/1/reviews", body)

    for flaw in [{"path": "b"}, {"line": 14}, {"side": "UP"}, {"start_line": 10}, {"body": ""}]:
        assert review(good | flaw) == 422, flaw
    for flaw in [{"commit_id": pull.base_sha}, {"body": ""}, {"body": "x" * 65537}]:
        assert review(**flaw) == 422
    assert not pull.reviews and not pull.inline_comments

    def delete_last():
        return ask("DELETE", f"{REPO}/pulls/1/reviews/{pull.reviews[-1]['id']}")

    def reply_to_last():
        path = f"{REPO}/pulls/1/comments/{pull.inline_comments[-1]['id']}/replies"
        return ask("POST", path, {"body": "x"})

    assert ask("POST", f"{REPO}/pulls/1/reviews", {"body": "pending"}) == 200
    assert [review(), delete_last(), review(), delete_last()] == [422, 200, 200, 422]
    assert [reply_to_last(), reply_to_last()] == [201, 422]


def test_check_runs_keep_to_the_rules(github, pull, ask):
    def create(**fields):
        return ask("POST", f"{REPO}/check-runs", {"name": "x", "head_sha": pull.head_sha} | fields)

    button = {"label": "a", "description": "b", "identifier": "c"}
    assert create(output={"title": "x", "summary": "x" * 65535}, actions=[button]) == 201
    for flaw in [
        {"output": {"title": "x", "summary": "é" * 40000}},
        {"output": {"summary": "x"}},
        {"status": "completed"},
        {"conclusion": "stale"},
        {"head_sha": "0" * 40},
        {"actions": [button] * 4},
        {"actions": [button | {"label": "x" * 21}]},
    ]:
        assert create(**flaw) == 422, flaw
    github.violations.clear()


def test_the_diff_of_too_many_files_is_refused(pull, ask):
    pull.push({str(n): "x" for n in range(300)})
    assert ask("GET", f"{REPO}/pulls/1", Accept="application/vnd.github.diff") == 406


def test_a_delivery_is_signed_as_it_is_sent(github, pull):
    delivery = pull.comment("\0\U0001f600")
    body, headers = delivery.request(form=True, size=50_000)
    digest = hmac.digest(github.webhook_secret.encode(), body, "sha256").hex()
    assert headers["X-Hub-Signature-256"] == f"sha256={digest}"
    assert json.loads(parse_qs(body.decode())["payload"][0]) == delivery.payload
    assert delivery.payload["comment"]["id"] > 2**53
    assert "X-Hub-Signature-256" not in delivery.request(secret="")[1]
