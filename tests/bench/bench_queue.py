"""What the queue costs: a claim from a long queue, and a whole review against one bare VM.

PYTHONPATH=tests python3 tests/bench/bench_queue.py [--long N] [--seconds N]
"""

import argparse
import contextlib
import tempfile
import time
from pathlib import Path

from standins.github import GitHub
from standins.model import Model, call
from support.postgres import Postgres
from support.product import DRIVERS, GLOVEBOX, Glovebox
from support.scenes import conclusions, host, propose
from support.service import Service

SHORT = 1000


def claim_us(folder, count, url):
    done = Glovebox(folder, DRIVERS / "queue_bench").run(count, DATABASE_URL=url)
    assert done.returncode == 0, done.stderr
    return int(done.stdout)


def bench_claims(folder, long):
    print(f"| Median claim, sanitizers on | {SHORT:,} queued | {long:,} queued | Ratio |")
    print("| --- | --- | --- | --- |")
    with contextlib.closing(Postgres()) as server:
        for name, new_url in [("SQLite", lambda: None), ("PostgreSQL", server.new_database)]:
            few, many = (claim_us(folder / f"{name}-{n}", n, new_url()) for n in (SHORT, long))
            print(f"| {name} | {few} µs | {many} µs | {many / few:.2f} |")


def timed(action):
    start = time.monotonic()
    action()
    return time.monotonic() - start


def bench_review(folder, seconds):
    """The work sleeps, so that it takes as long in either VM, however fast the machine."""
    work = f"sleep {seconds / 2}"
    glovebox = Glovebox(folder / "data", GLOVEBOX)

    def in_one_vm(script):
        done = glovebox.run("exec", "--", "sh", "-c", script)
        assert done.returncode == 0, done.stderr

    in_one_vm("true")  # boots the template, which both then restore
    bare = timed(lambda: in_one_vm(f"{work} && {work}"))

    with GitHub(folder / "github") as github, Model() as model:
        model.script("*", call("run", command="true"))  # so that each agent uses its VM
        repo = host(github, f"setup: {work}\nchecks: {{test: {work}}}\n")
        pull = propose(repo, {"sum.sh": "echo $(($1 + $2))\n"})
        with Service(glovebox, github, REVIEW_AGENTS_WAIT=None, **model.settings) as service:
            opened = pull.event("opened")
            whole = timed(lambda: service.settle(opened))
            agents = service.runs()[0]["report"]["agents"]
    assert conclusions(pull) == ["success"]
    statuses = [agent["status"] for agent in agents if agent["status"] != "skipped"]
    assert set(statuses) == {"completed"}

    print(f"| Setup and check of {seconds} s | One VM | With {len(statuses)} agents | Ratio |")
    print("| --- | --- | --- | --- |")
    print(f"| Wall time | {bare:.1f} s | {whole:.1f} s | {whole / bare:.2f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", type=int, default=100_000, help="jobs in the long queue")
    parser.add_argument("--seconds", type=int, default=60, help="of setup and check together")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench_claims(Path(folder), args.long)
        print()
        bench_review(Path(folder), args.seconds)


if __name__ == "__main__":
    main()
