"""What a release stored opens, whole, in this build."""

import gzip
import json
import subprocess
from pathlib import Path

import pytest
from standins.model import Model
from support.postgres import program
from support.product import IMAGE_DIR
from support.released import DATABASES, POSTED, scene
from support.scenes import conclusions
from support.service import Service

STORED = Path(__file__).parent / "stored"
RELEASES = sorted(STORED.iterdir())


def unpack(path):
    return gzip.decompress(path.read_bytes())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def shown(request, glovebox):
    """Gives glovebox a release's databases, and returns what that release showed."""
    if (dump := request.param / "dump.sql.gz").exists():
        url = request.getfixturevalue("postgres").new_database()
        restore = [program("psql"), "-Xq", "--set=ON_ERROR_STOP=1", url]
        subprocess.run(restore, input=unpack(dump), stdout=subprocess.DEVNULL, check=True)
        glovebox.settings["DATABASE_URL"] = url
    else:
        for name in DATABASES:
            (glovebox.data_dir / name).write_bytes(unpack(request.param / f"{name}.gz"))
    return json.loads(unpack(request.param / "shown.json.gz"))


def test_a_finished_run_reads_as_it_did(glovebox, shown):
    assert json.loads(glovebox.run("runs", shown["id"], "--json").stdout) == shown["json"]
    headline = "1 of 1 check passed. 2 findings.", "1 fault proven, 1 unproven finding."
    assert glovebox.run("runs", shown["id"]).stdout == shown["text"].replace(*headline)
    assert "restart `glovebox serve`" in glovebox.run("stats").stderr


def test_an_image_is_still_found(glovebox, tmp_path):
    """Its description is the release's. Its three files are too large to keep."""
    (image := tmp_path / "images/old").mkdir(parents=True)
    (image / "image.json").write_bytes(unpack(STORED / "0.1.0/image.json.gz"))
    for name in "vmlinux", "modules.cpio", "root.erofs":
        (image / name).symlink_to(IMAGE_DIR / "default" / name)
    listed = glovebox.run("image", "list", IMAGE_DIR=image.parent)
    assert listed.stdout.splitlines()[1].split()[:2] == ["old", "92c2fb355805"], listed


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

    stats = json.loads(glovebox.run("stats", "--json").stdout)
    assert (stats["reviews"], stats["findings"]) == (5, {"posted": 2, "fixed": 1, "dismissed": 0})
