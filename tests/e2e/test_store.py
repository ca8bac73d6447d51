"""One suite, tests/drivers/store.c, on both databases."""

import subprocess

import pytest
from support.product import DRIVERS, PATIENCE

pytest_plugins = ["support.postgres"]


@pytest.mark.parametrize("database", ["sqlite", "postgres"])
def test_store(glovebox, request, database):
    url = request.getfixturevalue("postgres").new_database() if database == "postgres" else None
    done = subprocess.run(
        [DRIVERS / "store"],
        env=glovebox.env(DATABASE_URL=url),
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert done.returncode == 0 and "PASSED" in done.stderr, done.stdout + done.stderr
