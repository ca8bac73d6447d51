"""Failures on request, or at random from a seed."""

import json
import random
from collections import defaultdict, deque
from dataclasses import dataclass

# "-after" takes the write first. A "primary" limit is the hourly one.
KINDS = [
    "500",
    "502",
    "502-after",
    "drop",
    "drop-after",
    "primary-403",
    "primary-429",
    "secondary-403",
    "secondary-429",
    "422-too-quickly",
    "422-try-again",
]
REFUSALS = {
    "404": {"message": "Not Found"},
    "422": {"message": "Validation Failed"},
    "422-too-quickly": {
        "message": "Validation Failed",
        "errors": [{"code": "custom", "message": "was submitted too quickly"}],
    },
    "422-try-again": {
        "message": "Unprocessable Entity",
        "errors": ["An internal error occurred, please try again."],
    },
}


@dataclass
class Fault:
    kind: str
    wait: int | None  # the seconds that a rate limit names; None names no time

    @property
    def takes_write(self):
        return self.kind.endswith("-after")

    def answer(self, now):
        """Status, headers and body, or None to hang up."""
        if self.kind.startswith("drop"):
            return None
        if self.kind.startswith("5"):
            return int(self.kind[:3]), {"Content-Type": "text/html"}, b"<h1>Unicorn!</h1>"
        if self.kind in REFUSALS:
            return int(self.kind[:3]), {}, json.dumps(REFUSALS[self.kind]).encode()
        limit, status = self.kind.split("-")
        if limit == "primary":
            headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(now) + self.wait}
            return int(status), headers, b'{"message": "API rate limit exceeded"}'
        headers = {} if self.wait is None else {"retry-after": self.wait}
        return int(status), headers, b'{"message": "You have exceeded a secondary rate limit"}'


class Faults:
    """Operations are named by their OpenAPI ids, such as "checks/create", or are "git"."""

    def __init__(self):
        self.injected = []  # each (operation, kind)
        self._queued = defaultdict(deque)
        self._hooks = defaultdict(deque)
        self.calm()

    def add(self, operation, kind, times=1, wait=1):
        """Fails the next calls of that operation. A bare "404" or "422" is no chaos."""
        assert kind in [*KINDS, *REFUSALS]
        self._queued[operation].extend([Fault(kind, wait)] * times)

    def before(self, operation, action):
        """Calls `action` once, when the next call of that operation arrives."""
        self._hooks[operation].append(action)

    def chaos(self, seed, rate, kinds=KINDS):
        """Fails that share of all API calls. Rate limits last a second."""
        self._random, self._rate, self._kinds = random.Random(seed), rate, kinds

    def calm(self):
        """Ends chaos, and forgets the faults that are still to come."""
        self.chaos(seed=0, rate=0)
        self._queued.clear()

    def hook_for(self, operation):
        return self._hooks[operation].popleft() if self._hooks[operation] else None

    def fault_for(self, operation):
        if self._queued[operation]:
            fault = self._queued[operation].popleft()
        elif operation != "git" and self._random.random() < self._rate:
            fault = Fault(self._random.choice(self._kinds), wait=1)
        else:
            return None
        self.injected.append((operation, fault.kind))
        return fault
