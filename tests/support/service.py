"""`glovebox serve`, connected to the GitHub stand-in.

with GitHub(tmp_path / "github") as github, Service(glovebox, github) as service:
    pull = github.add_repository(changed_repo(...)).open_pull()
    service.settle(pull.event("opened"))
    pull.check_runs, service.runs(), service.log
"""

import contextlib
import fcntl
import itertools
import json
import os
import re
import signal
import sqlite3
import subprocess
import urllib.request

from support.postgres import program
from support.processes import descendants, is_running, is_vmm
from support.product import PATIENCE, assert_sanitizers_silent, wait_for

RUN_COLUMNS = [
    "id",
    "kind",
    "state",
    "repository",
    "pull_number",
    "head",
    "delivery",
    "error",
    "input_tokens",
    "output_tokens",
    "request",
    "report",
]

_log_numbers = itertools.count()


class Service:
    """`glovebox` is a support.product.Glovebox. Settings are named without their prefix.

    Leaving the `with` block stops the service, and fails unless it ends cleanly.
    """

    def __init__(self, glovebox, github, role="all", **settings):
        self.glovebox, self.github, self.role = glovebox, github, role
        quick = {"LISTEN": "127.0.0.1:0", "WORKER_SETTLE_SECONDS": 0, "WORKER_DRAIN_SECONDS": 0}
        self.settings = github.settings | quick | settings
        self.log_file = glovebox.data_dir.parent / f"serve-{next(_log_numbers)}.log"
        self.log_file.touch()
        self.process = self.url = None

    def __enter__(self):
        return self.start()

    def __exit__(self, failure, *_):
        status = self.stop() if self.process else 0
        if failure or status != 0:
            print(self.log[-20000:])
        assert status == 0
        assert_sanitizers_silent(self.log)

    @property
    def log(self):
        """Of all starts together."""
        return self.log_file.read_text(errors="replace")

    @property
    def database_url(self):
        return (self.glovebox.settings | self.settings).get("DATABASE_URL")

    def start(self, **settings):
        """Returns once it listens. GitHub's deliveries then go to it, unless it is a worker."""
        self.settings |= settings
        old_length = len(self.log)
        with open(self.log_file, "ab") as log:
            self.process = subprocess.Popen(
                [self.glovebox.program, "serve", "--role", self.role],
                env=self.glovebox.env(**self.settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

        def address():
            assert self.process.poll() is None, self.log
            return re.search(r'listening on (https?://[^"\s]+)', self.log[old_length:])

        self.url = wait_for(address, "the service to listen")[1]
        if self.role != "worker":
            self.github.webhook_url = self.url + "/webhook"
        return self

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status, once all that the service started has ended too."""
        process, self.process = self.process, None
        family = descendants(process.pid)
        process.send_signal(how)
        status = process.wait(PATIENCE)
        wait_for(lambda: not any(map(is_running, family)), "the service's processes to end", 60)
        return status

    def kill(self):
        self.stop(signal.SIGKILL)

    def vms(self):
        """The process ids of the VMMs that it runs now."""
        return [pid for pid in descendants(self.process.pid) if is_vmm(pid)]

    def metrics(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(self.url + "/metrics") as answer:
            return answer.read().decode()

    def query(self, table, columns, database="work", rest=""):
        """Rows of the service's own database, as dictionaries."""
        select = f"SELECT {', '.join(columns)} FROM {table} {rest}"
        if url := self.database_url:
            command = [program("psql"), "-XqAtc", f"SELECT json_agg(r) FROM ({select}) r", url]
            return json.loads(subprocess.check_output(command).strip() or "[]")
        path = self.glovebox.data_dir / f"{database}.db"
        with contextlib.closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
            return [dict(zip(columns, row, strict=True)) for row in db.execute(select)]

    def runs(self, pull=None):
        """Oldest first, each with its `request` and `report` parsed."""
        only = (
            f"WHERE repository_id = {pull.repo.id} AND pull_number = {pull.number}" if pull else ""
        )
        runs = self.query("runs", RUN_COLUMNS, rest=f"{only} ORDER BY serial")
        for run, field in itertools.product(runs, ["request", "report"]):
            run[field] = json.loads(run[field] or "null")
        return runs

    def states(self, pull=None):
        return [run["state"] for run in self.runs(pull)]

    def backlog(self):
        """How many deliveries the workers have yet to take in."""
        if self.database_url:
            return len(self.query("inbox", ["seq"]))
        cursor = max((row["seq"] for row in self.query("inbox_cursor", ["seq"])), default=0)
        return len(self.query("inbox", ["seq"], "inbox", f"WHERE seq > {cursor}"))

    def send(self, *deliveries):
        """Returns once the workers have acted on them, which may have queued runs."""
        for delivery in deliveries:
            assert delivery.send() in (200, 202), self.log[-4000:]
        self._wait_for_jobs("WHERE run_id IS NULL")

    def settle(self, *deliveries):
        """Returns once there is nothing left to do."""
        self.send(*deliveries)
        self._wait_for_jobs("")

    def send_and_await_checks(self, *deliveries):
        """Returns once their runs show as queued, and wait for a review process."""
        self.send(*deliveries)
        self._wait_for_jobs("WHERE queue = 0")

    @contextlib.contextmanager
    def holding_the_slots(self):
        """As earlier work that waits for VMs does. No review gets as far as its fetch."""
        slots = self.glovebox.data_dir / "slots"
        slots.mkdir(exist_ok=True)
        queue = os.open(slots, os.O_RDONLY)
        try:
            fcntl.flock(queue, fcntl.LOCK_EX)
            yield
        finally:
            os.close(queue)

    def await_a_review_that_waits(self):
        """It has read its config by the time that it states a claim."""
        wait_for(lambda: list((self.glovebox.data_dir / "slots").iterdir()), "a review")

    def change(self, statement, *values):
        """Writes to the service's SQLite database behind its back."""
        path = self.glovebox.data_dir / "work.db"
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as db, db:
            db.execute(statement, values)

    def make_due(self, run_id):
        self.change("UPDATE jobs SET ready_ms = 0 WHERE run_id = ?", run_id)

    def wait_for_run(self, run_id):
        self._wait_for_jobs(f"WHERE run_id = '{run_id}'")

    def _wait_for_jobs(self, which):
        def is_idle():
            assert self.process.poll() is None, self.log[-4000:]
            return not self.backlog() and not self.query("jobs", ["id"], rest=which)

        wait_for(is_idle, "the queue to empty")
