"""Both backends on KVM. `make test-kvm` runs this file on an emulated host; on a real one, name
it to pytest. Its own name keeps it out of `make test`."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.product import DRIVERS, GLOVEBOX, Glovebox, copy_program
from support.repos import changed_repo, config

NOBODY = 65534


@pytest.fixture(params=["firecracker", "qemu"])
def glovebox(request, tmp_path):
    glovebox = Glovebox(tmp_path / "data", program=GLOVEBOX)
    glovebox.settings |= {
        "SANDBOX_BACKEND": request.param,
        "SANDBOX_FIRECRACKER": os.environ["GLOVEBOX_SANDBOX_FIRECRACKER"],
        "SANDBOX_CGROUP": os.environ.get("GLOVEBOX_SANDBOX_CGROUP"),
        "SANDBOX_ALLOW_EMULATION": None,
    }
    return glovebox


def drive(glovebox, driver, *arguments, **settings):
    """Returns the line in which the driver describes its sandbox."""
    argv = [DRIVERS / driver, *arguments]
    done = subprocess.run(argv, env=glovebox.env(**settings), capture_output=True, text=True)
    assert done.returncode == 0 and "  OK ]" in done.stdout, done.stdout + done.stderr
    return done.stdout.splitlines()[0]


def test_a_whole_review(glovebox, tmp_path):
    settings = """
        setup: cp sum installed
        services: mkfifo ask && (while :; do cat installed >ask; done >/dev/null 2>&1 &)
        checks:
          sum: test $(head -n 1 ask) = 4
          fine: test -s installed
    """
    base = {".github/glovebox.yml": settings, "sum": "4\n"}
    repo = changed_repo(tmp_path / "repo", base, {"sum": "5\n"})
    report = glovebox.review(repo, GATEWAY_REGISTRIES=0)  # an emulated host has no network
    assert report["status"] == "completed", json.dumps(report)
    verdicts = {check["name"]: check["verdict"] for check in report["checks"]}
    assert verdicts == {"sum": "broken", "fine": "passed"}, json.dumps(report)


def test_a_later_review_starts_from_the_kept_setup(glovebox, tmp_path):
    """Its disk is an overlay, unless the temporary folder has reflinks."""
    setup = "od -An -N8 -tx8 /dev/urandom >~/stamp"
    base = config(setup=setup, checks={"test": "cat ~/stamp source"}) | {"source": "old\n"}
    repo = changed_repo(tmp_path / "repo", base, {"source": "first\n"})

    def review():
        report = glovebox.review(repo, GATEWAY_REGISTRIES=0, REVIEW_LAYER_HOURS=None)
        assert report["status"] == "completed", json.dumps(report)
        return report["warm"], *report["checks"][0]["head"]["output"].split()

    was_warm, stamp, source = review()
    assert (was_warm, source) == (False, "first")
    repo.commit({"source": "second\n"})
    assert review() == (True, stamp, "second")


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test has run without root")
def test_without_root_and_with_two_cpus(glovebox):
    with tempfile.TemporaryDirectory(dir=os.environ.get("TEST_REFLINK_DIR")) as folder:
        os.chown(folder, NOBODY, NOBODY)
        done = subprocess.run(
            [copy_program(folder), "exec", "--", "nproc"],
            env=glovebox.env(DATA_DIR=folder, SANDBOX_CGROUP=None, SANDBOX_CPUS=2),
            user=NOBODY,
            group=Path("/dev/kvm").stat().st_gid,
            extra_groups=[],
            capture_output=True,
            text=True,
        )
    assert done.stdout == "2\n", done.stderr


@pytest.mark.parametrize("group", ["run", "files", "fork", "life", "streams", "hog"])
def test_conformance(glovebox, group):
    summary = drive(glovebox, "sandbox_conformance", f"{group}_*", SANDBOX_MEMORY="256M")
    assert summary.startswith(glovebox.settings["SANDBOX_BACKEND"] + " with KVM")


def test_a_kept_snapshot_serves_another_process(glovebox):
    for step in "keep_*", "load_*":
        drive(glovebox, "sandbox_files", step, SANDBOX_MEMORY="256M")


def test_a_fork_does_not_copy_its_disk(glovebox):
    drive(glovebox, "sandbox_files", "fork_*", SANDBOX_MEMORY="256M")


@pytest.mark.parametrize("driver", ["sandbox_hostile", "sandbox_jail"])
def test_hostile_guests_and_the_view_from_inside(glovebox, driver):
    drive(glovebox, driver, SANDBOX_MEMORY="256M", SANDBOX_MAX_VMS=9)


@pytest.mark.parametrize("glovebox", ["auto"], indirect=True)
def test_auto_prefers_firecracker_and_does_without_it(glovebox):
    def choice(**settings):
        return drive(
            glovebox, "sandbox_conformance", "run_gives_*", SANDBOX_MEMORY="256M", **settings
        )

    assert choice().startswith("firecracker with KVM")
    if shutil.which("firecracker") is None:
        assert choice(SANDBOX_FIRECRACKER=None).startswith("qemu with KVM")
