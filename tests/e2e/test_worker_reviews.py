"""Whole reviews through the service, in real VMs. Each is costly, so each shows many things."""

import os
import signal
from pathlib import Path

import pytest
from standins.model import Model, finding
from support.processes import descendants, is_running
from support.product import wait_for
from support.scenes import advance_main, conclusions, host, propose
from support.service import Service

pytestmark = pytest.mark.vm

ONE_AGENT = "checks: {test: 'true'}\nagents: [correctness]\n"
DAILY_TOKENS = 1_000_000


def running_review(service):
    """Waits for a review with a VM. Returns its processes, the worker's child first."""
    wait_for(service.vms, "a VM")
    for pid in descendants(service.process.pid):
        if b"review-process" in Path(f"/proc/{pid}/cmdline").read_bytes():
            return [pid, *descendants(pid)]


def assert_ended(processes):
    wait_for(lambda: not any(map(is_running, processes)), "the review and its VMs to end", 60)


def test_a_running_review_is_ended_by_a_push_a_crash_a_signal_and_a_command(service, github):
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
    issued = len(github.tokens)
    service.start()

    # Its token ends with the fetch, long before the review does.
    running_review(service)
    reading = {"contents": "read"}
    wait_for(
        lambda: any(t.permissions == reading and t.revoked for t in github.tokens[issued:]),
        "its token to be revoked",
    )
    assert conclusions(pull) == ["cancelled", None]

    service.settle(pull.comment("/glovebox cancel"))
    assert service.vms() == [] and list(scratch.iterdir()) == []
    assert service.states() == ["superseded", "cancelled"]
    assert conclusions(pull) == ["cancelled", "cancelled"]
    assert pull.reviews == [] and pull.bot_comments == []


def test_a_review_that_waits_long_fetches_with_a_new_token(service, github, monkeypatch):
    pull = propose(host(github, "checks: []\n"))

    def read_tokens():
        return [token for token in github.tokens if token.permissions == {"contents": "read"}]

    # Each is said to last seconds, but only this test ends one.
    monkeypatch.setattr(github, "token_lifetime", 4)
    monkeypatch.setattr(github, "token_grace", 3600)
    with service.holding_the_slots():
        service.send(pull.event("opened"))
        service.await_a_review_that_waits()
        old = read_tokens()

        # The worker has handed a token on by the time that it asks for the next.
        wait_for(lambda: len(read_tokens()) >= len(old) + 2, "new tokens")
        for token in old:
            token.expires = 0
    service.settle()
    (run,) = service.runs()
    assert run["report"]["status"] == "completed", run
    assert service.log.count("starting review") == 1, "it took a second attempt"


def test_a_maintainer_runs_a_command_and_a_merge_queue_gets_its_check(service, github):
    repo = host(github, "forks: approval\nchecks: {test: test -e notes.txt}\n")
    pull = propose(repo, {"notes.txt": "seen-in-the-vm\n"}, fork=True)
    service.settle(github.installation.change("created"))
    command = pull.comment("/glovebox run cat notes.txt; exit 3")
    queued = repo.merge_group(pull.head_sha)
    service.settle(command, queued)
    service.settle(command, queued)

    (reply,) = pull.bot_comments
    assert "seen-in-the-vm" in reply["body"]
    assert conclusions(pull) == ["success"] and pull.reviews == []
    assert sorted(run["kind"] for run in service.runs()) == ["merge", "run"]


def test_a_change_too_large_for_githubs_diff_is_reviewed(glovebox, github):
    files = {f"part{n}.py": f"value = {n}\n" * 20 for n in range(301)}
    pull = propose(host(github, "checks: {}\nagents: [correctness]\n"), files, fork=True)
    github.faults.add("repos/compare-commits", "500", times=100)
    github.lag.fetches = 1
    with Model() as model:
        model.script("correctness")
        with Service(glovebox, github, **model.settings, BUDGET_REVIEW_PARTS=1) as service:
            service.settle(pull.event("opened"))
            (run,) = service.runs()
            (spent,) = service.query("author_spend", ["author", "tokens"])
    assert spent == {"author": "sam", "tokens": run["input_tokens"] + run["output_tokens"]}
    assert run["report"]["base"] == pull.base_sha
    assert "does not have one of the commits" in service.log
    unread = 301 - model.requests[0].data("diff").count("   20 +value")
    assert len(run["report"]["files"]) == 301 and conclusions(pull) == ["neutral"]
    assert 0 < unread < 301 and f"{unread} files" in pull.summary


def chatter(pull, count):
    for number in range(count):
        pull.comments.append(pull.new_comment(f"Remark {number}", "sam", "issuecomment-"))


def first_review_is_paid_for_once(service, model, pull):
    """Through a repeated delivery, an expired token and a failure to publish."""
    github = service.github
    reproducer = 'test "$(sh sum.sh 2 1)" = 3'
    model.script("correctness", finding("sum.sh", 1, "Subtracts", reproducer=reproducer))
    chatter(pull, 119)
    opened = pull.event("opened")
    github.installation.permissions["pull_requests"] = "read"
    service.settle(opened, opened)
    assert service.states() == ["failed"] and pull.reviews == []
    assert "Subtracts" in pull.check_runs[0]["output"]["summary"]

    asked = len(model.requests)
    github.installation.permissions["pull_requests"] = "write"
    github.faults.before("pulls/create-review", github.expire_tokens)
    service.settle(opened)
    service.settle(opened)
    assert service.states() == ["completed"] and conclusions(pull) == ["failure"]
    *refused, taken = (request.status for request in github.calls("pulls/create-review"))
    assert (set(refused), taken) == ({401}, 200)
    assert len(pull.reviews) == len(pull.inline_comments) == 1
    assert len(model.requests) == asked


def merging_main_in_asks_no_model_and_hides_no_finding(service, model, pull):
    asked, summary = len(model.requests), pull.summary
    chatter(pull, 15)
    advance_main(pull.repo, {"b.py": "print()\n"})
    pull.repo.source.git("switch", "-q", pull.head)
    pull.repo.source.git("merge", "-q", "--no-edit", "main")
    service.settle(pull.sync())

    report = service.runs()[-1]["report"]
    assert report["base"] == pull.repo.commit_id("main")
    assert [file["path"] for file in report["files"]] == ["sum.sh"]
    assert len(model.requests) == asked
    assert conclusions(pull)[-1] == "failure" and len(pull.inline_comments) == 1
    assert len(pull.comments) == 135 and pull.comments[119]["body"] == pull.summary != summary


def an_amended_commit_is_reviewed_and_its_fix_is_told(service, model, pull):
    model.script("correctness")
    source = pull.repo.source
    source.git("reset", "-q", "--hard", pull.heads[0])
    (source.path / "sum.sh").write_text("echo $(($2 + $1))\n")
    source.git("commit", "-q", "--all", "--amend", "--no-edit")
    service.settle(pull.sync())

    assert "$(($2 + $1))" in model.requests[-1].prompt
    assert conclusions(pull)[-1] == "success" and len(pull.reviews) == 1
    first, reply = pull.inline_comments
    assert reply["in_reply_to_id"] == first["id"] and pull.head_sha[:7] in reply["body"]


def forks_have_a_budget_of_their_own(service, model, pull):
    *earlier, last = service.runs()
    spent = sum(run["input_tokens"] + run["output_tokens"] for run in earlier)
    assert spent > 0 and last["request"]["token_budget"] == DAILY_TOKENS - spent

    asked = len(model.requests)
    fork = propose(pull.repo, {"sum.sh": "expr $1 + $2\n"}, fork=True)
    service.settle(fork.event("opened"))
    assert service.states(fork) == ["partial"] and conclusions(fork) == ["neutral"]
    assert service.runs(fork)[0]["report"]["checks"][0]["verdict"] == "passed"
    assert len(model.requests) == asked


def test_the_life_of_a_pull_request(glovebox, github):
    repo = host(github, ONE_AGENT, {"sum.sh": "echo $(($1 + $2))\n"})
    pull = propose(repo, {"sum.sh": "echo $(($1 - $2))\n"})
    budgets = {"BUDGET_DAILY_TOKENS": DAILY_TOKENS, "BUDGET_DAILY_FORK_TOKENS": 0}
    with Model() as model, Service(glovebox, github, **model.settings, **budgets) as service:
        first_review_is_paid_for_once(service, model, pull)
        merging_main_in_asks_no_model_and_hides_no_finding(service, model, pull)
        an_amended_commit_is_reviewed_and_its_fix_is_told(service, model, pull)
        forks_have_a_budget_of_their_own(service, model, pull)

        model.script("answer", "It adds the other way round.")
        service.settle(pull.reply(pull.inline_comments[0], "/glovebox ask what changed?"))
        assert "the other way round" in pull.inline_comments[-1]["body"]
