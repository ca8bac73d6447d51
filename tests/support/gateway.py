"""The gateway under test, a guest that speaks its frames, and upstreams on loopback."""

import json
import socket
import struct
import subprocess
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

from support.product import DRIVERS, PATIENCE

LOOKUP, ANSWER, REQUEST, UPLOAD, RESPONSE, DATA, END = range(1, 8)
GIT_URL = "http://git.glovebox.invalid/repo.git"


class DriverError(Exception):
    pass


@dataclass
class Response:
    status: int
    reason: str
    content_type: str
    length: str
    location: str
    sha1: str
    etag: str
    body: bytes = b""
    complete: bool = False


class Connection:
    """One exchange, as the guest's proxy would carry it."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(PATIENCE)
        self.socket.connect(str(path))
        self.reader = self.socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.reader.close()
        self.socket.close()

    def send(self, kind, body):
        try:
            self.socket.sendall(struct.pack(">II", kind, len(body)) + body)
        except ConnectionError:
            pass  # The host has refused already, and its answer is waiting.

    def receive(self):
        """The next frame's kind and body, or two Nones at the end of the stream."""
        try:
            header = self.reader.read(8)
        except ConnectionResetError:
            return None, None
        if len(header) < 8:
            return None, None
        kind, length = struct.unpack(">II", header)
        return kind, self.reader.read(length)

    def ask(self, url, method="GET", accept="", protocol="", upload=None):
        """Sends the URL exactly as it is written."""
        scheme, rest = url.split("://", 1)
        authority, slash, path = rest.partition("/")
        fields = [method, scheme, authority, slash + path, accept, protocol]
        self.send(REQUEST, b"".join(f.encode() + b"\0" for f in fields))
        if upload is not None:
            self.send(UPLOAD, upload)

    def head(self):
        kind, body = self.receive()
        assert kind == RESPONSE
        line, *fields, _ = body.decode().split("\0")
        status, reason = line.split(" ", 1)
        return Response(int(status), reason, *fields)

    def finish(self, response):
        parts = []
        while (frame := self.receive())[0] == DATA:
            parts.append(frame[1])
        response.body = b"".join(parts)
        response.complete = frame[0] == END
        return response


class Gateway:
    """tests/drivers/gateway.c, with the settings of `glovebox` and any more."""

    def __init__(self, glovebox, options=None, path=None, **settings):
        self.folder = TemporaryDirectory()  # A socket's path must be short.
        self.socket = Path(self.folder.name, "gateway")
        self.log = TemporaryFile("w+")
        env = glovebox.env(**settings)
        self.process = subprocess.Popen(
            [DRIVERS / "gateway"],
            env=env | {"PATH": path or env["PATH"]},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            text=True,
        )
        try:
            self.do("create", listen=self.socket, **(options or {}))
        except DriverError:
            self.close()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.process.communicate(timeout=PATIENCE)
        self.folder.cleanup()
        with self.log:
            assert self.process.returncode == 0, self.stderr()

    def stderr(self):
        self.log.seek(0)
        return self.log.read()

    def do(self, command, **arguments):
        print(json.dumps({"do": command} | arguments, default=str), file=self.process.stdin)
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        assert line, self.stderr()
        answer = json.loads(line)
        if "error" in answer:
            raise DriverError(answer["error"])
        return answer

    def open(self, route):
        self.do("open", route=route)
        return self

    def state(self):
        return self.do("describe")

    def connect(self):
        return Connection(self.socket)

    def request(self, url, method="GET", **fields):
        with self.connect() as connection:
            connection.ask(url, method, **fields)
            return connection.finish(connection.head())

    def resolves(self, name):
        with self.connect() as connection:
            connection.send(LOOKUP, name if isinstance(name, bytes) else name.encode())
            return connection.receive() == (ANSWER, b"1")

    def sh(self, script):
        """The output of a script, run in the driver's one VM, in which no command may fail."""
        answer = self.do("run", script=script)
        assert answer["exit"] == 0, answer["output"]
        return answer["output"]


@dataclass
class Page:
    body: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


def redirect(location):
    return Page(status=302, headers={"Location": location})


class Upstream:
    """A server on loopback. `pages` maps a path to bytes, a Page or a function of the handler."""

    def __init__(self):
        self.pages = {}
        self.requests = []
        upstream = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                upstream.requests.append(self)
                self.close_connection = True
                page = upstream.pages.get(self.path, Page(status=404))
                page = page(self) if callable(page) else page
                if page is not None:
                    self.reply(Page(page) if isinstance(page, bytes) else page)

            do_HEAD = do_POST = do_PUT = do_DELETE = do_GET

            def reply(self, page):
                self.send_response(page.status)
                usual = {"Content-Length": len(page.body), "Connection": "close"}
                for name, value in (usual | page.headers).items():
                    if value is not None:
                        self.send_header(name, value)
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(page.body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def paths(self):
        return [request.path for request in self.requests]
