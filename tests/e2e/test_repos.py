"""`glovebox repos`."""

import json

import pytest
from support.product import assert_sanitizers_silent
from support.scenes import MISTAKEN, advance_main, host, propose
from support.service import Service


def repos(glovebox, github, *args, status=0, **settings):
    done = glovebox.run("repos", *args, **github.settings | settings)
    assert_sanitizers_silent(done.stderr)
    assert done.returncode == status, done.stdout + done.stderr
    if "--json" in args:
        return {row.pop("repository"): row for row in json.loads(done.stdout)}
    return done.stdout + done.stderr


def statuses(rows):
    return {name: row["status"] for name, row in rows.items()}


def test_what_needs_no_vm(glovebox, github):
    assert "installed on no repository" in repos(glovebox, github)
    github.page_size = 2
    names = ["acme/typo", "acme/old", "acme/Empty", "acme/gone", "friend/a", "stranger/b"]
    _, old, empty, gone, friend, _ = (host(github, MISTAKEN, name=name) for name in names)
    old.archived, gone.installed = True, False
    empty.git("update-ref", "-d", "refs/heads/main")
    friend.installation.change("suspend")
    served = {"GITHUB_ALLOWED_ACCOUNTS": "friend"}
    assert list(statuses(repos(glovebox, github, "--json", **served)).items()) == [
        ("acme/Empty", "untried"),
        ("acme/old", "archived"),
        ("acme/typo", "untried"),
        ("friend/*", "suspended"),
        ("stranger/*", "unserved"),
    ]

    tried = repos(glovebox, github, "--try", "--json", status=1, **served)
    assert (tried["acme/Empty"]["status"], tried["acme/typo"]["status"]) == ("empty", "error")
    assert "chekcs" in tried["acme/typo"]["why"]
    assert repos(glovebox, github, "--json", **served) == tried
    assert {token.installation.account for token in github.tokens} == {"acme"}

    assert list(repos(glovebox, github, "--try", "--json", "empty", "ACME/o*")) == [
        "acme/Empty",
        "acme/old",
    ]
    assert "no repository like tyop" in repos(glovebox, github, "tyop", status=2)
    assert "GLOVEBOX_GITHUB_APP_ID" in repos(glovebox, github, status=2, GITHUB_APP_ID=None)


@pytest.mark.vm
def test_a_try_posts_nothing_and_a_later_review_takes_its_place(glovebox, github):
    defaults = "checks: {test: test -e sound}"
    host(github, "", {"glovebox.yml": defaults}, name="acme/.github")
    good = host(github, "", {"sound": ""}, name="acme/r-good")
    host(github, r"""setup: printf 'no libfoo\033[2J\n'; exit 1""", name="acme/r-unbuilt")

    shown = repos(glovebox, github, "--try", "r-*", status=1)
    assert "acme/r-good     ready      test passes\n" in shown
    assert "acme/r-unbuilt  no_build   setup fails\n    | no libfoo\n    In a clone" in shown
    assert shown.endswith("\n1 ready, 1 no_build.\n")
    writes = {request.operation for request in github.requests if request.method != "GET"}
    assert writes == {
        "git",
        "apps/create-installation-access-token",
        "apps/revoke-installation-access-token",
    }
    assert all("write" not in token.permissions.values() for token in github.tokens)
    assert all(request.token.revoked for request in github.calls("git") if request.token)

    rows = repos(glovebox, github, "--json")
    assert [row["builds"] for row in rows.values()] == [None, True, False]
    assert rows["acme/r-good"]["commit"] == good.commit_id("main")

    advance_main(good, {"sound": None})
    with Service(glovebox, github) as service:
        service.settle(propose(good, {"sound": ""}).event("opened"))
        (row,) = repos(glovebox, github, "--json", "r-good").values()
        assert (row["status"], row["why"]) == ("red", "test fails")
        assert (row["run"], row["commit"]) == (service.runs()[0]["id"], good.commit_id("main"))
