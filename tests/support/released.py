"""The scene in which release 0.1.0 wrote tests/e2e/stored/0.1.0.

To store the same for another release: PYTHONPATH=tests python3 -m support.released PROGRAM FOLDER
"""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from unittest import mock

from standins.github import GitHub
from standins.model import Model, finding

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


def store(program, folder, work):
    """The first is reviewed, the second's job waits, and the third's delivery is in the inbox."""
    glovebox = Glovebox(work / "data", program)
    with GitHub(work / "github") as github, Model() as model:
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
    shown = {
        "id": done["id"],
        "json": json.loads(glovebox.run("runs", done["id"], "--json").stdout),
        "text": glovebox.run("runs", done["id"]).stdout,
        "posted": {kind: getattr(reviewed, kind) for kind in POSTED},
    }
    (folder / "shown.json.gz").write_bytes(gzip.compress(json.dumps(shown).encode(), mtime=0))
    for name in DATABASES:
        with closing(sqlite3.connect(glovebox.data_dir / name)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        data = (glovebox.data_dir / name).read_bytes()
        (folder / f"{name}.gz").write_bytes(gzip.compress(data, mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        store(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(scratch))
