"""Records a model's replies, or plays them back, as a server on loopback.

Requests differ between runs, since tool output holds times and names. So a reply is filed
under its conversation and its place there. Neither the key nor any request is kept.
"""

import hashlib
import json
import threading
import urllib.error
import urllib.request
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standins.model import Request

USUAL_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
NOT_PASSED_UP = ("host", "content-length", "accept-encoding", "connection", "expect")
PASSED_DOWN = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
SILENCE_SECONDS = 3600


def place_of(request):
    subject = hashlib.sha256((request.data("diff") + request.data("finding")).encode())
    return f"{request.role} {subject.hexdigest()[:12]} {len(request.history)}"


class Tape(ThreadingHTTPServer):
    """With `settings` it records the model that they name. Without, it plays `path`."""

    def __init__(self, path, settings=None):
        self.path = path
        self.upstream = None
        if settings is None:
            self.contents = json.loads(path.read_text())
        else:
            provider = settings["LLM_PROVIDER"].lower()
            self.upstream = (settings.get("LLM_URL") or USUAL_URLS[provider]).rstrip("/")
            model = settings.get("LLM_MODEL")
            self.contents = {"provider": provider, "model": model, "replies": defaultdict(list)}
        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    @property
    def settings(self):
        here = {"LLM_URL": f"http://127.0.0.1:{self.server_port}"}
        if self.upstream:
            return here
        named = {"LLM_PROVIDER": self.contents["provider"], "LLM_MODEL": self.contents["model"]}
        return here | named | {"LLM_API_KEY": "replay", "LLM_API_KEY_FILE": ""}

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.upstream:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.write_text(json.dumps(self.contents, indent=1))


class NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_):
        return None


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        place = place_of(Request(self.server.contents["provider"], json.loads(raw), {}, len(raw)))
        try:
            if self.server.upstream:
                self.record(place, raw)
            else:
                self.play(place)
        except OSError:
            pass  # The review sees a dropped connection, and deals with it.

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def play(self, place):
        replies = self.server.contents["replies"].get(place)
        if not replies:
            self.begin(400, {"Content-Type": "application/json"})
            self.wfile.write(json.dumps({"error": f"the tape has no reply for {place}"}).encode())
            return
        reply = replies.pop(0)
        self.begin(reply["status"], {"Content-Type": reply["type"]})
        self.wfile.write("".join(reply["lines"]).encode())

    def forward(self, raw):
        headers = {k: v for k, v in self.headers.items() if k.lower() not in NOT_PASSED_UP}
        request = urllib.request.Request(self.server.upstream + self.path, raw, headers)
        opener = urllib.request.build_opener(NoRedirects, urllib.request.ProxyHandler({}))
        try:
            return opener.open(request, timeout=SILENCE_SECONDS)
        except urllib.error.HTTPError as refusal:
            return refusal

    def record(self, place, raw):
        with self.forward(raw) as response:
            headers = response.headers
            reply = {"status": response.status, "type": headers["Content-Type"], "lines": []}
            # Of the errors, only a context overflow steers a review. Others may quote the key.
            if response.status in (200, 400):
                self.server.contents["replies"][place].append(reply)
            self.begin(response.status, {n: headers[n] for n in PASSED_DOWN if n in headers})
            for line in response:
                reply["lines"].append(line.decode(errors="replace"))
                self.wfile.write(line)
