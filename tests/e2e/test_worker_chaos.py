"""Exactly once, whatever happens to the deliveries, to GitHub and to the service.

The seed fixes what people do and when the service is killed. Timing is the machine's.
"""

import contextlib
import os
import random
import signal
import threading
import time

import pytest
from support.processes import descendants
from support.product import Glovebox, wait_for
from support.scenes import SKIP_ALL, conclusions, host, propose
from support.service import Service

SEED = int(os.environ.get("CHAOS_SEED", 1))

# Every head breaks the check, so each review that is published leaves a review to count.
CHECKED = "checks: {test: 'test ! -e broken'}\n"


def break_something(repo, count):
    return [propose(repo, {"broken": f"start {n}"}) for n in range(count)]


def assert_reviewed_once(pulls):
    for pull in pulls:
        commits = [review["commit_id"] for review in pull.reviews]
        assert commits.count(pull.head_sha) == 1, (pull.number, commits, pull.heads)
        assert len(commits) == len(set(commits))
        assert pull.summary and len(pull.bot_comments) == 1
        assert None not in conclusions(pull)
        on_head = [check for check in pull.check_runs if check["head_sha"] == pull.head_sha]
        assert [check["conclusion"] for check in on_head] == ["failure"]


def assert_no_vm_is_left(service):
    assert service.vms() == []
    assert [path for path in (service.glovebox.data_dir / "scratch").rglob("*")] == []


def send_in_disorder(service, pulls, count, chance, deaths=0.08, pushes=1.0, pace=5):
    """Some deliveries are doubled, all are shuffled, and some meet a dead service."""
    waiting, sent = [pull.event("opened") for pull in pulls], []
    for number in range(count):
        while len(waiting) < min(6, count - number):
            if sent and chance.random() < 0.4:
                waiting.append(chance.choice(sent))
            elif pushes < 1 and chance.random() > pushes:
                waiting.append(chance.choice(pulls).event("labeled"))
            else:
                waiting.append(chance.choice(pulls).push({"broken": f"{number} {len(waiting)}"}))
        delivery = waiting.pop(chance.randrange(len(waiting)))
        dies = chance.random() < deaths
        if dies:
            service.kill()
        assert delivery.send() in ((0,) if dies else (200, 202))
        if dies:
            service.start()
        sent.append(delivery)
        time.sleep(chance.expovariate(pace))
    assert not waiting
    return sent


def kill_around_writes(service, pulls, chance):
    """Dies as GitHub takes each kind of write, which is when a write could be doubled."""
    faults, has_died = service.github.faults, threading.Event()
    operations = ["checks/create", "pulls/create-review", "issues/create-comment", "checks/update"]
    turn = threading.Lock()

    def die():
        with turn:
            if service.process:
                service.kill()
                has_died.set()

    def is_over():
        with turn:
            if has_died.is_set():
                has_died.clear()
                service.start()
        return all(
            any(c["head_sha"] == p.head_sha and c.get("conclusion") for c in p.check_runs)
            for p in pulls
        )

    for operation in operations:
        for _ in range(chance.randint(1, 2)):
            faults.before(operation, die)
    wait_for(is_over, "every last head to be reviewed", 1800)
    for operation in operations:
        while faults.hook_for(operation):
            pass
    is_over()


@pytest.mark.vm
@pytest.mark.parametrize(
    "pull_count, deliveries",
    [pytest.param(2, 30, id="short"), pytest.param(10, 200, id="long", marks=pytest.mark.slow)],
)
def test_chaos(glovebox, github, pull_count, deliveries):
    chance = random.Random(SEED)
    pulls = break_something(host(github, CHECKED), pull_count)
    github.faults.chaos(SEED, rate=0.15)
    with Service(glovebox, github, WORKER_CATCH_UP_SECONDS=2, WORKER_ATTEMPTS=100) as service:
        send_in_disorder(service, pulls, deliveries, chance)
        kill_around_writes(service, pulls, chance)
        service.settle()
        assert_reviewed_once(pulls)
        assert_no_vm_is_left(service)
        assert "failed" not in service.states()
    assert len({kind for _, kind in github.faults.injected}) >= 6


@pytest.mark.vm
@pytest.mark.slow
def test_two_thousand_deliveries_are_neither_lost_nor_doubled(glovebox, github):
    """Few of them are pushes, since each of those costs a review."""
    pulls = break_something(host(github, CHECKED), 10)
    github.lag.fetches = 1
    github.faults.chaos(SEED, rate=0.05)
    with Service(glovebox, github, WORKER_CATCH_UP_SECONDS=2, WORKER_ATTEMPTS=100) as service:
        sent = send_in_disorder(service, pulls, 2000, random.Random(SEED), 0.005, 0.05, 100)

        def is_all_stored():
            stored = service.query("inbox_ids", ["delivery"], "inbox")
            return {row["delivery"] for row in stored} == {delivery.guid for delivery in sent}

        wait_for(is_all_stored, "the deliveries that met a dead service")
        service.settle()
        assert_reviewed_once(pulls)
        assert_no_vm_is_left(service)
        assert "failed" not in service.states()
    for pull in pulls:
        heads = [check["head_sha"] for check in pull.check_runs]
        assert len(heads) == len(set(heads))


@contextlib.contextmanager
def fleet(tmp_path, github, url, size, **settings):
    """One web role and `size` workers, each with a data folder of its own, as on its own host."""
    with contextlib.ExitStack() as stack:
        services = []
        for number, role in enumerate(["web"] + ["worker"] * size):
            program = Glovebox(tmp_path / f"host-{number}")
            service = Service(program, github, role, DATABASE_URL=url, **settings)
            services.append(stack.enter_context(service))
        yield services


def test_a_worker_that_lost_its_lease_cannot_publish(tmp_path, github, postgres):
    pull = propose(host(github, SKIP_ALL))
    url, frozen = postgres.new_database(), []
    with fleet(tmp_path, github, url, 1, WORKER_LEASE_SECONDS=5) as (web, old):

        def freeze():
            family = descendants(old.process.pid)
            for pid in family:
                os.kill(pid, signal.SIGSTOP)
            frozen.extend(family)

        # It is about to learn that there is no check yet.
        github.faults.before("checks/list-for-ref", freeze)
        assert pull.event("opened").send() == 202
        wait_for(lambda: frozen, "the first worker to look for its check")
        try:
            # Its answer is worked out before the second worker has made a check.
            with Service(Glovebox(tmp_path / "new"), github, "worker", DATABASE_URL=url):
                web.settle()
        finally:
            for pid in frozen:
                os.kill(pid, signal.SIGCONT)
        wait_for(lambda: "no longer holds the job" in old.log, "the first worker to find out")

    assert conclusions(pull) == ["skipped"]
    assert len(github.calls("checks/update")) == len(github.calls("checks/create")) == 1


@pytest.mark.vm
@pytest.mark.slow
def test_three_workers_one_killed_and_the_database_restarted(tmp_path, github, postgres):
    pulls = break_something(host(github, CHECKED), 6)
    url = postgres.new_database()
    with fleet(tmp_path, github, url, 3, WORKER_REVIEWS=1, WORKER_LEASE_SECONDS=20) as services:
        web, *workers = services
        web.send(*(pull.event("opened") for pull in pulls))
        for worker in workers:
            wait_for(worker.vms, "each worker to start a review")
        workers[0].kill()
        postgres.restart()
        web.settle()
        assert_reviewed_once(pulls)
        assert web.states() == ["completed"] * len(pulls)
