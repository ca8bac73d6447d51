"""The web role: what it answers, what it stores, and what it withstands."""

import json
import os
import resource
import signal
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from support.processes import peak_memory
from support.product import GLOVEBOX, Glovebox, wait_for
from support.serving import (
    PATIENCE,
    Server,
    delivery_headers,
    make_certificate,
    request_head,
)

pytest_plugins = ["support.postgres"]

MIB = 1024 * 1024
LARGEST = 25 * MIB


def read_status(connection):
    return int(connection.makefile("rb").readline().split()[1])


def is_closed(connection):
    with suppress(ConnectionError):
        return connection.recv(1) == b""
    return True


def test_only_signed_and_well_formed_deliveries_are_stored(glovebox):
    with Server(glovebox) as server:
        refused = [
            (401, {"X-Hub-Signature-256": None}),
            (401, {"X-Hub-Signature-256": "sha256="}),
            (401, {"X-Hub-Signature-256": "sha256=" + "0" * 64}),
            (401, {"X-Hub-Signature-256": None, "X-GitHub-Event": None}),
            (400, {"X-GitHub-Delivery": None}),
            (400, {"X-GitHub-Delivery": 'a" level=error'}),
            (400, {"X-GitHub-Delivery": "a" * 129}),
            (400, {"X-GitHub-Event": None}),
            (400, {"Content-Type": None}),
            (400, {"Content-Type": "text/plain"}),
        ]
        for status, headers in refused:
            assert server.deliver(headers=headers) == status, headers
        assert server.deliver(secret="another secret") == 401
        assert server.deliver(event="ping", secret="") == 401
        assert server.deliver(event="ping") == 200
        assert server.deliver(event="star") == 200
        assert server.stored() == []
        assert server.log().count("refused a delivery") < len(refused)

        form = {"Content-Type": "application/x-www-form-urlencoded"}
        assert server.deliver(b"payload=%7B%7D", form, id="form") == 202
        assert server.deliver(b"\0\xff", {"Content-Type": "Application/JSON; a=b"}, id="odd") == 202
        assert server.deliver(b"", id="empty") == 202
        chunked = server.request(
            "POST", "/webhook?from=app", iter([b"[", b"]"]), delivery_headers(b"[]", id="chunked")
        )
        assert chunked.status == 202
        assert dict(server.stored()) == {
            "form": b"payload=%7B%7D",
            "odd": b"\0\xff",
            "empty": b"",
            "chunked": b"[]",
        }
        assert 'delivery=form msg="received pull_request"' in server.log()


def test_other_routes_and_protocols(glovebox):
    with Server(glovebox) as server:
        assert [server.status(p) for p in ("/healthz", "/readyz", "/metrics")] == [200] * 3
        assert [server.status(p) for p in ("/", "/runs", "/../inbox.db")] == [404] * 3
        assert server.request("HEAD", "/healthz").status == 200
        assert server.request("POST", "/healthz", b"").status == 405
        assert server.request("GET", "/metrics", b"ballast").status == 400
        wrong_method = server.request("GET", "/webhook")
        assert (wrong_method.status, wrong_method.getheader("Allow")) == (405, "POST")
        for request, status in [
            (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 400),
            (b"POST /webhook HTTP/1.1\r\nContent-Length: -1\r\n\r\n", 400),
            (b"POST /webhook HTTP/1.1\r\nA: b\r\n folded\r\nContent-Length: 0\r\n\r\n", 401),
            (b"OPTIONS * HTTP/1.0\r\n\r\n", 404),
        ]:
            with server.connect() as connection:
                connection.sendall(request)
                assert read_status(connection) == status, request


def test_one_of_many_copies_is_the_first_even_after_a_restart(glovebox):
    with Server(glovebox) as server, ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: server.deliver(id="same"), range(8))
        assert sorted(statuses) == [200] * 7 + [202]
    with Server(glovebox) as server:
        assert server.deliver(id="same") == 200


def test_a_character_split_between_two_reads(glovebox):
    body = json.dumps({"pull_request": {"title": "Gloves 🧤"}}, ensure_ascii=False).encode()
    cut = body.index("🧤".encode()) + 2
    with Server(glovebox) as server, server.connect() as connection:
        idle = server.metrics()["http_buffered_bytes"]
        connection.sendall(request_head(delivery_headers(body, id="split"), len(body)) + body[:cut])
        wait_for(lambda: server.metrics()["http_buffered_bytes"] > idle, "a read", PATIENCE)
        connection.sendall(body[cut:])
        assert read_status(connection) == 202
        assert server.stored() == [("split", body)]


@pytest.mark.parametrize("tls", [False, True])
def test_the_largest_body_is_stored_and_a_larger_one_hears_why_not(glovebox, tmp_path, tls):
    body = os.urandom(MIB) * 25
    with Server(glovebox, **(make_certificate(tmp_path) if tls else {})) as server:
        assert server.deliver(body + b"!") == 413
        assert server.deliver(body, id="largest") == 202
        assert server.stored() == [("largest", body)]
        assert server.metrics()["http_too_large_total"] == 1


def test_both_secrets_work_during_a_rotation(glovebox, tmp_path):
    (tmp_path / "old").write_bytes(b"\xef\xbb\xbfthe old secret\r\n")
    with Server(glovebox, GITHUB_WEBHOOK_SECRET_PREVIOUS_FILE=tmp_path / "old") as server:
        assert server.deliver() == 202
        assert server.deliver(secret="the old secret") == 202
        assert server.deliver(secret="an older secret") == 401


def test_sighup_takes_a_new_certificate_but_not_a_broken_one(glovebox, tmp_path):
    def name(server):
        with server.connect() as connection:
            return connection.getpeercert()["subject"][0][0][1]

    with Server(glovebox, **make_certificate(tmp_path, "first")) as server:
        assert name(server) == "first"
        with server.connect() as earlier:
            settings = make_certificate(tmp_path, "second", days=2)
            server.process.send_signal(signal.SIGHUP)
            server.await_log("reloaded the certificate")
            earlier.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
            assert read_status(earlier) == 200
        settings["TLS_KEY"].write_text("half written")
        server.process.send_signal(signal.SIGHUP)
        server.await_log("keeping the old certificate: GLOVEBOX_TLS_KEY")
        assert name(server) == "second"
        days_left = (server.metrics()["certificate_expiry_timestamp_seconds"] - time.time()) / 86400
        assert round(days_left) == 2


def test_sigterm_lets_a_delivery_that_has_begun_finish(glovebox):
    with Server(glovebox) as server, server.connect() as connection:
        connection.sendall(request_head(delivery_headers(b"{}", id="late"), 2) + b"{")
        assert server.status("/healthz") == 200
        server.process.terminate()

        def refuses_newcomers():
            with socket.socket() as newcomer:
                return newcomer.connect_ex(("127.0.0.1", server.port)) != 0

        wait_for(refuses_newcomers, "the port to close", PATIENCE)
        connection.sendall(b"}")
        assert read_status(connection) == 202
        assert server.process.wait(PATIENCE) == 0
        assert server.stored() == [("late", b"{}")]


def test_no_answered_delivery_is_missing_after_a_kill(glovebox):
    answered = []

    def send(sender):
        with suppress(Exception):
            while server.deliver(b"x" * 20000, id=(id := f"{sender}-{len(answered)}")) == 202:
                answered.append(id)

    with Server(glovebox) as server, ThreadPoolExecutor(8) as pool:
        pool.map(send, range(8))
        wait_for(lambda: len(answered) > 200, "some deliveries", PATIENCE)
        server.stop(signal.SIGKILL)
    with Server(glovebox) as server:
        assert set(answered) <= dict(server.stored()).keys()


def test_a_full_disk_gives_503_until_there_is_room(glovebox):
    mount = 'mount -t tmpfs -o size=2m tmpfs "$0" && exec "$@"'
    small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, glovebox.data_dir]
    body = b"x" * 30000
    with Server(glovebox, prefix=small_disk) as server:
        disk = Path(f"/proc/{server.named('broker')}/root{glovebox.data_dir}")
        (disk / "ballast").write_bytes(b"x" * MIB)
        statuses = {f"d{i}": server.deliver(body, id=f"d{i}") for i in range(50)}
        assert set(statuses.values()) == {202, 503} and statuses["d49"] == 503
        assert (server.status("/healthz"), server.status("/readyz")) == (200, 503)

        (disk / "ballast").unlink()
        wait_for(lambda: server.status("/readyz") == 200, "readiness", PATIENCE)
        statuses["d49"] = server.deliver(body, id="d49")
        assert statuses["d49"] == 202, "a delivery that was not stored is no repeat"
        files = {path.name: path.read_bytes() for path in disk.glob("inbox.db*")}
    for name, content in files.items():
        (glovebox.data_dir / name).write_bytes(content)
    assert dict(server.stored()) == {id: body for id in statuses if statuses[id] == 202}


def test_two_web_roles_share_postgres_and_outlive_its_restart(glovebox, postgres):
    url = postgres.new_database()
    with Server(glovebox, DATABASE_URL=url) as a, Server(glovebox, DATABASE_URL=url) as b:
        assert (a.deliver(id="one"), b.deliver(id="one")) == (202, 200)
        postgres.stop()
        try:
            assert a.deliver(id="two") == 503
            wait_for(lambda: b.status("/readyz") == 503, "an idle role to notice", PATIENCE)
        finally:
            postgres.start()
        assert a.deliver(os.urandom(3 * MIB), id="two") == 202
        wait_for(lambda: b.status("/readyz") == 200, "readiness", PATIENCE)
    rows = postgres.query(url, "SELECT delivery, is_repeat, length(body) FROM inbox ORDER BY seq")
    assert rows == [["one", "0", "2"], ["one", "1", "2"], ["two", "0", str(3 * MIB)]]


def test_a_trickle_earns_no_more_time(glovebox):
    with Server(glovebox) as server, server.connect() as silent, server.connect() as trickle:
        trickle.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert read_status(trickle) == 200
        with pytest.raises(ConnectionError):
            for byte in b"POST /webhook HTTP/1.1\r\nA: " + b"a" * 2 * PATIENCE:
                trickle.sendall(bytes([byte]))
                time.sleep(0.5)
        assert is_closed(silent)
        assert server.metrics()['http_dropped_total{reason="slow"}'] == 2


def test_nothing_piles_up_after_the_end_of_tls(glovebox, tmp_path):
    with Server(glovebox, **make_certificate(tmp_path)) as server, server.connect() as connection:
        connection.setblocking(False)
        with suppress(ssl.SSLError, OSError):
            connection.unwrap()
        connection.settimeout(PATIENCE)
        with pytest.raises(ConnectionError), socket.socket(fileno=connection.detach()) as plain:
            plain.settimeout(PATIENCE)
            plain.sendall(bytes(4 * LARGEST))


def test_pipelining_does_not_shelter_a_large_buffer(tmp_path):
    """A connection that always has a request in hand keeps the buffer of its first body."""
    health = b"GET /healthz HTTP/1.1\r\n\r\n"
    hoard = request_head({}, 17 * MIB) + bytes(17 * MIB) + health * 40000

    def read_to_the_end(connection):
        with suppress(OSError):
            while connection.recv(MIB):
                pass

    with Server(Glovebox(tmp_path / "data", GLOVEBOX)) as server, ThreadPoolExecutor(6) as pool:
        hoarders = [server.connect() for _ in range(3)]
        for connection in hoarders:
            pool.submit(connection.sendall, hoard)
            pool.submit(read_to_the_end, connection)
        refused = 'deliveries_total{result="bad_signature"}'
        wait_for(lambda: server.metrics()[refused] == 3, "the first bodies", PATIENCE)
        try:
            assert server.deliver(bytes(5 * MIB)) == 202
        finally:
            for connection in hoarders:
                with suppress(OSError), connection:
                    connection.shutdown(socket.SHUT_RDWR)


def allow_many_files():
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def test_many_bodies_that_arrive_in_one_turn_do_not_outrun_the_cap(tmp_path):
    allow_many_files()
    with ExitStack() as stack:
        server = stack.enter_context(Server(Glovebox(tmp_path / "data", GLOVEBOX)))
        crowd = [stack.enter_context(server.connect()) for _ in range(1000)]
        assert server.status("/healthz") == 200  # So all before it are accepted.
        start = request_head({}, LARGEST) + bytes(MIB)
        os.kill(server.named("web"), signal.SIGSTOP)
        for connection in crowd:
            connection.setblocking(False)
            connection.send(start)
        os.kill(server.named("web"), signal.SIGCONT)
        for _ in range(5):  # Each takes a few turns.
            assert server.deliver(b"x" * 24000) == 202
        assert peak_memory(server.named("web")) < 256 * MIB


@pytest.mark.parametrize("tls", [False, True])
def test_a_delivery_gets_through_a_crowd_and_a_flood(tmp_path, tls):
    """The sanitizers hold on to freed memory, so this uses the program as it ships."""
    allow_many_files()
    glovebox = Glovebox(tmp_path / "data", GLOVEBOX)
    ballast = request_head(delivery_headers(b""), LARGEST) + bytes(LARGEST - 1)
    together = threading.Barrier(20)

    def flood(connection):
        together.wait()
        with suppress(OSError):
            connection.sendall(ballast)

    with ExitStack() as stack:
        server = stack.enter_context(Server(glovebox, **make_certificate(tmp_path) if tls else {}))
        for _ in range(1100):
            stack.enter_context(server.connect()).sendall(b"POST /webhook HTTP/1.1\r\nA: ")
        with ThreadPoolExecutor(20) as pool:
            pool.map(flood, [stack.enter_context(server.connect()) for _ in range(20)])
            assert server.deliver(b"x" * 24000) == 202
        assert server.deliver(b"x" * 24000) == 202
        metrics = server.metrics()
        assert metrics['http_dropped_total{reason="memory"}'] >= 16
        assert metrics["http_connections"] <= 1025
        assert peak_memory(server.named("web")) < 256 * MIB
