"""The HTTP server: it records each request, injects faults, and hands the rest on."""

import http.server
import re
import ssl
import sys
import traceback
from urllib.parse import parse_qsl, urlsplit

from . import app_api, git_http, issues_api, people_api, pulls_api, repo_api, routing  # noqa: F401 - they register routes
from .access import Refusal

NEW_APP_PAGE = re.compile(r"(/organizations/[^/]+)?/settings/apps/new")


class Request:
    """`operation` is an OpenAPI id, "git" or None. `status` is None if we hung up."""

    def __init__(self, github, method, target, headers, body):
        self.github, self.method, self.headers, self.body = github, method, headers, body
        url = urlsplit(target)
        self.path, self.query = url.path, dict(parse_qsl(url.query))
        self.time = github.now()
        self.operation = self.api_path = self.json = self.token = self.repo = self.status = None
        self.answer_headers = {}

    def __repr__(self):
        return f"<{self.method} {self.path}: {self.status}>"


def _serve(request, matched):
    try:
        if request.operation == "git":
            return git_http.answer(request)
        if request.method == "POST" and NEW_APP_PAGE.fullmatch(request.path):
            return app_api.register_manifest(request)
        if request.path == f"/apps/{request.github.slug}/installations/new":
            return app_api.installation_page(request)
        with request.github.lock:
            return routing.answer(request, matched)
    except Refusal as refusal:
        return refusal.answer


def _answer(request):
    github = request.github
    matched = routing.match(request)
    if not matched and git_http.PATH.fullmatch(request.path):
        request.operation = "git"
    with github.lock:
        if behind := github.lag.answer(request, matched[1] if matched else {}):
            return behind
        github.requests.append(request)
        hook = github.faults.hook_for(request.operation)
    if hook:
        hook()
    with github.lock:
        fault = github.faults.fault_for(request.operation)
    if not fault:
        return _serve(request, matched)
    if fault.takes_write:
        _serve(request, matched)
    return fault.answer(github.now())


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _read_body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            length = int(self.headers.get("Content-Length", 0))
            body = self.rfile.read(length)
            if len(body) < length:
                raise ConnectionResetError
            return body
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def _exchange(self):
        github = self.server.github
        request = Request(github, self.command, self.path, self.headers, self._read_body())
        answer = _answer(request)
        if answer is None:
            self.close_connection = True
            return
        request.status, headers, body = answer
        self.send_response_only(request.status)
        usual = {"Date": self.date_time_string(github.now()), "Content-Length": len(body)}
        usual["Content-Type"] = "application/json; charset=utf-8"
        if github.sunset:
            usual["Sunset"] = github.sunset
        for name, value in (usual | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = _exchange

    def log_message(self, *_):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, github):
        routing.operations()  # the first download must not count against a caller's deadline
        super().__init__(("127.0.0.1", 0), Handler)
        self.github = github
        if github.ca_file:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(github.ca_file, github.ca_file.with_suffix(".key"))
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)

    def handle_error(self, request, client_address):
        """A caller may hang up or refuse our certificate. Anything else is a fault of ours."""
        if not isinstance(sys.exception(), OSError):
            self.github.violations.append(traceback.format_exc())
