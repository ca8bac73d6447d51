"""A throwaway server from Debian's PostgreSQL, on a Unix socket in a folder of its own.

PYTEST_DONT_REWRITE: it is both a plugin and a module that others import.
"""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.product import wait_for


def program(name):
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    assert found, "install Debian's postgresql package"
    return found[-1]


class Postgres:
    def __init__(self):
        # Not under pytest's folder: that is closed to other users, and too long for a socket.
        self.folder = Path(tempfile.mkdtemp(prefix="glovebox-pg-"))
        self.data = self.folder / "data"
        self.numbers = itertools.count()
        self.process = None
        # PostgreSQL refuses to run as root.
        self.owner = {"user": "postgres", "extra_groups": []} if os.geteuid() == 0 else {}
        if self.owner:
            shutil.chown(self.folder, "postgres")
        options = ["--no-sync", "--auth=trust", "--username=glovebox", "--locale=C", "-E", "UTF8"]
        subprocess.run(
            [program("initdb"), *options, self.data],
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
            **self.owner,
        )
        self.start()

    def start(self):
        options = ["-k", self.folder, "-c", "listen_addresses=", "-c", "fsync=off"]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(
                [program("postgres"), "-D", self.data, *options],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **self.owner,
            )
        wait_for(self.is_ready, "PostgreSQL to start")

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        probe = [program("pg_isready"), "--quiet", "--dbname", self.url("postgres")]
        return subprocess.run(probe).returncode == 0

    def stop(self):
        """Cuts every connection without waiting for its client."""
        self.process.send_signal(signal.SIGINT)
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://glovebox@/{database}?host={self.folder}"

    def new_database(self):
        """The URL of an empty database, for GLOVEBOX_DATABASE_URL."""
        name = f"test{next(self.numbers)}"
        self.query(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    @staticmethod
    def query(url, sql):
        """The rows of one statement, each a list of strings."""
        command = [program("psql"), "-XqAt", "-F", "\t", "--dbname", url, "--command", sql]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return [line.split("\t") for line in output.splitlines()]


@pytest.fixture(scope="session")
def postgres():
    """A test that stops the server must start it again."""
    server = Postgres()
    yield server
    server.close()
