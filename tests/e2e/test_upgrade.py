"""What a release stored opens, whole, in this build."""

import gzip
import json
from pathlib import Path

import pytest
from standins.model import Model
from support.released import DATABASES, POSTED, scene
from support.scenes import conclusions
from support.service import Service

RELEASES = sorted((Path(__file__).parent / "stored").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def shown(request, glovebox):
    """Puts a release's databases in the data folder, and gives what that release showed."""
    for name in DATABASES:
        data = gzip.decompress((request.param / f"{name}.gz").read_bytes())
        (glovebox.data_dir / name).write_bytes(data)
    return json.loads(gzip.decompress((request.param / "shown.json.gz").read_bytes()))


def test_a_finished_run_reads_as_it_did(glovebox, shown):
    assert json.loads(glovebox.run("runs", shown["id"], "--json").stdout) == shown["json"]
    headline = "1 of 1 check passed. 2 findings.", "1 fault proven, 1 unproven finding."
    assert glovebox.run("runs", shown["id"]).stdout == shown["text"].replace(*headline)


@pytest.mark.vm
def test_waiting_work_is_done_and_posted_findings_are_followed(glovebox, github, shown):
    reviewed, waiting, unread = scene(github)
    for kind in POSTED:
        getattr(reviewed, kind).extend(shown["posted"][kind])
    github.skip_ids(1000)

    with Model() as model:
        with Service(glovebox, github, **model.settings, RETENTION_DAYS=36500) as service:
            service.settle()
            assert conclusions(waiting) == conclusions(unread) == ["success"]

            service.settle(reviewed.push({"notes.txt": "more"}))
            report = service.runs(reviewed)[-1]["report"]
            standing = [(f["title"], f["proof"], f["repeated"]) for f in report["findings"]]
            assert standing == [("Subtracts", "regression", True), ("Untidy", "unproven", True)]
            # That release also claimed files that no agent had read, so its claims are not trusted.
            assert "sum.sh" in model.requests[-1].data("diff")
            assert len(reviewed.reviews) == len(reviewed.inline_comments) == 1

            service.settle(reviewed.push({"sum.sh": "echo $(($2 + $1))\n"}))
            first, reply = reviewed.inline_comments
            assert reply["in_reply_to_id"] == first["id"] and "Fixed in" in reply["body"]
            assert conclusions(reviewed) == ["failure", "success"]
            assert service.runs(reviewed)[0]["report"] == shown["json"]["report"]
