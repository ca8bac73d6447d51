"""Runs the cmocka programs, and a short seeded run of each fuzzer."""

import subprocess

import pytest
from support.product import BUILD, PATIENCE, ROOT, TEST_PROGRAMS


def names(folder, pattern):
    root = ROOT / "tests" / folder
    return sorted(str(path.relative_to(root).with_suffix("")) for path in root.rglob(pattern))


def assert_passes(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, errors="replace", timeout=PATIENCE)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-8000:]


@pytest.mark.parametrize("name", names("unit", "test_*.c"))
def test_unit(name):
    assert_passes(TEST_PROGRAMS / "unit" / name, cwd=ROOT)


@pytest.mark.parametrize("name", names("fuzz", "fuzz_*.c"))
def test_fuzz(name, tmp_path):
    seeds = ROOT / "tests/fuzz/seeds" / name.removeprefix("fuzz_")
    limits = ["-seed=1", "-runs=20000", "-max_total_time=4"]
    assert_passes(BUILD / "fuzz/tests/fuzz" / name, *limits, ".", seeds, cwd=tmp_path)
