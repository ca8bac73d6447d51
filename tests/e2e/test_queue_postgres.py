"""The queue's unit tests run on SQLite by themselves. This gives them PostgreSQL."""

import os
import subprocess

import pytest
from support.product import BUILD, PATIENCE


@pytest.mark.parametrize("name", ["app/store/work/test_jobs", "app/worker/runs/test_schedule"])
def test_on_postgres(name, postgres):
    env = os.environ | {"TEST_DATABASE_URL": postgres.new_database()}
    program = BUILD / "asan/tests/unit" / name
    done = subprocess.run([program], env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
