"""GitHub's REST API. It shares no code with the product, so that the two cannot share a mistake."""

import json
import ssl
import time
import urllib.error
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import jwt

LAG_SECONDS = 30


def api_url(settings):
    web = urlsplit(settings.get("GITHUB_URL", "https://github.com"))
    is_cloud = web.netloc == "github.com" or web.netloc.endswith(".ghe.com")
    usual = f"https://api.{web.netloc}" if is_cloud else f"{web.scheme}://{web.netloc}/api/v3"
    return settings.get("GITHUB_API_URL", usual).rstrip("/")


def pause(settings):
    """GitHub asks for a second between writes. A stand-in on loopback does not."""
    time.sleep(0.05 if urlsplit(api_url(settings)).hostname == "127.0.0.1" else 1)


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """One could take the token to another host."""

    def redirect_request(self, *_):
        return None


@dataclass
class Answer:
    status: int
    headers: dict
    text: str

    @property
    def json(self):
        assert self.status // 100 == 2, self
        return json.loads(self.text or "null")

    def __repr__(self):
        return f"GitHub answered {self.status}: {self.text[:200]}"


class Api:
    """`credential` is a function that gives the bearer's. Paths follow `prefix`."""

    def __init__(self, settings, credential, prefix=""):
        self.settings, self.credential = settings, credential
        self.url = api_url(settings) + prefix
        tls = ssl.create_default_context()
        if "CA_FILE" in settings:
            tls.load_verify_locations(Path(settings["CA_FILE"]).expanduser())
        proxies = {"https": settings["PROXY"]} if "PROXY" in settings else {}
        self.opener = urllib.request.build_opener(
            NoRedirects,
            urllib.request.ProxyHandler(proxies),
            urllib.request.HTTPSHandler(context=tls),
        )

    def once(self, method, path, /, **body):
        if method != "GET":
            pause(self.settings)
        headers = {
            "Authorization": f"Bearer {self.credential()}",
            "Accept": "application/vnd.github+json",
            "Content-Type": "application/json",
            "User-Agent": "glovebox-test-live",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            answer = self.opener.open(request, timeout=60)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return Answer(answer.status, answer.headers, answer.read().decode(errors="replace"))

    def __call__(self, method, path, /, **body):
        """The JSON of an answer that must be a success, once a replica has caught up."""
        deadline = time.monotonic() + LAG_SECONDS
        while True:
            answer = self.once(method, path, **body)
            is_behind = answer.status in (401, 403, 404) or "No commit found" in answer.text
            if answer.status // 100 == 2 or not is_behind or time.monotonic() > deadline:
                return answer.json
            pause(self.settings)


def as_app(settings, lifetime=540):
    key = Path(settings["GITHUB_PRIVATE_KEY_FILE"]).expanduser().read_text()

    def sign():
        now = int(time.time())
        claims = {"iss": settings["GITHUB_APP_ID"], "iat": now - 60, "exp": now + lifetime}
        return jwt.encode(claims, key, "RS256")

    return Api(settings, sign)
