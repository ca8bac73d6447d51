"""Webhook deliveries, built on GitHub's example payloads."""

import copy
import hmac
import http.client
import json
import ssl
import threading
import uuid
from dataclasses import dataclass
from urllib.parse import urlencode, urlsplit

from .octokit import webhook_examples

ANSWER_WITHIN = 10


def _merge(into, fields):
    for key, value in fields.items():
        if isinstance(value, dict) and isinstance(into.get(key), dict):
            _merge(into[key], value)
        else:
            into[key] = copy.deepcopy(value)
    return into


def example_payload(event, action, fields):
    """An example of that action, or else of that event, with `fields` merged in."""
    examples = webhook_examples()[event]
    example = next((e for e in examples if e.get("action") == action), examples[0])
    return _merge(copy.deepcopy(example), fields | ({"action": action} if action else {}))


@dataclass
class Attempt:
    id: int
    delivery: "Delivery"
    time: float
    status: int
    redelivery: bool


class Delivery:
    """Change `payload` freely before sending. To send it again keeps its `guid`."""

    def __init__(self, github, event, payload):
        self.github, self.event, self.payload = github, event, payload
        self.guid = str(uuid.uuid4())

    def request(self, form=False, secret=None, size=0):
        """The body and headers. `secret` signs with another, or not at all if it is "".

        White space pads the JSON to `size` bytes.
        """
        body = json.dumps(self.payload, ensure_ascii=False).encode().ljust(size)
        if form:
            body = urlencode({"payload": body}).encode()
        headers = {
            "User-Agent": "GitHub-Hookshot/0000000",
            "Content-Type": "application/x-www-form-urlencoded" if form else "application/json",
            "X-GitHub-Event": self.event,
            "X-GitHub-Delivery": self.guid,
        }
        if key := self.github.webhook_secret if secret is None else secret:
            digest = hmac.digest(key.encode(), body, "sha256")
            headers["X-Hub-Signature-256"] = f"sha256={digest.hex()}"
        return body, headers

    def send(self, **options):
        """One attempt, with the options of request(). Returns the status, or 0 for no answer."""
        with self.github.lock:
            if not any(attempt.delivery is self for attempt in self.github.attempts):
                self.github.lag.note_event(self)
        return self._record(self._post(*self.request(**options)))

    def send_soon(self):
        threading.Thread(target=self.send, daemon=True).start()

    def lose(self):
        """Records an attempt that got no answer, as when the service is down."""
        self._record(0)

    def _record(self, status):
        github = self.github
        with github.lock:
            again = any(a.delivery is self for a in github.attempts)
            github.attempts.append(Attempt(github.new_id(), self, github.now(), status, again))
        return status

    def _post(self, body, headers):
        if not self.github.webhook_url:
            return 0
        url = urlsplit(self.github.webhook_url)
        if url.scheme == "https":
            tls = ssl.create_default_context(cafile=self.github.webhook_ca_file)
            peer = http.client.HTTPSConnection(url.netloc, timeout=ANSWER_WITHIN, context=tls)
        else:
            peer = http.client.HTTPConnection(url.netloc, timeout=ANSWER_WITHIN)
        try:
            peer.request("POST", url.path, body, headers)
            return peer.getresponse().status
        except (OSError, http.client.HTTPException):
            return 0
        finally:
            peer.close()
