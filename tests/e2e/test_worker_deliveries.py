"""From deliveries to runs and checks, on paths that need no VM."""

import socket
import sqlite3
import time
from urllib.parse import urlsplit

import pytest
from standins.github import Delivery, webhook_examples
from support.product import wait_for
from support.repos import CONFIG
from support.scenes import MISTAKEN, SKIP_ALL, advance_main, conclusions, host, propose
from support.service import Service
from support.serving import request_head


def test_every_example_payload_is_read_or_ignored(glovebox, github):
    examples = [
        Delivery(github, name, payload)
        for name, payloads in webhook_examples().items()
        for payload in payloads
    ]
    assert len(examples) > 200
    with Service(glovebox, github, GITHUB_ALLOWED_ACCOUNTS="*") as service:
        service.settle(*examples)

    # The stand-in knows none of the examples' installations, so that is all that may go wrong.
    assert service.runs()
    assert [run["error"] for run in service.runs() if "404" not in run["error"]] == []


def test_an_unreadable_body_is_a_failed_run_with_its_cause(service, github):
    pull = propose(host(github, SKIP_ALL))
    not_an_object, nameless = pull.event("opened"), pull.event("opened")
    not_an_object.payload = "text"
    nameless.payload["repository"]["full_name"] = "../.."
    service.settle(not_an_object, nameless, pull.event("opened"))

    first, second, third = service.runs()
    assert (first["state"], first["delivery"]) == ("failed", not_an_object.guid)
    assert "cannot read the pull_request delivery" in first["error"]
    assert "repository.full_name" in second["error"]
    assert third["state"] == "skipped"


def test_no_description_and_an_emoji_split_over_two_reads(service, github):
    title = "Fix the \N{BUG}"
    pull = propose(host(github, SKIP_ALL), title=title, body=None)
    body, headers = pull.event("opened").request()
    cut = body.index("\N{BUG}".encode()) + 2

    url = urlsplit(service.url)
    with socket.create_connection((url.hostname, url.port)) as peer:
        peer.sendall(request_head(headers, len(body)) + body[:cut])
        time.sleep(0.2)
        peer.sendall(body[cut:])
        assert peer.recv(100).startswith(b"HTTP/1.1 202")
    service.settle()

    (run,) = service.runs()
    assert (run["request"]["pull"]["title"], run["request"]["pull"]["body"]) == (title, "")


def test_a_review_gets_one_narrow_token_and_our_own_url(service, github):
    repo = host(github, SKIP_ALL)
    opened = propose(repo).event("opened")
    opened.payload["repository"]["clone_url"] = "https://elsewhere.invalid/x.git"
    service.settle(opened)

    (run,) = service.runs()
    assert run["request"]["source"]["url"] == f"{github.url}/acme/widgets.git"
    assert all(token.repository_ids == [repo.id] for token in github.tokens)
    assert [token.permissions for token in github.tokens if token.revoked] == [{"contents": "read"}]
    assert not [token for token in github.tokens if token.secret in f"{run}{service.log}"]
    assert any(opened.guid in line and run["id"] in line for line in service.log.splitlines())


def test_a_review_logs_at_the_services_level_and_with_its_ids(glovebox, github):
    opened = propose(host(github, SKIP_ALL)).event("opened")
    github.faults.add("repos/get-content", "502")
    with Service(glovebox, github, LOG_LEVEL="debug") as running:
        running.settle(opened)
        (run,) = running.runs()
    assert f"level=debug role=review delivery={opened.guid} run={run['id']} " in running.log


def test_a_failure_shows_on_the_check_and_only_a_redelivery_retries_it(service, github):
    repo = host(github, MISTAKEN)
    pull = propose(repo)
    opened = pull.event("opened")
    service.settle(opened)
    assert conclusions(pull) == ["action_required"]
    assert "chekcs" in pull.check_runs[0]["output"]["summary"]
    assert "chekcs" in service.runs()[0]["error"]

    advance_main(repo, {CONFIG: SKIP_ALL})
    service.settle(pull.event("ready_for_review"))
    assert service.states() == ["failed"]
    service.settle(opened)
    assert service.states() == ["failed", "skipped"]
    assert conclusions(pull) == ["action_required", "skipped"]


def test_late_and_reordered_events_review_only_the_last_head(service, github):
    pull = propose(host(github, SKIP_ALL))
    events = [pull.event("opened")] + [pull.push({"notes.txt": str(n)}) for n in range(4)]
    service.settle(events[3], events[0], events[4])
    service.settle(events[2], events[1])
    assert [run["head"] for run in service.runs()] == [pull.head_sha]


def test_a_push_whose_event_is_lost_is_still_followed(service, github):
    pull = propose(host(github, SKIP_ALL))
    github.faults.before("repos/get-content", lambda: pull.push({"notes.txt": "later"}))
    service.settle(pull.event("opened"))
    assert service.states() == ["superseded", "skipped"]
    assert conclusions(pull) == ["cancelled", "skipped"] and pull.check == pull.check_runs[1]


def test_policy_holds_reviews_back(service, github):
    repo = host(github, "forks: approval\nskip: {labels: [wip], authors: ['deps[bot]']}\n")
    draft = propose(repo, draft=True, fork=True)
    labelled = propose(repo, labels=["wip"], fork=True)
    propose(repo, author="deps[bot]")
    service.settle(*(pull.event("opened") for pull in repo.pulls))
    assert [conclusions(pull) for pull in repo.pulls] == [[], ["skipped"], ["skipped"]]

    service.settle(
        draft.change("ready_for_review", draft=False), labelled.change("unlabeled", labels=[])
    )
    assert conclusions(draft) == ["action_required"]
    assert conclusions(labelled) == ["skipped", "action_required"]
    assert not github.calls("git")


def test_a_skip_does_not_outlast_its_label_because_github_is_behind(service, github):
    pull = propose(
        host(github, "forks: approval\nskip: {labels: [wip]}\n"), labels=["wip"], fork=True
    )
    service.settle(pull.event("opened"))
    github.lag.views, github.clock_skew = 1, 5
    service.settle(pull.change("unlabeled", labels=[]))
    assert conclusions(pull) == ["skipped", "action_required"]


def test_an_event_that_comes_before_its_data_costs_no_attempt(glovebox, github):
    github.lag.events = 5
    github.sunset = "Fri, 10 Mar 2028 00:00:00 GMT"
    pull = propose(host(github, SKIP_ALL))
    with Service(glovebox, github, WORKER_ATTEMPTS=1) as running:
        running.settle(pull.event("opened"))
        (run,) = running.runs()
    assert conclusions(pull) == ["skipped"] and "merge_base" not in run["request"]
    assert "waiting for GitHub to catch up: making the check run" in running.log
    assert running.log.count("ends this version of its API on Fri, 10 Mar 2028") == 1


def test_deliveries_that_were_missed_are_asked_for_at_start_and_on_a_timer(glovebox, github):
    repo = host(github, SKIP_ALL)
    early, late = propose(repo), propose(repo)
    early.event("opened").lose()
    github.event("star", "created").lose()
    github.event("check_run", "completed").lose()
    with Service(glovebox, github, WORKER_CATCH_UP_SECONDS=1) as running:
        wait_for(lambda: conclusions(early) == ["skipped"], "the first missed delivery")
        late.event("opened").lose()
        wait_for(lambda: conclusions(late) == ["skipped"], "the second missed delivery")
        running.settle()
    assert {a.delivery.event for a in github.attempts if a.redelivery} == {"pull_request"}

    # A restart does not read the three days again.
    github.clock_skew = -3600
    old = propose(repo).event("opened")
    old.lose()
    github.clock_skew, listed = 0, len(github.calls("apps/list-webhook-deliveries"))
    with Service(glovebox, github, WORKER_CATCH_UP_SECONDS=1):
        wait_for(lambda: len(github.calls("apps/list-webhook-deliveries")) > listed + 1, "a round")
    assert github.attempts[-1].delivery is old and not github.attempts[-1].redelivery


def test_a_fast_clock_loses_no_delivery_across_a_restart(glovebox, github):
    repo = host(github, SKIP_ALL)
    github.clock_skew = -7200

    def position():
        return running.query("catch_up", ["complete_until_ms"])[0]["complete_until_ms"] / 1000

    with Service(glovebox, github, WORKER_CATCH_UP_SECONDS=1) as running:
        wait_for(position, "a round")
        assert position() < github.now()
        running.stop()
        running.change("UPDATE catch_up SET complete_until_ms = unixepoch() * 1000")
        (pull := propose(repo)).event("opened").lose()
        running.start()
        wait_for(lambda: conclusions(pull) == ["skipped"], "the missed delivery")
        wait_for(lambda: position() < github.now(), "the position to come back")


def test_attempts_are_bounded_but_rate_limits_cost_none(glovebox, github):
    repo = host(github, SKIP_ALL)
    limited, unlucky = propose(repo), propose(repo)
    with Service(glovebox, github, WORKER_ATTEMPTS=1) as running:
        github.faults.add("pulls/get", "secondary-429", wait=7)
        running.settle(limited.event("opened"))
        assert conclusions(limited) == ["skipped"]
        assert "trying again in" in running.log

        github.faults.add("pulls/get", "502", times=100)
        running.settle(unlucky.event("opened"))
        assert conclusions(unlucky) == ["action_required"]
        assert "502" in unlucky.check_runs[0]["output"]["summary"]

        # What was skipped may be due now, so its check must not go on passing.
        running.settle(limited.change("unlabeled", labels=[]))
        assert conclusions(limited) == ["skipped", "action_required"]


def test_the_last_attempt_at_a_review_leaves_its_record(glovebox, github):
    pull = propose(host(github, SKIP_ALL))
    github.faults.add("repos/get-content", "502", times=100)
    with Service(glovebox, github, WORKER_ATTEMPTS=2) as running:
        running.settle(pull.event("opened"))
        (run,) = running.runs()
    assert running.log.count("starting review") == 2 and conclusions(pull) == ["action_required"]
    assert "502" in run["error"] and run["report"]["error"] == run["error"]


def test_a_check_is_concluded_after_an_outage_that_outlasts_the_attempts(glovebox, github):
    repo = host(github, SKIP_ALL)
    pull, hopeless = propose(repo), propose(repo)
    with Service(glovebox, github, WORKER_ATTEMPTS=1) as running:
        github.faults.add("checks/update", "502", times=1000)
        running.send(pull.event("opened"), hopeless.event("opened"))
        wait_for(lambda: running.log.count("waiting out an outage") >= 4, "attempts to run out", 90)
        assert conclusions(pull) == conclusions(hopeless) == [None]

        running.stop()
        with sqlite3.connect(glovebox.data_dir / "work.db") as db:
            db.execute("UPDATE jobs SET created_ms = 0 WHERE lane LIKE ?", [f"%:{hopeless.number}"])
        db.close()
        running.start()
        wait_for(lambda: running.states(hopeless) == ["failed"], "the old job to be given up")
        github.faults.calm()
        running.settle()
    assert (conclusions(pull), conclusions(hopeless)) == (["action_required"], [None])


def test_renames_transfers_and_removals(service, github, glovebox):
    service.stop()
    service.start(GITHUB_ALLOWED_ACCOUNTS="other")
    repo, sibling = host(github, SKIP_ALL), host(github, SKIP_ALL, name="acme/gadgets")
    pull = propose(repo)
    under_old_name = pull.event("opened")
    repo.rename("acme/renamed")
    service.settle(under_old_name, propose(sibling).event("opened"))
    assert service.runs(pull)[0]["request"]["source"]["url"].endswith("/acme/renamed.git")

    repo.rename("other/renamed")
    service.settle(pull.push({"notes.txt": "moved"}))
    assert conclusions(pull) == ["skipped", "skipped"]

    cache = glovebox.data_dir / "base-results"
    for name in (repo.id, sibling.id, "command-line"):
        (cache / str(name)).mkdir(parents=True, exist_ok=True)
        (cache / str(name) / "result").write_text("private")
    service.settle(github.installation.change("deleted"))
    assert [run["repository"] for run in service.runs()] == ["other/renamed"]
    wait_for(lambda: not (cache / str(sibling.id)).exists(), "the cache to go")
    assert (cache / str(repo.id)).exists()

    removal = repo.uninstall()
    service.settle(removal)
    assert service.runs() == [] and service.query("pulls", ["number"]) == []
    wait_for(lambda: [path.name for path in cache.iterdir()] == ["command-line"], "the cache to go")

    repo.installed = True
    service.settle(pull.push({"notes.txt": "back"}))
    service.settle(removal)
    assert service.states() == ["skipped"]


def test_a_removal_that_comes_after_the_repository_is_back_deletes_nothing(service, github):
    back, gone = host(github, SKIP_ALL), host(github, SKIP_ALL, name="acme/gadgets")
    service.settle(propose(back).event("opened"), propose(gone).event("opened"))
    late, deletion = back.uninstall(), gone.uninstall()
    back.installed = True

    # A new repository with the name of one that is gone is not that one.
    gone.name = "acme/deleted"
    host(github, SKIP_ALL, name="acme/gadgets")
    github.faults.add("apps/create-installation-access-token", "502", times=8)
    service.settle(late, deletion)
    assert [run["repository"] for run in service.runs()] == ["acme/widgets"]


def test_a_run_follows_a_transfer_and_leaves_no_check_open_if_it_may_not_go_on(glovebox, github):
    def transfer_while_publishing(owner):
        pull = propose(host(github, SKIP_ALL, name=f"acme/for-{owner}"))
        github.faults.before("checks/update", lambda: pull.repo.rename(f"{owner}/widgets"))
        running.settle(pull.event("opened"))
        return running.states(pull), conclusions(pull)

    with Service(glovebox, github, GITHUB_ALLOWED_ACCOUNTS="acme,friend") as running:
        assert transfer_while_publishing("friend") == (["skipped"], ["skipped"])
        assert transfer_while_publishing("stranger") == (["cancelled"], ["cancelled"])


def test_the_removal_that_a_transfer_brings_leaves_no_check_open(glovebox, github):
    def transfer_while_queued(owner):
        pull = propose(repo := host(github, SKIP_ALL, name=f"acme/for-{owner}"))
        running.send_and_await_checks(pull.event("opened"))
        removal = repo.uninstall()
        repo.installed = True
        repo.rename(f"{owner}/widgets")
        running.send(removal)
        running.settle(repo.installation.change("unsuspend"))  # This ends the wait.
        return conclusions(pull)

    settings = {"WORKER_SETTLE_SECONDS": 3600, "GITHUB_ALLOWED_ACCOUNTS": "friend"}
    with Service(glovebox, github, **settings) as running:
        assert transfer_while_queued("friend") == ["skipped"]
        assert transfer_while_queued("stranger") == ["cancelled"]


def test_a_suspension_holds_a_run_until_it_is_lifted(glovebox, github):
    pull = propose(host(github, SKIP_ALL))
    with Service(glovebox, github, WORKER_SETTLE_SECONDS=3600) as running:
        running.send_and_await_checks(pull.push({"notes.txt": "more"}))
        queued = running.query("jobs", ["ready_ms"])
        late = github.installation.change("suspend")
        github.installation.change("unsuspend")
        running.send(late)
        assert running.query("jobs", ["ready_ms"]) == queued

        running.send(github.installation.change("suspend"))
        assert running.states() == ["queued"] and running.query("jobs", ["ready_ms"]) != queued
        running.settle(github.installation.change("unsuspend"))
    assert conclusions(pull) == ["skipped"]


def test_old_records_are_deleted(service, github, glovebox):
    repo = host(github, SKIP_ALL)
    service.settle(propose(repo).event("opened"), propose(repo).event("opened"))
    service.stop()
    with sqlite3.connect(glovebox.data_dir / "work.db") as db:
        db.execute("UPDATE runs SET finished_ms = finished_ms - pull_number * 2 * 86400000")
    db.close()
    service.start(RETENTION_DAYS=3)
    wait_for(lambda: [run["pull_number"] for run in service.runs()] == [1], "the old run to go")


@pytest.mark.parametrize(
    "name, value", [("WORKER_REVIEWS", "0"), ("GITHUB_ALLOWED_ACCOUNTS", "acme/widgets")]
)
def test_a_wrong_setting_stops_the_start(glovebox, github, name, value):
    done = glovebox.run("serve", "--role", "worker", **github.settings | {name: value})
    assert done.returncode == 2
    assert f"GLOVEBOX_{name}" in done.stderr and done.stderr.count("\n") == 1
