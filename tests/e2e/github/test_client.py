"""Authentication, reads and transport, against the GitHub stand-in."""

import base64
import re
import subprocess
import time

import pytest
from standins.github import GitHub, keys
from support.github_client import Client, Failure, finding, report
from support.product import wait_for
from support.repos import GIT_ENV, changed_repo


def test_each_token_has_one_repository_and_one_permission(github, pull, client):
    pull.comment("/glovebox review")
    client.pull(pull=1)
    client.tip(branch="main")
    client.can_write(login="maya")
    client.react(pull=1, id=pull.comments[0]["id"])
    client.post(pull, report(finding()))
    assert all(token.repository_ids == [pull.repo.id] for token in github.tokens)
    assert [token.permissions for token in github.tokens] == [
        {"pull_requests": "read"},
        {"contents": "read"},
        {"metadata": "read"},
        {"pull_requests": "write"},
        {"checks": "write"},
    ]


@pytest.mark.parametrize("long_tokens", [True, False])
def test_the_read_token_fetches_one_repository_until_revoked(github, pull, client, long_tokens):
    github.long_tokens, github.lag.tokens = long_tokens, 0
    github.add_repository(pull.repo.source, "acme/other")
    token = client.token()
    basic = base64.b64encode(f"x-access-token:{token['secret']}".encode()).decode()

    def refs(url):
        command = ["git", "-c", f"http.extraHeader=Authorization: Basic {basic}", "ls-remote", url]
        env = GIT_ENV | {"GIT_TERMINAL_PROMPT": "0"}
        return subprocess.run(command, env=env, capture_output=True, text=True).stdout

    assert github.tokens[-1].permissions == {"contents": "read"}
    assert 40 * 60_000 < token["renew_in_ms"] <= 51 * 60_000
    assert f"{pull.head_sha}\trefs/pull/1/head" in refs(token["git_url"])
    assert not refs(f"{github.url}/acme/other.git")
    client.revoke()
    assert not refs(token["git_url"])


def test_a_new_token_is_tried_until_github_knows_it_and_serves_later_jobs(github, pull, client):
    github.lag.tokens = 4
    for _ in range(2):
        client.use(pull.repo)
        assert client.pull(pull=1)["sha"] == pull.head_sha
    assert [request.status for request in github.lag.refused] == [401, 403, 404, 401]
    assert len(github.tokens) == 1


def test_only_a_listed_folder_shows_that_a_file_is_absent(github, pull, client):
    pull.push({"d/a.yml": "here"})
    token = client.token()

    def read(path):
        place = {"api_url": token["api_url"], "commit": pull.head_sha, "path": path}
        return client.read_file(token=token["secret"], cap=200, **place)

    github.faults.add("repos/get-content", "404", times=2)
    assert read("d/a.yml") == "here"
    for absent in ("d/b.yml", "e/a.yml"):
        with pytest.raises(Failure, match="not found"):
            read(absent)


def test_a_rate_limit_binds_the_whole_installation_and_no_other(github, pull, client):
    source = pull.repo.source
    sibling, other = (github.add_repository(source, name) for name in ("acme/b", "other/c"))
    github.faults.add("pulls/get", "primary-403", wait=600)
    with pytest.raises(Failure, match="unavailable"):
        client.pull(pull=1)
    client.use(sibling)
    with pytest.raises(Failure, match="rate limit lasts") as failure:
        client.tip(branch="main")
    assert failure.value.wait_ms > 60_000 and not github.calls("git/get-ref")
    client.use(other)
    assert client.tip(branch="main") == pull.base_sha


def test_a_token_is_reused_and_renewed_before_it_expires(github, client):
    client.pull(pull=1)
    client.pull(pull=1)
    assert len(github.tokens) == 1
    github.token_lifetime = 3
    client.tip(branch="main")
    count = len(github.tokens)
    github.tokens[-1].expires += 3600  # so that no 401 can be what prompts the renewal
    wait_for(lambda: client.tip(branch="main") and len(github.tokens) > count, "a new token")


@pytest.mark.parametrize("skew", [-3600, 3600])
def test_a_wrong_clock_is_corrected_once(github, client, skew):
    github.clock_skew = skew
    assert client.slug() == github.slug
    assert 40 * 60_000 < client.token()["renew_in_ms"] <= 51 * 60_000
    assert [request.status for request in github.requests] == [401, 200, 201]


def test_a_pull_request_is_read_with_its_nulls(pull, client):
    pull.change("edited", title="Nul\0 and \U0001f600", labels=["bug"], draft=True)
    got = client.pull(pull=1)
    assert got == {
        "open": True,
        "draft": True,
        "fork": False,
        "title": "Nul\ufffd and \U0001f600",
        "body": "",
        "author": "sam",
        "head": "change",
        "base": "main",
        "sha": pull.head_sha,
        "labels": ["bug"],
        "updated_ms": int(pull.updated) * 1000,
    }
    pull.change("closed", state="closed", fork=True, fork_deleted=True, author=None)
    got = client.pull(pull=1)
    assert (got["open"], got["fork"], got["author"]) == (False, True, "")


def test_branches_merge_bases_and_heads(github, pull, client):
    repo, start = pull.repo, pull.base_sha
    name = 'rel/1.0#a%20b+ü&"x"'
    repo.source.git("switch", "-q", "main")
    tip = repo.source.commit({"b": "b"}, branch=name)
    second = repo.open_pull(head=name)
    assert client.tip(branch=name) == tip
    assert client.merge_base(base=tip, head=pull.head_sha) == start
    github.page_size = 1
    assert client.find_pull(sha=tip) == second.number
    with pytest.raises(Failure, match="not found"):
        client.find_pull(sha=start)
    with pytest.raises(Failure, match="not found: reading the branch rel"):
        client.tip(branch="rel")
    with pytest.raises(Failure, match="not a branch"):
        client.tip(branch="../../../pulls/1")


def test_only_write_and_admin_may_command(pull, client):
    pull.repo.private = False
    logins = ["maya", "ada", "stranger", "ghost", "x/../maya"]
    assert [login for login in logins if client.can_write(login=login)] == ["maya", "ada"]


def test_a_file_is_read_at_a_commit_within_its_cap(pull, client):
    files = {f"d/{n} #?.yml": "x\0é" * n for n in (0, 1, 2, 3, 50)} | {"huge": "x" * 2**21}
    pull.push(files)
    token = client.token()

    def read(path, commit=pull.head_sha, cap=200):
        place = {"api_url": token["api_url"], "commit": commit, "path": path}
        return client.read_file(token=token["secret"], cap=cap, **place)

    assert all(read(path) == text for path, text in files.items() if path != "huge")
    for path, options, kind in [
        ("d/50 #?.yml", {"cap": 199}, "too big"),
        ("huge", {}, "too big"),
        ("d", {}, "not found"),
        ("d/1 #?.yml", {"commit": pull.base_sha}, "not found"),
    ]:
        with pytest.raises(Failure, match=kind):
            read(path, **options)


def test_a_rename_is_followed_even_if_the_old_name_is_taken(github, pull, client):
    client.post(pull, report(), key="first")
    pull.repo.rename("acme/gadgets")
    client.post(pull, report(finding()))
    assert {301, 307} <= {request.status for request in github.requests}
    assert len(pull.reviews) == 1

    github.add_repository(pull.repo.source, "acme/widgets")
    client.open(installation=github.installation.id, id=pull.repo.id, name="acme/widgets")
    assert client.pull(pull=1)["sha"] == pull.head_sha
    assert client.token()["git_url"] == f"{github.url}/acme/gadgets.git"


def test_a_token_does_not_follow_a_redirect_or_a_link_elsewhere(github, pull, client, tmp_path):
    with GitHub(tmp_path / "elsewhere") as elsewhere:
        github.api_url, github.page_size = elsewhere.api_url, 1
        pull.repo.open_pull()
        with pytest.raises(Failure, match="points outside its API"):
            client.find_pull(sha="0" * 40)
        pull.repo.rename("acme/gadgets")
        with pytest.raises(Failure, match="points outside its API"):
            client.pull(pull=1)
        assert not elsewhere.requests


@pytest.mark.parametrize(
    "kind, wait, expected",
    [
        ("primary-403", 1800, 1800),
        ("primary-429", 1800, 1800),
        ("secondary-403", 90, 90),
        ("secondary-429", 90, 90),
        ("secondary-403", None, 60),
        ("secondary-429", None, 60),
    ],
)
def test_a_long_rate_limit_is_handed_to_the_caller(github, client, kind, wait, expected):
    github.clock_skew = 50
    github.faults.add("pulls/get", kind, wait=wait)
    for _ in range(2):
        with pytest.raises(Failure, match="unavailable") as failure:
            client.pull(pull=1)
        assert expected - 20 < failure.value.wait_ms / 1000 <= expected + 1
    assert len(github.calls("pulls/get")) == 1


def test_a_short_rate_limit_is_waited_out_unless_stopping(github, client):
    github.faults.add("pulls/get", "secondary-429", wait=1)
    client.pull(pull=1)
    first, second = github.calls("pulls/get")
    assert second.time - first.time >= 0.99
    github.faults.add("pulls/get", "secondary-429", wait=4)
    with pytest.raises(Failure, match="unavailable.*stopped"):
        client.pull(pull=1, stopping=True)


def test_what_may_work_later_is_told_from_what_will_not(github, pull, client):
    def failure():
        with pytest.raises(Failure) as caught:
            client.pull(pull=1)
        return str(caught.value)

    github.faults.add("pulls/get", "502", times=4)
    assert failure() == "unavailable: reading pull request 1: GitHub answered 502"
    client.pull(pull=1)
    github.tokens[-1].permissions = {}
    assert re.match("refused.*needs pull_requests=read", failure())
    del github.installation.permissions["pull_requests"]
    assert failure().startswith("refused") and "pull_requests: read" in failure()
    github.installation.change("suspend")
    assert failure().startswith("refused") and "suspended" in failure()
    github.installation.change("deleted")
    assert failure().startswith("refused") and "404" in failure()


def test_missed_deliveries_are_listed_and_sent_again(github, pull, client):
    github.page_size, github.clock_skew = 2, -1000
    old = pull.event("opened")
    old.lose()
    github.clock_skew, since = 0, int(time.time() - 500) * 1000
    lost, mended, twice = pull.event("opened"), pull.event("edited"), pull.comment("hello")
    for delivery in (old, lost, mended, twice, twice, mended):
        delivery.lose()
    github.attempts[-1].status = 202
    github.event("check_run", "completed").lose()

    missed = client.missed(since=since)
    assert [(m["guid"], m["event"], m["attempts"]) for m in missed] == [
        (lost.guid, "pull_request", 1),
        (twice.guid, "issue_comment", 2),
    ]
    client.redeliver(id=missed[0]["id"])
    wait_for(lambda: github.attempts[-1].delivery is lost, "the redelivery")


@pytest.mark.parametrize(
    "change, words",
    [
        ({"GITHUB_APP_ID": None}, "GLOVEBOX_GITHUB_APP_ID is not set"),
        ({"GITHUB_APP_ID": "Iv1.abc"}, "GLOVEBOX_GITHUB_APP_ID must be a whole number"),
        ({"GITHUB_PRIVATE_KEY_FILE": None}, "GLOVEBOX_GITHUB_PRIVATE_KEY_FILE"),
        ({"GITHUB_PRIVATE_KEY_FILE": __file__}, "_KEY_FILE: not an RSA private key"),
        ({"GITHUB_URL": "http://github.invalid"}, "GLOVEBOX_GITHUB_URL must use https"),
        ({"GITHUB_URL": None}, "GLOVEBOX_GITHUB_URL must be set"),
    ],
)
def test_a_wrong_setting_is_named(github, change, words):
    with Client(github.settings | change) as client, pytest.raises(Failure, match=words):
        client.start()


def test_a_key_saved_on_windows_works_and_another_key_is_refused(github):
    github.key_file.write_bytes(b"\xef\xbb\xbf" + keys.app_key_pem().replace(b"\n", b"\r\n"))
    with Client(github.settings) as client:
        client.start()
        assert client.slug() == github.slug
    github.key_file.write_bytes(keys.pem(keys.new_rsa_key()))
    with Client(github.settings) as client, pytest.raises(Failure, match="refused.*401"):
        client.start()
        client.slug()


def test_enterprise_server_needs_only_its_url_and_its_authority(tmp_path):
    with GitHub(tmp_path / "github", tls=True, api_prefix="/api/v3") as github:
        source = changed_repo(tmp_path / "source", {"a.c": "1\n"}, {"a.c": "2\n"})
        pull = github.add_repository(source).open_pull(fork=True)
        settings = github.settings | {"GITHUB_API_URL": None}
        with Client(settings | {"CA_FILE": None}) as client:
            client.start()
            with pytest.raises(Failure, match="refused.*certificate"):
                client.slug()
        assert not github.requests
        with Client(settings) as client:
            client.start()
            client.use(pull.repo)
            assert client.post(pull, report(finding(line=1)))["conclusion"] == "failure"
        assert len(pull.inline_comments) == 1
