"""What the queue costs: a claim from a long queue, and a whole review against one bare VM.

PYTHONPATH=tests python3 tests/bench/bench_queue.py [--long N] [--seconds N]
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

from support.postgres import Postgres
from support.product import DRIVERS, Glovebox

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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", type=int, default=100_000, help="jobs in the long queue")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench_claims(Path(folder), args.long)


if __name__ == "__main__":
    main()
