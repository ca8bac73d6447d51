"""`glovebox serve` with no GitHub, driven over its own socket. service.py adds the stand-in."""

import hashlib
import hmac
import http.client
import re
import signal
import socket
import sqlite3
import ssl
import subprocess
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

from support.processes import descendants, status
from support.product import assert_sanitizers_silent, wait_for

SECRET = "the-webhook-secret-0b5c1d"
MODEL_KEY = "the-model-key-77e1a0"

# Only ends a test that hangs.
PATIENCE = 60


def signature(body, secret=SECRET):
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def delivery_headers(body, id=None, event="pull_request", secret=SECRET):
    return {
        "Content-Type": "application/json",
        "X-GitHub-Delivery": id or str(uuid.uuid4()),
        "X-GitHub-Event": event,
        "X-Hub-Signature-256": signature(body, secret),
    }


def request_head(headers, length):
    lines = [f"{name}: {value}\r\n" for name, value in headers.items()]
    start = f"POST /webhook HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    return f"{start}{''.join(lines)}\r\n".encode()


def make_certificate(folder, name="localhost", days=30):
    """The settings for a self-signed certificate, which replaces any that the folder holds."""
    cert, key = folder / "cert.pem", folder / "key.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        + ["-nodes", "-days", str(days), "-subj", f"/CN={name}"]
        + ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert],
        check=True,
        capture_output=True,
    )
    return {"TLS_CERT": cert, "TLS_KEY": key}


@contextmanager
def lone_app(folder):
    """A worker's settings. Its GitHub and model are a port of ours that refuses connections."""
    key = folder / "app.pem"
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        yield {
            "GITHUB_APP_ID": 1,
            "GITHUB_PRIVATE_KEY_FILE": key,
            "GITHUB_URL": url,
            "GITHUB_API_URL": url,
            "LLM_PROVIDER": "openai-compatible",
            "LLM_URL": url,
            "LLM_MODEL": "none",
            "LLM_API_KEY": MODEL_KEY,
        }


class Server:
    """Use it in a `with`, which checks that it stops cleanly. `prefix` wraps the command."""

    def __init__(self, glovebox, role="web", *args, prefix=(), **settings):
        settings = {"LISTEN": "127.0.0.1:0", "GITHUB_WEBHOOK_SECRET": SECRET} | settings
        self.data_dir = glovebox.data_dir
        self.certificate = settings.get("TLS_CERT")
        self.log_path = glovebox.data_dir.parent / f"serve-{uuid.uuid4().hex[:8]}.log"
        with open(self.log_path, "wb") as log:
            self.process = subprocess.Popen(
                [*prefix, glovebox.program, "serve", "--role", role, *args],
                env=glovebox.env(**settings),
                stdin=subprocess.DEVNULL,
                stderr=log,
            )
        self.port = int(self.await_log(r"listening on https?://\S+:(\d+)")[1])

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        try:
            if failure is None and self.process.returncode is None:
                assert self.stop() == 0, self.log()
        finally:
            self.process.kill()
            self.process.wait()
        assert_sanitizers_silent(self.log())

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(PATIENCE)

    def log(self):
        return self.log_path.read_text()

    def await_log(self, pattern):
        def found():
            assert self.process.poll() is None, self.log()
            return re.search(pattern, self.log())

        return wait_for(found, f"{pattern} in the log", PATIENCE)

    def children(self):
        """Process ids by role."""
        pid = self.process.pid
        pids = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return {Path(f"/proc/{p}/cmdline").read_text().split("\0")[2]: int(p) for p in pids}

    def named(self, name):
        """The last process of that name, which for a confined one is the one that does the work."""
        family = [self.process.pid, *descendants(self.process.pid)]
        return [pid for pid in family if status(pid).get("Name") == [f"glovebox-{name}"]][-1]

    def connect(self):
        plain = socket.create_connection(("127.0.0.1", self.port), PATIENCE)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self.certificate is None:
            return plain
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.certificate)
        return context.wrap_socket(plain, server_hostname="127.0.0.1")

    def request(self, method, path, body=None, headers=None):
        """The response, with its body as `text`. A header that is None is left out."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.sock = self.connect()
            sent = {name: value for name, value in (headers or {}).items() if value is not None}
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            response.text = response.read().decode()
            return response

    def status(self, path):
        return self.request("GET", path).status

    def deliver(self, body=b"{}", headers=None, **delivery):
        headers = delivery_headers(body, **delivery) | (headers or {})
        return self.request("POST", "/webhook", body, headers).status

    def metrics(self):
        lines = self.request("GET", "/metrics").text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("glovebox_"): int(value) for name, value in samples}

    def stored(self):
        """The ids and bodies in the SQLite inbox."""
        path = f"file:{self.data_dir / 'inbox.db'}?mode=ro"
        with closing(sqlite3.connect(path, uri=True)) as inbox:
            return inbox.execute("SELECT delivery, body FROM inbox ORDER BY seq").fetchall()
