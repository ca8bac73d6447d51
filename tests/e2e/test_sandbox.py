"""Runs the sandbox's C suites on real VMs, with the backend that `auto` picks."""

import subprocess

import pytest
from support.product import DRIVERS, PATIENCE, ROOT

pytestmark = pytest.mark.vm


def assert_passes(glovebox, driver, tests, **settings):
    done = subprocess.run(
        [DRIVERS / driver, tests],
        env=glovebox.env(**settings),
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=PATIENCE,
    )
    if done.returncode == 0 and "[  SKIPPED ]" in done.stdout:
        pytest.skip(done.stdout)
    assert done.returncode == 0 and "[       OK ]" in done.stdout, done.stdout


@pytest.mark.parametrize("group", ["run", "files", "fork", "life", "streams"])
def test_conformance(glovebox, group):
    assert_passes(glovebox, "sandbox_conformance", f"{group}_*")


def test_a_kept_snapshot_serves_another_process(glovebox):
    assert_passes(glovebox, "sandbox_files", "keep_*")
    assert_passes(glovebox, "sandbox_files", "load_*")


def test_a_fork_does_not_copy_its_disk(glovebox):
    assert_passes(glovebox, "sandbox_files", "fork_*")


def test_hogs_in_the_smallest_vm(glovebox):
    smallest = {"SANDBOX_MEMORY": "256M", "SANDBOX_DISK": "64M"}
    assert_passes(glovebox, "sandbox_conformance", "hog_*", **smallest)


def test_forks_of_a_vm_with_several_cpus_and_memory_past_4g(glovebox):
    large = {"SANDBOX_CPUS": 2, "SANDBOX_MEMORY": "5G", "SANDBOX_DISK": "20G"}
    assert_passes(glovebox, "sandbox_conformance", "fork_keeps_*", **large)


def test_guests_with_a_hostile_root(glovebox):
    assert_passes(glovebox, "sandbox_hostile", "*", SANDBOX_MAX_VMS=9, SANDBOX_CPUS=2)


def test_the_view_from_inside_the_confinement(glovebox):
    assert_passes(glovebox, "sandbox_jail", "*")
