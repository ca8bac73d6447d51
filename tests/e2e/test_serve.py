"""`glovebox serve`: its processes, its settings, and what it says of its health."""

import os
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from support.processes import descendants, is_running
from support.product import BUILD, GLOVEBOX, Glovebox, wait_for
from support.serving import (
    MODEL_KEY,
    PATIENCE,
    SECRET,
    Server,
    lone_app,
    make_certificate,
)

pytest_plugins = ["support.postgres"]

DB_PASSWORD = "the-database-password-51c2"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with lone_app(tmp_path_factory.mktemp("app")) as settings:
        yield settings


@pytest.fixture(scope="module")
def promtool():
    """Unpacked, not installed: Debian 12's package would also start a Prometheus server."""
    if installed := shutil.which("promtool"):
        return installed
    program = BUILD / "downloads" / "promtool"
    if not program.exists():
        program.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as folder:
            download = "apt-get download -qq promtool || apt-get download -qq prometheus"
            subprocess.run(["sh", "-c", download], cwd=folder, check=True)
            subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), folder], check=True)
            Path(folder, "usr/bin/promtool").rename(program)
    return program


def secrets_in(pid, app):
    """Which secrets are in the process's writable memory, which includes its environment."""
    key_line = app["GITHUB_PRIVATE_KEY_FILE"].read_text().splitlines()[5]
    secrets = {"webhook": SECRET, "model": MODEL_KEY, "app": key_line, "database": DB_PASSWORD}
    found = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for mapping in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, permissions = mapping.split()[:2]
            start, end = (int(address, 16) for address in addresses.split("-"))
            if permissions.startswith("rw"):
                with suppress(OSError):
                    content = os.pread(memory.fileno(), end - start, start)
                    found |= {name for name, text in secrets.items() if text.encode() in content}
    return found


@pytest.mark.skipif(os.geteuid() != 0, reason="reading these processes' memory takes root")
def test_each_process_holds_only_its_own_secrets(tmp_path, app, postgres):
    """Uses the program as it ships, since the sanitizers map terabytes."""
    glovebox = Glovebox(tmp_path / "data", GLOVEBOX)
    with Server(glovebox, "all", **app) as server:
        assert server.status("/readyz") == 200
        assert secrets_in(server.named("web"), app) == {"webhook"}
        assert secrets_in(server.named("worker"), app) == {"model"}
        assert secrets_in(server.named("signer"), app) == {"app"}
        assert secrets_in(server.process.pid, app) == set()
        others = set(descendants(server.process.pid)) - {server.named("signer")}
        assert not any("app" in secrets_in(pid, app) for pid in others)
    url = postgres.new_database().replace("@", f":{DB_PASSWORD}@")
    with Server(glovebox, "web", DATABASE_URL=url, **app) as server:
        assert secrets_in(server.named("web"), app) == {"webhook"}
        assert secrets_in(server.named("broker"), app) == {"webhook", "database"}
    with Server(glovebox, "worker", **app) as server:
        assert secrets_in(server.named("status"), app) == set()


def test_the_web_role_does_not_open_the_key(glovebox, tmp_path):
    os.mkfifo(tmp_path / "key")  # Opening it would wait for ever.
    (tmp_path / "env").write_text(f"GLOVEBOX_GITHUB_PRIVATE_KEY_FILE={tmp_path / 'key'}\n")
    with Server(glovebox, "web", "--env-file", tmp_path / "env") as server:
        assert server.deliver() == 202


def test_children_die_with_their_parent_and_the_other_way_round(glovebox, app):
    with Server(glovebox, "all", **app) as server:
        pids = descendants(server.process.pid)
        server.stop(signal.SIGKILL)
        wait_for(lambda: not any(map(is_running, pids)), "the children to die", PATIENCE)
    for role in ("web", "worker", "signer"):
        with Server(glovebox, "all", **app) as server:
            children = server.children()
            os.kill(children[role], signal.SIGKILL)
            assert server.process.wait(PATIENCE) == 1
            assert f"the {role} process ended with status 137" in server.log()
            assert not any(map(is_running, children.values()))


def test_deliveries_are_received_while_the_worker_drains(glovebox, app, tmp_path):
    with Server(glovebox, "all", **app, **make_certificate(tmp_path)) as server:
        server.process.send_signal(signal.SIGHUP)
        server.await_log("reloaded the certificate")
        worker = server.children()["worker"]
        os.kill(worker, signal.SIGSTOP)
        server.process.terminate()
        assert server.status("/readyz") == 503
        assert server.deliver() == 202
        os.kill(worker, signal.SIGCONT)
        assert server.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("role", ["all", "web", "worker"])
def test_each_role_reports_its_health(glovebox, app, promtool, role):
    with Server(glovebox, role, **app) as server:
        assert (server.status("/healthz"), server.status("/readyz")) == (200, 200)
        assert server.deliver(event="ping") == (404 if role == "worker" else 200)
        metrics = server.metrics()
        assert metrics.get('deliveries_total{result="ignored"}') == (
            None if role == "worker" else 1
        )
        assert metrics.get('jobs{state="waiting"}') == (None if role == "web" else 0)
        text = server.request("GET", "/metrics").text
    subprocess.run([promtool, "check", "metrics"], input=text, text=True, check=True)


def test_a_worker_is_not_ready_without_its_database(glovebox, app, postgres):
    url = postgres.new_database()
    listeners = "SELECT pid FROM pg_stat_activity WHERE query LIKE 'LISTEN %'"
    with Server(glovebox, "worker", DATABASE_URL=url, **app) as server:
        wait_for(lambda: postgres.query(url, listeners), "the worker to start", PATIENCE)
        assert server.status("/readyz") == 200
        postgres.stop()
        try:
            wait_for(lambda: server.status("/readyz") == 503, "it to notice", PATIENCE)
            assert server.metrics()["worker_ready"] == 0
        finally:
            postgres.start()
        wait_for(lambda: server.status("/readyz") == 200, "readiness", PATIENCE)


def refusal(glovebox, *args, **settings):
    defaults = {"LISTEN": "127.0.0.1:0", "GITHUB_WEBHOOK_SECRET": SECRET}
    done = glovebox.run("serve", *args, **defaults | settings)
    # The sanitizer says this when a child is ended in the middle of its check for leaks.
    said = re.sub(r"==\d+==Unable to get registers.*\n", "", done.stderr)
    assert (done.returncode, done.stdout, said.count("\n")) == (2, "", 1), said
    return said


def test_a_reload_does_not_end_a_service_that_is_starting(glovebox, app):
    """The start is held up by a database that does not answer, until it hangs up."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(PATIENCE)
        url = f"postgresql://127.0.0.1:{silent.getsockname()[1]}/db"
        command = [glovebox.program, "serve", "--role", "worker"]
        process = subprocess.Popen(command, env=glovebox.env(DATABASE_URL=url, **app))
        with silent.accept()[0]:
            process.send_signal(signal.SIGHUP)
    assert process.wait(PATIENCE) == 2


def test_a_wrong_setting_is_named_in_one_line(glovebox, app, tmp_path):
    tls = make_certificate(tmp_path)
    nowhere = f"postgresql://user:hunter2hunter2@/db?host={tmp_path}"
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for name, value, others in [
            ("GITHUB_WEBHOOK_SECRET", None, {}),
            ("GITHUB_APP_ID", None, {}),
            ("LISTEN", "8080", {}),
            ("LISTEN", "127.0.0.1:65536", {}),
            ("LISTEN", f"127.0.0.1:{taken.getsockname()[1]}", {}),
            ("LOG_LEVEL", "loud", {}),
            ("DATA_DIR", "/dev/null/data", {}),
            ("DATABASE_URL", "mysql://user:hunter2hunter2@db.invalid/db", {}),
            ("DATABASE_URL", "postgresql://user:a@hunter2@db.invalid/db", {}),
            ("DATABASE_URL", nowhere, {}),
            ("TLS_KEY", None, tls),
            ("TLS_CERT", tmp_path / "absent", tls),
            ("TLS_KEY", app["GITHUB_PRIVATE_KEY_FILE"], tls),
        ]:
            line = refusal(glovebox, **app | others | {name: value})
            assert line.startswith(f"glovebox: GLOVEBOX_{name}") and "hunter2" not in line
    assert "WEBHOOK_SECRET" in refusal(glovebox, "--role=web", GITHUB_WEBHOOK_SECRET="")
    assert "--role must be" in refusal(glovebox, "--role", "both")


def test_a_database_that_cannot_hold_all_text_is_refused(glovebox, postgres):
    create = "CREATE DATABASE western ENCODING 'LATIN1' TEMPLATE template0"
    postgres.query(postgres.url("postgres"), create)
    assert "LATIN1" in refusal(glovebox, "--role", "web", DATABASE_URL=postgres.url("western"))


def test_a_newer_database_is_refused_untouched(glovebox):
    path = glovebox.data_dir / "inbox.db"
    with closing(sqlite3.connect(path)) as newer:
        newer.executescript(
            "CREATE TABLE schema_versions (name TEXT, version BIGINT);"
            "INSERT INTO schema_versions VALUES ('inbox', 99)"
        )
    before = path.read_bytes()
    assert "newer glovebox" in refusal(glovebox, "--role", "web")
    assert path.read_bytes() == before
