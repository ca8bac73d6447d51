"""A worker that cannot do its work says so, and loses nothing meanwhile."""

import contextlib
import sqlite3
import urllib.error
import urllib.request

import pytest
from support.product import IMAGE_DIR, wait_for
from support.scenes import SKIP_ALL, conclusions, host, propose
from support.service import Service


def get(service, path):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(service.url + path) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def await_fault(service, cause, words):
    wait_for(lambda: get(service, "/readyz")[0] == 503, "the service to say so", 60)
    fault = f'glovebox_worker_fault{{cause="{cause}"}} 1'
    wait_for(lambda: fault in get(service, "/metrics")[1], "the metrics to say why", 60)
    wait_for(lambda: words in service.log, "the log to say why", 60)


def zero_first_page(path, table):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (size,) = db.execute("PRAGMA page_size").fetchone()
        (page,) = db.execute(
            "SELECT rootpage FROM sqlite_master WHERE name = ?", [table]
        ).fetchone()
    with open(path, "r+b") as file:
        file.seek((page - 1) * size)
        file.write(bytes(size))


@pytest.mark.parametrize("table", ["pulls", "jobs_by_lane"])
def test_a_damaged_database_shows_everywhere_and_drops_no_delivery(
    service, glovebox, github, table
):
    pull, path = propose(host(github, SKIP_ALL)), glovebox.data_dir / "work.db"
    service.stop()
    zero_first_page(path, table)
    service.start()
    assert pull.event("opened").send() == 202
    await_fault(service, "database", "work.db is damaged")
    doctor = glovebox.run("doctor", "--role", "web", **service.settings)
    assert doctor.returncode == 1 and "work.db is damaged" in doctor.stdout

    service.stop()
    for file in glovebox.data_dir.glob("work.db*"):
        file.unlink()
    service.start().settle()
    assert conclusions(pull) == ["skipped"]


def test_without_an_image_it_is_not_ready_and_reviews_wait(glovebox, github, tmp_path):
    pull = propose(host(github, "image: absent\nchecks: 'true'"))
    images = tmp_path / "images"
    with Service(glovebox, github, IMAGE_DIR=images) as service:
        service.send_and_await_checks(pull.event("opened"))
        await_fault(service, "image", "glovebox image build")
        assert service.states() == ["queued"] and pull.check["status"] == "queued"

        images.symlink_to(IMAGE_DIR)
        service.settle()
        wait_for(lambda: get(service, "/readyz")[0] == 200, "readiness", 60)
    shown = pull.check["output"]["summary"]
    assert 'no image "absent" in $GLOVEBOX_IMAGE_DIR' in shown and str(tmp_path) not in shown
