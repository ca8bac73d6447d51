"""Whole reviews through the service, in real VMs. Each is costly, so each shows many things."""

import os
import signal
from pathlib import Path

import pytest
from support.product import wait_for
from support.scenes import conclusions, host, propose
from support.service import descendants
from support.serving import is_running

pytestmark = pytest.mark.vm


def running_review(service):
    """Waits for a review with a VM. Returns its processes, the worker's child first."""
    wait_for(service.vms, "a VM")
    for pid in descendants(service.process.pid):
        if b"review-process" in Path(f"/proc/{pid}/cmdline").read_bytes():
            return [pid, *descendants(pid)]


def assert_ended(processes):
    wait_for(lambda: not any(map(is_running, processes)), "the review and its VMs to end", 60)


def test_f22_a_running_review_is_ended_by_a_push_a_crash_a_signal_and_a_command(service, github):
    pull = propose(host(github, "checks: {test: sleep 3000}\n"))
    scratch = service.glovebox.data_dir / "scratch"

    service.send(pull.event("opened"))
    review = running_review(service)
    service.send(pull.push({"notes.txt": "more"}))
    assert_ended(review)

    review = running_review(service)
    wait_for(lambda: conclusions(pull) == ["cancelled", None], "the second check")
    os.kill(review[0], signal.SIGKILL)
    assert_ended(review)
    wait_for(lambda: "ended by SIGKILL" in service.log, "the crash to be noticed")

    running_review(service)
    assert service.stop() == 0
    assert service.query("jobs", ["lease"]) == [{"lease": None}]
    service.start()

    running_review(service)
    service.kill()
    assert list(scratch.iterdir()) == []
    github.token_lifetime = 10
    service.start()

    # A review that outlasts its token is given a new one.
    running_review(service)
    issued = len(github.tokens)
    wait_for(lambda: {"contents": "read"} in [t.permissions for t in github.tokens[issued:]], "one")

    service.settle(pull.comment("/glovebox cancel"))
    assert service.vms() == [] and list(scratch.iterdir()) == []
    assert service.states() == ["superseded", "cancelled"]
    assert conclusions(pull) == ["cancelled", "cancelled"]
    assert pull.reviews == [] and pull.bot_comments == []


def test_a_maintainer_runs_a_command_and_a_merge_queue_gets_its_check(service, github):
    repo = host(github, "forks: approval\nchecks: {test: test -e notes.txt}\n")
    pull = propose(repo, {"notes.txt": "seen-in-the-vm\n"}, fork=True)
    command = pull.comment("/glovebox run cat notes.txt; exit 3")
    queued = repo.merge_group(pull.head_sha)
    service.settle(command, queued)
    service.settle(command, queued)

    (reply,) = pull.bot_comments
    assert "seen-in-the-vm" in reply["body"]
    assert conclusions(pull) == ["success"] and pull.reviews == []
    assert sorted(run["kind"] for run in service.runs()) == ["merge", "run"]
