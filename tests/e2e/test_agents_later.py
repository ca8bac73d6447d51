"""What a review could not do is not taken for done, and a later review does it."""

import os
import signal
import threading
import time
from contextlib import contextmanager

import pytest
from standins.model import Failure, Model, finding, finish
from support.channel import request_review
from support.processes import vmms
from support.product import wait_for
from support.repos import CONFIG, changed_repo
from support.scenes import conclusions, host, propose
from support.service import Service

pytestmark = pytest.mark.vm

ONE_AGENT = "checks: {test: 'true'}\nagents: [correctness]\n"
ADDS, SUBTRACTS = "echo $(($1 + $2))\n", "echo $(($1 - $2))\n# Untidy.\n"
REPRODUCER = 'test "$(sh sum.sh 2 1)" = 3'


def last_report(service):
    return [run["report"] for run in service.runs() if run["report"]][-1]


def covered(report):
    return [file["path"] for file in report["files"] if file.get("covered")]


def grades(report):
    return [(f["proof"], f.get("pending_proof"), f["confirmed"]) for f in report["findings"]]


def purposes(report):
    return [vm["purpose"] for vm in report["vms"]]


def test_an_agent_that_does_not_finish_has_not_reviewed(glovebox, github):
    pull = propose(host(github, ONE_AGENT), {"sum.sh": ADDS})
    warning = "Do not merge this, @ada."
    with Model() as model, Service(glovebox, github, **model.settings) as service:
        model.script("correctness", *[warning] * 9)
        service.settle(pull.event("opened"))
        report = last_report(service)
        assert report["status"] == "partial" and conclusions(pull) == ["neutral"]
        assert len(model.requests) == 3 and covered(report) == []
        assert report["agents"][0]["words"] == warning
        assert f"```text\n{warning}\n```" in pull.summary

        model.script("correctness", "Hm.", finish("It adds."))
        service.settle(pull.comment("/glovebox review"))
        report = last_report(service)
        assert report["status"] == "completed" and covered(report) == ["sum.sh"]
        assert report["agents"][0]["summary"] == "It adds." and "Hm." not in pull.summary


@pytest.mark.slow
def test_only_files_that_agents_read_count_as_covered(glovebox, github):
    config = "checks: {test: 'true'}\nagents: [correctness, bloat]\n"
    pull = propose(host(github, config), {"sum.sh": ADDS, "notes.md": "Words.\n"})
    with Service(glovebox, github) as service:
        service.settle(pull.event("opened"))
        assert service.states() == ["completed"] and covered(last_report(service)) == []

    with Model() as model, Service(glovebox, github, **model.settings) as service:
        model.script("bloat", Failure(400, "invalid_request_error"))
        service.settle(pull.comment("/glovebox review"))
        assert covered(last_report(service)) == ["notes.md"]

        model.script("bloat")
        service.settle(pull.comment("/glovebox review correctness"))
        assert "notes.md" in model.requests[-1].data("diff")
        assert covered(last_report(service)) == ["notes.md"]

        service.settle(pull.comment("/glovebox review"))
        shown = model.asked("bloat")[-1].data("diff")
        assert "sum.sh" in shown and "notes.md" not in shown
        assert covered(last_report(service)) == ["notes.md", "sum.sh"]


@pytest.mark.slow
def test_an_unjudged_finding_is_judged_next_time_and_then_posted_once(glovebox, github):
    pull = propose(host(github, ONE_AGENT, {"sum.sh": ADDS}), {"sum.sh": SUBTRACTS})
    with Model() as model, Service(glovebox, github, **model.settings, LLM_RETRIES=0) as service:
        claims = [finding("sum.sh", 1, "Subtracts", reproducer=REPRODUCER)]
        model.script("correctness", [*claims, finding("sum.sh", 2, "Untidy")])
        model.script("sceptic", Failure(503))
        service.send(pull.event("opened"))
        wait_for(lambda: service.states() == ["partial", "queued"], "a later review to be queued")
        unjudged = [("unproven", "regression", False), ("unproven", None, False)]
        assert grades(last_report(service)) == unjudged and conclusions(pull) == ["action_required"]
        unfolded = pull.summary.partition("1 minor or unproven finding")[0]
        assert pull.inline_comments == [] and "**Pending, high:** Subtracts" in unfolded
        assert "Untidy" not in unfolded

        reviewed = len(model.asked("correctness"))
        model.script("sceptic")
        model.judge("Untidy", "rejected")
        service.settle(pull.push({}))
        report = last_report(service)
        assert grades(report) == [("regression", None, True)] and conclusions(pull)[-1] == "failure"
        assert [(d["title"], d["reason"]) for d in report["dropped"]] == [("Untidy", "rejected")]
        assert "$1 - $2" in model.asked("sceptic")[-1].data("diff")
        assert len(model.asked("correctness")) == reviewed
        (comment,) = pull.inline_comments
        assert "**Regression, high:** Subtracts" in comment["body"]

        asked = len(model.requests)
        service.settle(pull.push({}))
        assert grades(last_report(service)) == [("regression", None, True)]
        assert len(model.requests) == asked and len(pull.reviews) == len(pull.inline_comments) == 1

        service.settle(pull.reply(comment, "/glovebox ask why?"))
        told = model.asked("answer")[0].data("findings")
        assert "sum.sh:1: Subtracts" in told and REPRODUCER in told and "Untidy" not in told


@contextmanager
def losing_vms(count):
    """Gives a function that has this test's next `count` VMs killed, as a host in trouble does."""

    def kill(seen):
        for _ in range(count):
            victim = min(wait_for(lambda: set(vmms(os.getpid())) - seen, "a new VM"))
            seen.add(victim)
            time.sleep(1)
            os.kill(victim, signal.SIGKILL)

    threads = []

    def start():
        threads.append(threading.Thread(target=kill, args=(set(vmms(os.getpid())),)))
        threads[-1].start()

    yield start
    for thread in threads:
        thread.join()


@pytest.mark.slow
def test_a_run_that_the_host_loses_counts_for_nobody(glovebox, tmp_path):
    config = "checks: {}\nagents: [correctness]\n"
    repo = changed_repo(tmp_path / "repo", {"sum.sh": ADDS, CONFIG: config}, {"sum.sh": SUBTRACTS})
    claim = finding("sum.sh", 1, "Subtracts", reproducer=f"sleep 3; {REPRODUCER}")

    def review_again(before, lose):
        def on_message(message):
            if "earlier finding's reproducer" in message.get("text", ""):
                start()

        with losing_vms(lose) as start:
            earlier = {"findings": before["findings"]}
            return request_review(glovebox, repo, model.settings, on_message, earlier=earlier)

    with Model() as model:
        with losing_vms(3) as start:
            model.script("correctness", lambda _: start() or claim)
            first = request_review(glovebox, repo, model.settings)
        assert grades(first) == [("unproven", None, False)] and model.asked("sceptic") == []
        assert first["status"] == "partial" and first["transient"]

        model.script("correctness")
        second = review_again(first, lose=1)
        assert grades(second) == [("regression", None, True)] and second["status"] == "completed"
        assert purposes(second).count("reproducer:head") == 5
        assert purposes(second).count("reproducer:base") == 4

        repo.commit({"sum.sh": "expr $1 - $2\n"})
        third = review_again(second, lose=3)
        assert grades(third) == [("unproven", "regression", True)]
        assert third["status"] == "partial" and third["transient"]
