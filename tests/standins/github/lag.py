"""Replicas that are behind. Lag is counted in requests, so that it costs little time."""

import itertools
import time
from collections import Counter

from .access import Refusal, credential_of

MESSAGES = {401: "Bad credentials", 403: "Resource not accessible by integration", 404: "Not Found"}

# git is first asked once a VM is up. If that takes long, the replicas have caught up.
GIT_LAG_SECONDS = 7


class Lag:
    """Each number is how many requests are refused. Those are in `refused`, and nowhere else.

    tokens   with a token that the App has just been given, in the API and again in git
    events   for the pull request, comparison and commit that an event has just told of
    checks   for a check run that has just been made
    pages    for the page on which a new App is installed
    fetches  for a commit that an event has just told of. Each costs a VM, so the default is none
    views    for a pull request that has just changed, which is shown as it was. Also none
    """

    def __init__(self):
        self.tokens = self.events = self.checks = self.pages = 1
        self.fetches = self.views = 0
        self._old_views = {}
        self.git_seconds = GIT_LAG_SECONDS
        self.refused = []
        self._behind = Counter()
        self._git_knows_at = {}
        self._statuses = itertools.cycle(MESSAGES)

    def note_token(self, token):
        self._behind["api", token.secret] = self._behind["git", token.secret] = self.tokens
        self._git_knows_at[token.secret] = time.monotonic() + self.git_seconds

    def note_check(self, run):
        self._behind["checks/update", str(run["id"])] = self.checks

    def note_change(self, view):
        """Of a pull request, as it is shown until then."""
        self._old_views[view["id"]] = view
        self._behind["view", view["id"]] = self.views

    def shown(self, view):
        return self._old_views[view["id"]] if self._take("view", view["id"]) else view

    def note_event(self, delivery):
        payload = delivery.payload if isinstance(delivery.payload, dict) else {}
        if delivery.event != "pull_request" or payload.get("action") not in (
            "opened",
            "synchronize",
        ):
            return
        pull = payload["pull_request"]
        if payload["action"] == "opened":
            self._behind["pulls/get", str(pull["number"])] = self.events
        for operation in ("repos/compare-commits", "checks/create"):
            self._behind[operation, pull["head"]["sha"]] = self.events
        self._behind["fetch", pull["head"]["sha"]] = self.fetches

    def _take(self, *key):
        if self._behind[key] <= 0:
            return False
        self._behind[key] -= 1
        return True

    def hides_page(self):
        self.pages -= 1
        return self.pages >= 0

    def hides_commit(self, sha):
        return self._take("fetch", sha)

    def answer(self, request, arguments):
        """What a replica that is behind answers, or None."""
        if refusal := self._refusal(request, arguments):
            request.status = refusal.answer[0]
            self.refused.append(request)
        return refusal and refusal.answer

    def _refusal(self, request, arguments):
        operation = request.operation
        credential = credential_of(request)
        if time.monotonic() > self._git_knows_at.get(credential, 0):
            del self._behind["git", credential]
        if self._take("git" if operation == "git" else "api", credential):
            status = next(self._statuses)
            return Refusal(status, MESSAGES[status])
        if any(self._take(operation, value) for value in arguments.values()):
            return Refusal(404, MESSAGES[404])
        if operation == "checks/create":
            for name, sha in list(self._behind):
                if name == operation and sha.encode() in request.body and self._take(name, sha):
                    return Refusal(422, f"No commit found for SHA: {sha}")
        return None
