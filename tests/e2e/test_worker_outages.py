"""What the service does when evidence is missing, in real VMs."""

import time

import pytest
from support.gateway import Page, Upstream
from support.product import wait_for
from support.scenes import conclusions, host, propose
from support.service import Service

pytestmark = pytest.mark.vm


def due_in_seconds(service):
    (job,) = wait_for(lambda: service.query("jobs", ["ready_ms"], rest="WHERE lease IS NULL"), "it")
    return job["ready_ms"] / 1000 - time.time()


def make_due(service):
    service.change("UPDATE jobs SET ready_ms = 0")


def test_an_outage_is_waited_out_then_named_and_then_reviewed_again(glovebox, github):
    with Upstream() as registry:
        config = f"setup: curl -fsS {registry.url}/package\nchecks: {{test: 'true'}}\n"
        pull = propose(host(github, config))
        registry.pages["/package"] = Page(status=503, headers={"Retry-After": 600})
        with Service(glovebox, github, GATEWAY_ALLOW=f"{registry.url}/") as service:
            service.send(pull.event("opened"))
            wait_for(lambda: "trying again in" in service.log, "the first attempt")
            assert conclusions(pull) == [None] and pull.bot_comments == []
            assert due_in_seconds(service) > 300

            registry.pages["/package"] = Page(status=503, headers={"Retry-After": 7200})
            make_due(service)
            wait_for(lambda: service.states() == ["partial", "queued"], "a later run to be queued")
            assert conclusions(pull) == ["action_required"] and due_in_seconds(service) > 3600
            (comment,) = pull.bot_comments
            assert "### Could not install dependencies\n" in comment["body"]
            assert comment["body"].count("answered 503") == 1

            registry.pages["/package"] = b"here"
            make_due(service)
            wait_for(lambda: service.states() == ["partial", "completed"], "the later run")
            assert conclusions(pull) == ["action_required", "success"]


def test_a_merge_queue_passes_only_on_evidence(service, github):
    repo = host(github, "checks: {test: make tset}\n")
    pull = propose(repo)
    service.settle(pull.event("opened"))
    assert conclusions(pull) == ["neutral"]
    assert "until a maintainer mends it" in pull.bot_comments[0]["body"]

    service.settle(repo.merge_group(pull.head_sha))
    assert conclusions(pull) == ["neutral", "action_required"]
