"""The scene in which release 0.1.0 wrote the folders of tests/e2e/stored.

To store the same for another release: PYTHONPATH=tests python3 -m support.released PROGRAM FOLDER
A FOLDER whose name ends in -postgres gets a dump of PostgreSQL in place of the SQLite files.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from standins.github import GitHub
from standins.model import Model, finding

from support import postgres
from support.product import Glovebox
from support.repos import GIT_ENV
from support.scenes import host, propose
from support.service import Service

DATABASES = ["work.db", "inbox.db"]
POSTED = ["reviews", "inline_comments", "comments"]
SUBTRACTS = "echo $(($1 - $2))\n# Untidy.\n"


def scene(github):
    """Three pull requests, whose commits have the same ids every time."""
    date = "2026-01-01T00:00:00Z"
    with mock.patch.dict(GIT_ENV, GIT_AUTHOR_DATE=date, GIT_COMMITTER_DATE=date):
        config = "checks: {test: 'true'}\nagents: [correctness]\n"
        repo = host(github, config, {"sum.sh": "echo $(($1 + $2))\n"})
        return propose(repo, {"sum.sh": SUBTRACTS}), propose(repo), propose(repo)


def fill(glovebox, work):
    """The first is reviewed, the second's job waits, and the third's delivery is in the inbox."""
    with GitHub(work / "github") as github, Model() as model:
        github.lag.tokens = github.lag.events = github.lag.checks = 0  # 0.1.0 fails on these.
        reviewed, waiting, unread = scene(github)
        reproducer = 'test "$(sh sum.sh 2 1)" = 3'
        proven = finding("sum.sh", 1, "Subtracts", reproducer=reproducer)
        model.script("correctness", [proven, finding("sum.sh", 2, "Untidy", "low")])
        with Service(glovebox, github, **model.settings, WORKER_SETTLE_SECONDS=30) as service:
            service.settle(reviewed.event("opened"))
            service.send(waiting.event("synchronize", before="1" * 40, after=waiting.head_sha))
        with Service(glovebox, github, "web"):
            assert unread.event("opened").send() == 202

    (done,) = [run for run in json.loads(glovebox.run("runs", "--json").stdout) if run["pull"] == 1]
    assert done["status"] == "completed", done
    return {
        "id": done["id"],
        "json": json.loads(glovebox.run("runs", done["id"], "--json").stdout),
        "text": glovebox.run("runs", done["id"]).stdout,
        "posted": {kind: getattr(reviewed, kind) for kind in POSTED},
    }


def save(path, data):
    path.write_bytes(gzip.compress(data, mtime=0))


def store_sqlite(glovebox, folder, work):
    save(folder / "shown.json.gz", json.dumps(fill(glovebox, work)).encode())
    for name in DATABASES:
        with closing(sqlite3.connect(glovebox.data_dir / name)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        save(folder / f"{name}.gz", (glovebox.data_dir / name).read_bytes())


def store_postgres(glovebox, folder, work):
    with closing(postgres.Postgres()) as server:
        url = glovebox.settings["DATABASE_URL"] = server.new_database()
        save(folder / "shown.json.gz", json.dumps(fill(glovebox, work)).encode())
        dump = subprocess.check_output([postgres.program("pg_dump"), "--no-owner", url])
    # Only some releases of psql know these two.
    newer = (b"\\restrict", b"\\unrestrict")
    lines = [line for line in dump.splitlines(keepends=True) if not line.startswith(newer)]
    save(folder / "dump.sql.gz", b"".join(lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        program, folder, work = Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(scratch)
        store = store_postgres if folder.name.endswith("-postgres") else store_sqlite
        store(Glovebox(work / "data", program, share_templates=False), folder, work)
